"""A file's text, and errors that point into it."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | PathLike[str]

_BLOCK_BYTES = 2**22


class FormatError(ValueError):
    """A file or table that cannot be read without guessing."""


def error_at(path: Path, line: int, cause: str) -> FormatError:
    return FormatError(f"{path}, line {line}: {cause}")


def extension(path: Path) -> str:
    """The extension in lower case, looking past ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    """The name without its extension and ``.gz``."""
    return Path(path.stem if path.suffix.lower() == ".gz" else path.name).stem


def read_text(path: Path, encoding: str) -> str:
    """The text of a plain or gzipped file, with ``\\n`` as its only line end."""
    return "".join(block for _, block in read_blocks(path, encoding))


def read_blocks(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """The same text in blocks of whole lines, at least one, each with the number of its first line."""
    line, rest, is_last = 1, "", False
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    except LookupError as error:
        raise FormatError(f"{path}: unknown encoding {encoding!r}.") from error
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while not is_last:
            try:
                data = file.read(_BLOCK_BYTES)
                is_last = len(data) < _BLOCK_BYTES
                text = rest + decoder.decode(data, final=is_last)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise FormatError(f"{path}: not a whole gzip file ({error}).") from error
            except UnicodeError as error:
                advice = "Save it as UTF-8, or give the encoding option, such as cp1252 or utf-16."
                line += data.count(b"\n", 0, getattr(error, "start", 0))
                raise error_at(path, line, f"not {encoding} text. {advice}") from error
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise error_at(
                    path, line, "a NUL character. Remove it or, for UTF-16, give the encoding option."
                )
            end = len(text) if is_last else text.rfind("\n") + 1
            block, rest = text[:end], text[end:]
            if block or is_last:
                yield line, block.removeprefix("\ufeff") if line == 1 else block
                line += block.count("\n")
