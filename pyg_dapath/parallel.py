"""Compiled kernels, and the threads that run them on every core."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar, cast

import numba
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
Function = TypeVar("Function", bound=Callable[..., object])

_worker = threading.local()


def kernel(function: Function) -> Function:
    """Compile a function on first use, cache the code on disk, and release the GIL while it runs."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    # Numba refuses to cache where it can write neither beside the package nor in the home folder.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. It gets no entry point for Python, which is slow to compile."""
    return cast(Function, register_jitable(error_model="numpy")(function))


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """In a kernel, start loading ``array[place]`` into the cache. A place out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, flag = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])

    return numba.void(array, numba.intp), generate


def _start_worker() -> None:
    _worker.busy = True
    torch.set_num_threads(1)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """Map in order over ``torch.get_num_threads()`` threads. A map inside a map stays on its thread."""
    threads = torch.get_num_threads()
    if len(items) < 2 or threads < 2 or getattr(_worker, "busy", False):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads, initializer=_start_worker)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


class Spread(Protocol):
    """Maps ``function(shared, item)`` over items, in order, on this machine's cores or on a cluster's."""

    def __call__(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Generator[Result, None, None]: ...


def spread_locally(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Generator[Result, None, None]:
    return parallel_map(partial(function, shared), items)


def slices(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into pieces of at most ``size``."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
