"""Spread a job's pieces over an existing Ray cluster. They run the same code as they do locally, on CPUs."""

import logging
import pickle
import socket
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import torch

from pyg_dapath.parallel import Item, Result, Shared, Spread, spread_locally

_TASKS_A_CPU = 4


@contextmanager
def spread_over(address: str | None) -> Iterator[Spread]:
    """This machine's cores if there is no address. The caller's own connection is used, and kept."""
    if address is None:
        yield spread_locally
        return
    try:
        import ray
    except ImportError as error:
        raise ImportError('A cluster needs Ray: pip install "pyg-dapath[ray]".') from error
    is_ours = not ray.is_initialized()
    if is_ours:
        _check_listening(address)
        ray.init(address, log_to_driver=False, logging_level=logging.WARNING)
    try:
        yield _spread
    finally:
        if is_ours:
            ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray would keep trying a mistyped address for many minutes."""
    where = urlsplit(address if "://" in address else f"//{address}")
    if where.port is not None:
        try:
            socket.create_connection((where.hostname, where.port), timeout=10).close()
        except OSError as error:
            raise ConnectionError(f"No Ray cluster answers at {address} ({error}).") from None


def _spread(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Generator[Result, None, None]:
    import ray

    # Ray runs a task again if its worker or its node dies. Pieces are seeded, so the result is the same.
    work = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_work)
    stored = ray.put(_pack(shared))
    # Inside a list, the reference reaches the task unresolved, so a worker unpacks it only once.
    unsent = (work.remote(function, [stored], pickle.dumps(item)) for item in items)
    # Only a few are sent ahead, so little runs on after an interruption. Cancelling a task as it
    # ends can abort the caller's process.
    tasks = deque(islice(unsent, _TASKS_A_CPU * max(int(ray.cluster_resources().get("CPU", 0)), 1)))
    while tasks:
        result = pickle.loads(ray.get(tasks.popleft()))
        tasks.extend(islice(unsent, 1))
        yield result


def _pack(shared: object) -> tuple[bytes, list[np.ndarray]]:
    """Set the read-only arrays aside: Ray maps them from its object store, with no copy for each worker.

    The rest is pickled here, or Ray would make it read-only too, and the kernels would be compiled anew.
    """
    arrays = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().readonly:
            arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return not buffer.raw().readonly

    return pickle.dumps(shared, protocol=5, buffer_callback=is_copied), arrays


@lru_cache(maxsize=1)
def _unpack(stored: Any) -> Any:
    import ray

    pickled, arrays = ray.get(stored)
    return pickle.loads(pickled, buffers=arrays)


def _work(function: Callable[[Any, Any], object], stored: list[Any], item: bytes) -> bytes:
    torch.set_num_threads(1)
    return pickle.dumps(function(_unpack(stored[0]), pickle.loads(item)))
