"""Replace a file in one step, so that a crash or a full disk leaves either the old one or the new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yields a temporary file to write, which then takes the place of ``path``. Errors name ``path``."""
    target = Path(path).expanduser()
    if target.exists() and not (target.is_file() or target.is_dir()):
        yield target  # a pipe or a device has no old content to keep
        return
    target = target.resolve()
    partial = target.with_name(f".{target.name[:40]}.{uuid.uuid4().hex}.partial{target.suffix[:16]}")
    try:
        partial.touch(exist_ok=False)
        # The old file may be private.
        mode = (target if target.exists() else partial).stat().st_mode
        partial.chmod(0o600)
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.chmod(mode & 0o777)
        partial.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
