"""A file's text, and errors that point into it."""

import gzip
import zlib
from os import PathLike
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | PathLike[str]


class FormatError(ValueError):
    """A file or table that cannot be read without guessing."""


def error_at(path: Path, line: int, cause: str) -> FormatError:
    return FormatError(f"{path}, line {line}: {cause}")


def extension(path: Path) -> str:
    """The extension in lower case, looking past ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, encoding: str) -> str:
    """The text of a plain or gzipped file, with ``\\n`` as its only line end."""
    data = path.read_bytes()
    try:
        if path.suffix.lower() == ".gz":
            data = gzip.decompress(data)
        text = data.decode(encoding).removeprefix("\ufeff")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FormatError(f"{path}: not a whole gzip file ({error}).") from error
    except LookupError as error:
        raise FormatError(f"{path}: unknown encoding {encoding!r}.") from error
    except UnicodeDecodeError as error:
        raise error_at(
            path,
            data.count(b"\n", 0, error.start) + 1,
            f"not {encoding} text. Save it as UTF-8, or set the encoding option, as to cp1252 or utf-16.",
        ) from error
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise error_at(path, line, "a NUL character. Remove it or, for UTF-16, set the encoding option.")
    return text
