"""The public reductions, with NumPy's names and arguments.

Each row of the library's table of operations has a function here, and a nan form of it. Its
signature and docstring are all that the package needs to be told of a new operation.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar, Unpack, get_args

from ._reduce import reduce as reduce_values
from ._tracking import TrackedError
from ._types import Array, Axis, DotOptions, DType, Initial, Keywords, Options, Stats

_Function = TypeVar("_Function", bound=Callable[..., object])

_ARGUMENTS = {
    "x": "an array of NumPy, PyTorch, CuPy, JAX, Dask or DLPack; a column or a frame; or a list.",
    "axis": "the axis or tuple of axes to reduce over; by default, all.",
    "dtype": "the type that the exact value is rounded to. `object` gives Python integers.",
    "out": "an array of the result's shape to put it in, rounded straight to that array's type.",
    "ddof": "a whole number to take from the count: 1 is for a sample.",
    "correction": "the array API's name for ddof.",
    "keepdims": "whether the reduced axes stay, with a length of 1.",
    "initial": "one more element for each result, with its exact value; with by, also an array.",
    "where": "bools, broadcast to x: only the elements where it is true are used.",
    "map": 'an expression of x, y and p0 to p15 to apply to each element: "abs(x - y) * p0".',
    "y": "the second array: of x's shape for a dot product, and broadcast to it for a map.",
    "scalars": "the map's p0, p1, ...",
    "segments": "n + 1 offsets into a vector, for n results: of x[segments[i]:segments[i + 1]].",
    "by": "integer keys from 0, one for each position along the axes: a result for each key.",
    "groups": "how many keys there are; by default the largest plus 1, or as many as out has.",
    "device": '"cpu", "cuda", "cuda:N" or "emu"; by default, where the data lives.',
    "threads": "the most CPU threads to use.",
    "check": "False never waits for a GPU to learn of an error; `warpfold.check` reports it.",
}


_exported: list[str] = []
if not TYPE_CHECKING:  # Type checkers export every function that is defined here.
    __all__ = _exported


def _reduction(function: _Function) -> _Function:
    """Exports it, and adds its arguments to its docstring, with those that `**options` hides."""
    _exported.append(function.__name__)
    (options,) = get_args(function.__annotations__["options"])
    names = {*inspect.signature(function).parameters, *options.__optional_keys__}
    lines = [f"    {name}: {text}\n" for name, text in _ARGUMENTS.items() if name in names]
    function.__doc__ = f"{function.__doc__}\n\nArgs:\n{''.join(lines)}"
    return function


def reduce(
    name: str,
    x: Array,
    axis: Axis,
    dtype: DType,
    out: Array,
    keepdims: bool,
    options: Keywords,
    ddof: float,
    initial: Initial,
    y: Array,
) -> Array:
    """Reads the arrays' values at once, unless PyTorch must see the call as an operator."""
    if "scalars" in options and isinstance(options["scalars"], Iterator):  # It may be read twice.
        options["scalars"] = list(options["scalars"])
    # torch.compile reads this code instead of running it, so it never gets to the error.
    if not ("torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling()):
        try:
            return reduce_values(name, x, axis, dtype, out, keepdims, options, ddof, initial, y)
        except TrackedError:
            pass
    from .torch._calls import call_operator

    return call_operator(name, x, axis, dtype, out, keepdims, options, ddof, initial, y)


def _degrees(ddof: float, correction: float) -> float:
    if ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return correction


@_reduction
def sum(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """The sum. An integer one that doesn't fit its type raises OverflowError."""
    return reduce("sum", x, axis, dtype, out, keepdims, options, 0, initial, None)


@_reduction
def nansum(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """As `sum`, leaving out NaNs."""
    return reduce("nansum", x, axis, dtype, out, keepdims, options, 0, initial, None)


@_reduction
def mean(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The mean, or NaN of no elements."""
    return reduce("mean", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def nanmean(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """As `mean`, leaving out NaNs."""
    return reduce("nanmean", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def var(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """The squared deviations from the mean, over n - ddof; NaN if n <= ddof."""
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return reduce("var", x, axis, dtype, out, keepdims, options, ddof, None, None)


@_reduction
def nanvar(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """As `var`, leaving out NaNs."""
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return reduce("nanvar", x, axis, dtype, out, keepdims, options, ddof, None, None)


@_reduction
def std(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """The square root of the exact variance."""
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return reduce("std", x, axis, dtype, out, keepdims, options, ddof, None, None)


@_reduction
def nanstd(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Array:
    """As `std`, leaving out NaNs."""
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return reduce("nanstd", x, axis, dtype, out, keepdims, options, ddof, None, None)


@_reduction
def min(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """The least element; -0.0 is below 0.0."""
    return reduce("min", x, axis, None, out, keepdims, options, 0, initial, None)


@_reduction
def nanmin(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """As `min`, leaving out NaNs. It is NaN, with a warning, if nothing else is there."""
    return reduce("nanmin", x, axis, None, out, keepdims, options, 0, initial, None)


@_reduction
def max(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """The greatest element; 0.0 is above -0.0."""
    return reduce("max", x, axis, None, out, keepdims, options, 0, initial, None)


@_reduction
def nanmax(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    **options: Unpack[Options],
) -> Array:
    """As `max`, leaving out NaNs. It is NaN, with a warning, if nothing else is there."""
    return reduce("nanmax", x, axis, None, out, keepdims, options, 0, initial, None)


@_reduction
def argmin(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    *,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The first index of the least element, in row-major order over the reduced axes."""
    return reduce("argmin", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def nanargmin(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    *,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """As `argmin`, leaving out NaNs, though indices count them."""
    return reduce("nanargmin", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def argmax(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    *,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The first index of the greatest element, in row-major order over the reduced axes."""
    return reduce("argmax", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def nanargmax(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    *,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """As `argmax`, leaving out NaNs, though indices count them."""
    return reduce("nanargmax", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def count(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The number of elements used."""
    return reduce("count", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def nancount(
    x: Array,
    axis: Axis = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The number of elements that are not NaN."""
    return reduce("nancount", x, axis, None, out, keepdims, options, 0, None, None)


@_reduction
def sumsq(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The sum of the exact squares."""
    return reduce("sumsq", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def nansumsq(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """As `sumsq`, leaving out NaNs."""
    return reduce("nansumsq", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def norm2(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """The Euclidean norm. A list or tuple of arrays, of any shapes, counts as one long vector."""
    return reduce("norm2", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def nannorm2(
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[Options],
) -> Array:
    """As `norm2`, leaving out NaNs."""
    return reduce("nannorm2", x, axis, dtype, out, keepdims, options, 0, None, None)


@_reduction
def dot(
    x: Array,
    y: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[DotOptions],
) -> Array:
    """The sum of the exact products of two arrays of one shape, as numpy.vdot, or along axes."""
    return reduce("dot", x, axis, dtype, out, keepdims, options, 0, None, y)


@_reduction
def nandot(
    x: Array,
    y: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    **options: Unpack[DotOptions],
) -> Array:
    """As `dot`, leaving out the pairs that hold a NaN."""
    return reduce("nandot", x, axis, dtype, out, keepdims, options, 0, None, y)


@_reduction
def stats(
    x: Array,
    axis: Axis = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Stats:
    """The count, sum, mean, var, std, min, max, argmin and argmax, as a named tuple.

    A group with no elements has a count of 0, and extremes and indices that are NaN or masked.
    """
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return Stats._make(reduce("stats", x, axis, None, None, keepdims, options, ddof, None, None))


@_reduction
def nanstats(
    x: Array,
    axis: Axis = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float | None = None,
    **options: Unpack[Options],
) -> Stats:
    """As `stats`, leaving out NaNs."""
    if correction is not None:
        ddof = _degrees(ddof, correction)
    return Stats._make(reduce("nanstats", x, axis, None, None, keepdims, options, ddof, None, None))
