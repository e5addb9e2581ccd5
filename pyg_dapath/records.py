"""Files of nested records: safetensors, with all that is not a number as JSON in one of the tensors."""

import errno
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from pyg_dapath.atomic import FilePath, replacing

FORMAT, VERSION = "pyg_dapath", 5
_FIRST_WITH_CHECKSUM = 3

#: Nested dictionaries of arrays and of values that JSON can hold.
Record = dict[str, Any]


class ModelFileError(ValueError):
    """A file that is not a whole model file of a version that this release reads."""


def write_record(path: FilePath, record: Record) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[str(len(arrays))] = np.asarray(value, order="C")
        return {"$array": str(len(arrays) - 1)}

    arrays["json"] = np.frombuffer(json.dumps(record, default=set_aside).encode(), np.uint8)
    with replacing(path) as partial:
        try:
            save_file(arrays, partial, {FORMAT: str(VERSION), "crc32": _checksum(arrays)})
        except SafetensorError as error:
            raise OSError(errno.EIO, str(error)) from None


def read_record(path: FilePath) -> tuple[Record, int]:
    """The record, and the version of its format."""
    path = Path(path).expanduser()
    path.open("rb").close()  # for the usual errors about a missing file or a folder
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = _version(path, metadata.get(FORMAT, ""))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if version >= _FIRST_WITH_CHECKSUM and metadata.get("crc32") != _checksum(arrays):
            raise ModelFileError(f"{path} is damaged: its content does not match its checksum.")
        record = json.loads(
            arrays["json"].tobytes(),
            object_hook=lambda value: arrays[value["$array"]] if value.keys() == {"$array"} else value,
        )
    except (SafetensorError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise ModelFileError(
            f"{path} is cut off, damaged or not a pyg_dapath model file ({error})."
        ) from None
    return record, version


def _version(path: Path, text: str) -> int:
    if not text.isdecimal():
        raise ModelFileError(f"{path} is not a pyg_dapath model file.")
    if int(text) > VERSION:
        raise ModelFileError(
            f"{path} has the newer format version {text}, and this release reads up to {VERSION}. "
            "Upgrade pyg_dapath."
        )
    return int(text)


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"
