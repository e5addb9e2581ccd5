"""Sum feature vectors over sparse rows, without ever building one vector per entry on the CPU."""

from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor

from pyg_dapath.parallel import kernel

#: The width of a feature's vectors, fixed so that adding one compiles to a few SIMD instructions.
WIDTH = 32


class Runs(NamedTuple):
    """Sparse features. A run gives one feature to several rows, with some strengths for each."""

    rows: int
    feature: np.ndarray  # [runs]
    gate: np.ndarray  # [runs] scales all that the run adds
    peak: np.ndarray  # [runs, strengths] a relative strength is the strength over this
    ptr: np.ndarray  # [runs + 1] each run's entries
    row: np.ndarray  # [entries]
    strength: np.ndarray  # [entries, strengths]


def channels(strengths: int) -> int:
    """A feature has a vector for being present, then one for each strength and one for its relative value."""
    return 1 + 2 * strengths


def pool(runs: Runs, weight: Tensor) -> Tensor:
    r"""Each entry adds :math:`g\,(w_0 + \sum_k s_k\,(w_{2k+1} + w_{2k+2} / peak_k))` to its row.

    ``weight`` is ``[features, channels, WIDTH]``, and the result ``[rows, WIDTH]``.
    """
    return _CompiledPool.apply(weight, runs) if weight.is_cpu else pool_with_tensors(runs, weight)


def pool_with_tensors(runs: Runs, weight: Tensor) -> Tensor:
    """:func:`pool` on any device."""
    feature, gate, peak, ptr, row, strength = (torch.as_tensor(x, device=weight.device) for x in runs[1:])
    run = torch.repeat_interleave(ptr.diff(), output_size=len(row))
    vectors = weight[feature] * gate[:, None, None]
    slope = vectors[:, 1::2] + vectors[:, 2::2] / peak[:, :, None]
    added = vectors[:, 0][run] + (strength[:, :, None] * slope[run]).sum(dim=1)
    return weight.new_zeros(runs.rows, WIDTH).index_add(0, row, added)


class _CompiledPool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, runs: Runs) -> Tensor:
        ctx.runs, ctx.shape = runs, weight.shape
        out = torch.empty(runs.rows, WIDTH, dtype=torch.float32)
        _pool_forward(runs, weight.detach().numpy().reshape(-1, WIDTH), out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        out = torch.empty(ctx.shape, dtype=torch.float32)
        _pool_backward(ctx.runs, grad.contiguous().numpy(), out.numpy().reshape(-1, WIDTH))
        return out, None


@intrinsic
def _add_row(_: Any, into: Any, i: Any, keep: Any, source: Any, j: Any, scale: Any) -> Any:
    """``into[i] = keep * into[i] + scale * source[j]`` as vector code; LLVM leaves so short a loop scalar."""
    matrix = types.Array(types.float32, 2, "C")
    vector = ir.VectorType(ir.FloatType(), WIDTH)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        def pointer(array: Any, row: Any) -> Any:
            data = context.make_array(matrix)(context, builder, array).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])

        def scaled(address: Any, factor: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), factor, ir.IntType(32)(0))
            spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
            return builder.fmul(builder.load(address, align=4), spread, flags=["fast"])

        target, other = pointer(*arguments[:2]), pointer(*arguments[3:5])
        total = builder.fadd(scaled(target, arguments[2]), scaled(other, arguments[5]), flags=["fast"])
        builder.store(total, target, align=4)

    return types.void(matrix, types.intp, types.float32, matrix, types.intp, types.float32), generate


@kernel
def _pool_forward(runs: Runs, weight: np.ndarray, out: np.ndarray) -> None:
    out.fill(0)
    strengths = runs.peak.shape[1]
    # What each strength multiplies, then the run's constant part.
    line = np.zeros((strengths + 1, WIDTH), np.float32)
    for run in range(len(runs.feature)):
        first, gate = (1 + 2 * strengths) * runs.feature[run], runs.gate[run]
        _add_row(line, strengths, 0.0, weight, first, gate)
        for k in range(strengths):
            _add_row(line, k, 0.0, weight, first + 2 * k + 1, gate)
            _add_row(line, k, 1.0, weight, first + 2 * k + 2, gate / runs.peak[run, k])
        for entry in range(runs.ptr[run], runs.ptr[run + 1]):
            row = runs.row[np.uint64(entry)]
            _add_row(out, row, 1.0, line, strengths, 1.0)
            for k in range(strengths):
                _add_row(out, row, 1.0, line, k, runs.strength[np.uint64(entry), k])


@kernel
def _pool_backward(runs: Runs, grad: np.ndarray, out: np.ndarray) -> None:
    out.fill(0)
    strengths = runs.peak.shape[1]
    line = np.zeros((strengths + 1, WIDTH), np.float32)
    for run in range(len(runs.feature)):
        for k in range(strengths + 1):
            _add_row(line, k, 0.0, line, k, 0.0)
        for entry in range(runs.ptr[run], runs.ptr[run + 1]):
            row = runs.row[np.uint64(entry)]
            _add_row(line, strengths, 1.0, grad, row, 1.0)
            for k in range(strengths):
                _add_row(line, k, 1.0, grad, row, runs.strength[np.uint64(entry), k])
        first, gate = (1 + 2 * strengths) * runs.feature[run], runs.gate[run]
        _add_row(out, first, 1.0, line, strengths, gate)
        for k in range(strengths):
            _add_row(out, first + 2 * k + 1, 1.0, line, k, gate)
            _add_row(out, first + 2 * k + 2, 1.0, line, k, gate / runs.peak[run, k])
