"""Files of nested records: safetensors, with all that is not a number as JSON in one of the tensors."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

FORMAT, VERSION = "pyg_dapath", 2

FilePath = str | os.PathLike[str]
#: Nested dictionaries of arrays and of values that JSON can hold.
Record = dict[str, Any]


class ModelFileError(ValueError):
    """A file that is not a whole model file of a version that this release reads."""


def write_record(path: FilePath, record: Record) -> None:
    """Replace the file in one step, so that a crash leaves either the old file or the new one."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[str(len(arrays))] = np.array(value, order="C")
        return {"$array": str(len(arrays) - 1)}

    text = json.dumps(record, default=set_aside)
    content = save(arrays | {"json": np.frombuffer(text.encode(), np.uint8)}, {FORMAT: str(VERSION)})
    path = Path(path).expanduser().resolve()
    partial = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)  # the file holds the graph, which may be private
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def read_record(path: FilePath) -> Record:
    path = Path(path).expanduser()
    path.open("rb").close()  # for the usual errors about a missing file or a folder
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(FORMAT, "")
            if not version.isdigit():
                raise ModelFileError(f"{path} is not a pyg_dapath model file.")
            if int(version) > VERSION:
                raise ModelFileError(
                    f"{path} has the newer format version {version}, and this release reads up to {VERSION}. "
                    "Upgrade pyg_dapath."
                )
            return json.loads(
                file.get_tensor("json").tobytes(),
                object_hook=lambda value: file.get_tensor(value["$array"]) if "$array" in value else value,
            )
    except (SafetensorError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ModelFileError(
            f"{path} is cut off, damaged or not a pyg_dapath model file ({error})."
        ) from None
