"""Keep each finished piece of a fit on disk, so that an interrupted fit can resume."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from pyg_dapath.atomic import FilePath
from pyg_dapath.kernels.compile import source_digest
from pyg_dapath.records import ModelFileError, Record, read_record, write_record


class Checkpoint:
    """Pieces are named by a digest of the code and the fit's inputs, so any fits may share a folder."""

    def __init__(self, folder: FilePath | None, inputs: Iterable[object]) -> None:
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        digest = hashlib.sha256()
        if self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            for part in (source_digest("**/*.py"), *inputs):
                content = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
                digest.update(hashlib.sha256(content).digest())
        self.prefix = digest.hexdigest()[:16]

    def get(self, name: str) -> Record | None:
        """The piece, unless it is missing or damaged."""
        if self.folder is not None:
            with suppress(OSError, ModelFileError):
                record, _ = read_record(self.folder / f"{self.prefix}-{name}.piece")
                return record["piece"] if record.get("name") == [self.prefix, name] else None
        return None

    def put(self, name: str, piece: Record) -> Record:
        while self.folder is not None:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                record = {"name": [self.prefix, name], "piece": piece}
                write_record(self.folder / f"{self.prefix}-{name}.piece", record)
                break
            except FileNotFoundError:
                if self.folder.exists():  # or else another fit has just removed it
                    raise
        return piece

    def discard(self) -> None:
        """Remove this fit's pieces, and the folder if it held nothing else."""
        if self.folder is not None:
            with suppress(OSError):
                for path in self.folder.glob(f"{self.prefix}-*.piece"):
                    path.unlink(missing_ok=True)
                self.folder.rmdir()
