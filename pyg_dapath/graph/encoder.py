"""Vectors of text from a sentence-transformers model, kept in a cache."""

import hashlib
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

# An interrupted run loses at most this many texts.
_TEXTS_PER_COMMIT = 1024


def default_cache() -> Path:
    """The folder named by ``PYG_DAPATH_CACHE``, or else the user's cache."""
    import pooch

    return Path(os.environ.get("PYG_DAPATH_CACHE") or pooch.os_cache("pyg_dapath"))


def encode(texts: list[str], model_name: str) -> np.ndarray:
    """``[n, d]`` unit vectors in half precision. The model is loaded only for texts that the cache lacks."""
    keys = [_digest(text) for text in texts]
    with closing(sqlite3.connect(_cache_file(model_name))) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
        query = "SELECT vector FROM vectors WHERE key = ?"
        missing = {
            key: text
            for key, text in zip(keys, texts, strict=True)
            if cache.execute(query, [key]).fetchone() is None
        }
        # Texts of like length need little padding.
        order = sorted(missing, key=lambda key: len(missing[key]))
        model = _load(model_name) if missing else None
        console = Console(stderr=True)
        is_shown = bool(missing) and (console.is_terminal or console.is_jupyter)
        starts = range(0, len(order), _TEXTS_PER_COMMIT)
        for start in track(starts, "encoding text", console=console, disable=not is_shown):
            batch = order[start : start + _TEXTS_PER_COMMIT]
            vectors = model.encode([missing[key] for key in batch], normalize_embeddings=True)  # type: ignore[union-attr]
            rows = zip(batch, map(bytes, vectors.astype("<f2")), strict=True)
            with cache:
                cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.stack([np.frombuffer(cache.execute(query, [key]).fetchone()[0], "<f2") for key in keys])


def _cache_file(model_name: str) -> Path:
    # A model in a folder can be trained further under the same name.
    files = sorted(Path(model_name).rglob("*")) if os.path.isdir(model_name) else []
    identity = [model_name, *(f"{file.resolve()} {file.stat().st_mtime_ns}" for file in files)]
    folder = default_cache() / "vectors"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{_digest(repr(identity))}.sqlite"


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def _load(model_name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImportError("An encoder needs sentence-transformers: pip install 'pyg-dapath[text]'") from error
    try:
        return SentenceTransformer(model_name)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not load the encoder {model_name!r}. Give a sentence-transformers model's name, "
            f"such as 'sentence-transformers/all-MiniLM-L6-v2', or its folder. ({error})"
        ) from error
