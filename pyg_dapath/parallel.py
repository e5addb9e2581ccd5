"""Run on every core, whatever the caller has done to its process and to torch."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import partial, wraps
from typing import ParamSpec, Protocol, TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
Arguments = ParamSpec("Arguments")

_IMPORTED_BY = os.getpid()
_worker = threading.local()


def entry_point(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a public call safe in a forked process, and under any default device of torch."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if torch.get_num_threads() > 1 and _is_forked():
            torch.set_num_threads(1)  # OpenMP's threads do not survive a fork, and it would wait for them
        has_grad = torch.is_grad_enabled()
        try:
            with nullcontext() if torch.get_default_device().type == "cpu" else torch.device("cpu"):
                return function(*arguments, **keywords)
        finally:
            torch.set_grad_enabled(has_grad)  # Ctrl-C can land as a no_grad block is being left

    return call


def _is_forked() -> bool:
    is_child = multiprocessing.parent_process() is not None
    return os.getpid() != _IMPORTED_BY or (is_child and multiprocessing.get_start_method(True) == "fork")


def _start_worker(threads: int) -> None:
    _worker.busy = True
    torch.get_num_threads()  # or torch would set this thread up later, from the process's number
    torch.set_num_threads(1)
    # That call also set the number for every thread yet to start. Only another thread can set it back.
    restore = threading.Thread(target=torch.set_num_threads, args=(threads,))
    restore.start()
    restore.join()


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """Map in order over ``torch.get_num_threads()`` threads. A map inside a map stays on its thread."""
    threads = torch.get_num_threads()
    if len(items) < 2 or threads < 2 or getattr(_worker, "busy", False):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=_start_worker, initargs=(threads,))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


class Spread(Protocol):
    """Maps ``function(shared, item)`` over items, in order, on this machine's cores or on a cluster's."""

    def __call__(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Generator[Result, None, None]: ...


def spread_locally(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Generator[Result, None, None]:
    return parallel_map(partial(function, shared), items)


#: Gets the pieces of work done, and their total.
Progress = Callable[[int, int], None]


def reporting(spread: Spread, progress: Progress | None) -> Spread:
    def run(
        function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Generator[Result, None, None]:
        with closing(spread(function, shared, items)) as results:
            for done, result in enumerate(results, 1):
                if progress is not None:
                    progress(done, len(items))
                yield result

    return run
