"""Keep each finished piece of a fit on disk, so that an interrupted fit can resume."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pyg_dapath.agents.records import FilePath, Record, read_record, write_record


class Checkpoint:
    """Pieces are named by a digest of the fit's inputs, so another fit's pieces are never taken for them."""

    def __init__(self, folder: FilePath | None, inputs: Iterable[object]) -> None:
        self.folder = None if folder is None else Path(folder).expanduser()
        digest = hashlib.sha256()
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            for part in inputs:
                content = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
                digest.update(hashlib.sha256(content).digest())
        self.prefix = digest.hexdigest()[:16]

    def has(self, name: str) -> bool:
        return self.folder is not None and (self.folder / f"{self.prefix}-{name}.piece").exists()

    def piece(self, name: str, make: Callable[[], Record]) -> Record:
        """The stored piece, or else a new one, which is stored."""
        if self.folder is None:
            return make()
        path = self.folder / f"{self.prefix}-{name}.piece"
        if self.has(name):
            return read_record(path)
        record = make()
        write_record(path, record)
        return record

    def discard(self) -> None:
        """Remove this fit's pieces, and the folder if it held nothing else."""
        if self.folder is not None:
            for path in self.folder.glob(f"*{self.prefix}-*.piece*"):
                path.unlink()
            with suppress(OSError):
                self.folder.rmdir()
