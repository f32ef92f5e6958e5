"""PyTorch's reductions along dimensions, done by ours.

Each function here takes the arguments of an ATen kernel. One that raises Unrouted has changed
nothing, and PyTorch's own kernel runs instead. That is also how a wrong call gets PyTorch's error.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias, cast

import torch
from torch import Tensor

from .._reduce import extremes_or_nans, reduce
from .._types import TYPES, Array, Axis

Route: TypeAlias = Callable[..., object]
Dims: TypeAlias = Sequence[int] | None

_FLOATING = frozenset(getattr(torch, each.name) for each in TYPES.values() if each.is_floating)
# Copying this many elements takes less time than a call of their own would.
_SMALL_TENSOR = 1 << 20


class Unrouted(Exception):
    """With a reason if the result may be inexact. Without one, PyTorch's kernel either raises or
    rounds at most once."""


def check_floating(dtype: torch.dtype) -> None:
    if dtype not in _FLOATING:
        if dtype.is_floating_point or dtype.is_complex:
            raise Unrouted(f"the type {dtype}")
        raise Unrouted  # Integers wrap, but in any order to the same bits.


def exactly(
    name: str,
    x: Tensor,
    axis: Axis,
    dtype: torch.dtype | None,
    keepdims: bool = False,
    ddof: int = 0,
    onto: Tensor | None = None,
    **options: object,
) -> Tensor:
    """Our function of that name, with as many threads as PyTorch may use. By key, an extreme of no
    elements is NaN."""
    if not x.is_cuda:
        options["threads"] = torch.get_num_threads()
    try:
        if name in ("min", "max") and "by" in options:
            return extremes_or_nans(name, x, axis, options)
        return reduce(name, x, axis, dtype, onto, keepdims, options, ddof, onto, None)
    except ValueError as error:
        raise Unrouted(str(error)) from None


def _along(
    name: str, x: Tensor, dims: Dims, keepdim: bool, dtype: torch.dtype, ddof: int = 0
) -> Tensor:
    check_floating(dtype)
    if not x.numel():
        raise Unrouted
    axis: Array = tuple(dims) if dims else None
    if not x.ndim and axis in ((0,), (-1,)):
        axis = None
    return exactly(name, x, axis, dtype, keepdim, ddof)


def _converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """PyTorch converts the elements before it adds them."""
    check_floating(dtype)
    if x.dtype.is_complex:
        check_floating(x.dtype)
    holds = x.dtype == torch.bool or (
        x.dtype in _FLOATING and torch.promote_types(x.dtype, dtype) == dtype
    )
    return x if holds else x.to(dtype)


def _total(
    name: str, x: Tensor, dims: Dims = None, keepdim: bool = False, dtype: torch.dtype | None = None
) -> Tensor:
    if dtype is None:
        return _along(name, x, dims, keepdim, x.dtype)
    return _along(name, _converted(x, dtype), dims, keepdim, dtype)


def _spread(
    name: str,
    x: Tensor,
    dims: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    check_floating(x.dtype)
    ddof = 1 if correction is None else correction
    if isinstance(ddof, complex) or not (0 <= ddof < 2**63 and ddof == int(ddof)):
        raise Unrouted("a correction that is not a whole number")
    x = x if dtype is None else _converted(x, dtype)
    result = _along(name, x, dims, keepdim, dtype or x.dtype, int(ddof))
    if x.numel() <= ddof * result.numel():
        raise Unrouted  # It gives an infinity or a NaN, and a warning.
    return result


def _with_mean(
    name: str, x: Tensor, dims: Dims = None, correction: float | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    return _spread(name, x, dims, correction, keepdim), _total("mean", x, dims, keepdim)


def _terms_of_norm(x: Tensor, order: float | None, dtype: torch.dtype | None) -> tuple[str, Tensor]:
    """Our function that gives the norm, and what it is of."""
    check_floating(x.dtype)
    if dtype is not None and torch.promote_types(x.dtype, dtype) != dtype:
        raise Unrouted("a type that is narrower than the data's")
    if order is None or order == 2:
        return "norm2", x
    if order in (0, 1):
        return "sum", x.abs() if order else x != 0
    if order in (math.inf, -math.inf):
        raise Unrouted
    raise Unrouted("a norm whose order is not 0, 1, 2 or infinite")


def _norm(
    x: Tensor,
    order: float | None = 2,
    dims: Dims = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    return _along(*_terms_of_norm(x, order, dtype), dims, keepdim, dtype or x.dtype)


def _joined_norms(
    tensors: list[Tensor], order: float, dtype: torch.dtype | None
) -> Sequence[Tensor]:
    """Of tensors of one type on a GPU, in one call, as the segments of a copy."""
    joined = torch._utils._flatten_dense_tensors(tensors)
    name, terms = _terms_of_norm(joined, order, dtype)
    ends = [0, *itertools.accumulate(map(Tensor.numel, tensors))]
    offsets = torch.tensor(ends, device="cpu", pin_memory=True).to(joined.device, non_blocking=True)
    norms = exactly(name, terms, None, dtype or joined.dtype, segments=offsets, check=False)
    return cast(Sequence[Tensor], norms.unbind())


def _norms(
    tensors: Sequence[Tensor], order: float = 2, dtype: torch.dtype | None = None
) -> list[Tensor]:
    if order in (math.inf, -math.inf) or not tensors:
        raise Unrouted
    norms: dict[int, Tensor] = {}
    first = tensors[0]
    # A graph has no calls to save, and would outlast the offsets on the host.
    if first.is_cuda and not torch.cuda.is_current_stream_capturing():
        kind = first.dtype, first.get_device()
        small = {
            i: x
            for i, x in enumerate(tensors)
            if x.numel() <= _SMALL_TENSOR and (x.dtype, x.get_device()) == kind
        }
        if len(small) > 2:
            norms |= zip(small, _joined_norms([*small.values()], order, dtype), strict=True)
    # An empty one must not leave the others to PyTorch too.
    return [
        norms[i] if i in norms else _norm(x if x.numel() else x.new_zeros(1), order, dtype=dtype)
        for i, x in enumerate(tensors)
    ]


def _dot(x: Tensor, y: Tensor) -> Tensor:
    check_floating(x.dtype)
    if not (x.ndim == 1 and x.shape == y.shape and x.dtype == y.dtype and x.device == y.device):
        raise Unrouted
    if x._is_zerotensor() or y._is_zerotensor():  # Forward mode's zeros have no memory.
        raise Unrouted
    return exactly("dot", x, None, x.dtype, y=y)


def into_out(route: Callable[..., Tensor], converts: bool = False) -> Route:
    """The form with `out`, whose type is the one to work in if the operation `converts` to it."""

    def with_out(x: Tensor, *arguments: object, out: Tensor, **named: object) -> Tensor:
        if converts and named.get("dtype") is None:
            named["dtype"] = out.dtype
        result = route(x, *arguments, **named)
        if out.dtype != result.dtype or out.device != result.device:
            raise Unrouted("an out of another type")
        return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)

    return with_out


_sum, _nansum, _mean = (functools.partial(_total, name) for name in ("sum", "nansum", "mean"))
_var, _std = (functools.partial(_spread, name) for name in ("var", "std"))

# The other overloads, such as the sum of a whole tensor, end in these.
ROUTES: dict[str, Route] = {
    "sum.dim_IntList": _sum,
    "sum.IntList_out": into_out(_sum, converts=True),
    "nansum": _nansum,
    "nansum.out": into_out(_nansum, converts=True),
    "mean.dim": _mean,
    "mean.out": into_out(_mean, converts=True),
    "var.correction": _var,
    "var.correction_out": into_out(_var, converts=True),
    "std.correction": _std,
    "std.correction_out": into_out(_std, converts=True),
    "var_mean.correction": functools.partial(_with_mean, "var"),
    "std_mean.correction": functools.partial(_with_mean, "std"),
    "linalg_vector_norm": _norm,
    "linalg_vector_norm.out": into_out(_norm),
    "norm.ScalarOpt_dim": _norm,
    "norm.ScalarOpt_dim_dtype": _norm,
    "norm.out": into_out(_norm),
    "norm.dtype_out": into_out(_norm),
    "_foreach_norm.Scalar": _norms,
    "dot": _dot,
    "vdot": _dot,
}
