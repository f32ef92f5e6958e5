"""Reductions of Dask arrays: an accumulator for each chunk, merged in a tree and rounded once."""

import math
import warnings
from collections.abc import Container
from dataclasses import dataclass
from functools import partial
from typing import Any, Unpack

import dask
import dask.array as da
import numpy as np
from dask.core import flatten

from . import _inputs, _keys, _native, _reduce, _results
from ._accumulator import Accumulator, Placement
from ._call import axes_of
from ._types import OPERATIONS, Array, Axis, DType, Initial, Options, Stats

# The keywords that hold an element for each of the data's.
OPERANDS = ("y", "where", "by")
# A state by key may be as large as its chunk, so fewer wait to be merged than Dask's usual 16.
KEYED_FAN_IN = 4


@dataclass(frozen=True)
class Plan:
    """What the tasks of one reduction share."""

    operation: str
    skip_nan: bool
    axes: tuple[int, ...]
    keepdims: bool
    ddof: int
    initial: Initial  # a number
    # Whether the extreme of only NaNs is NaN, as in NumPy, rather than an error.
    fills_gaps: bool
    operands: tuple[str, ...]
    options: dict[str, Any]
    # The step of an index along each axis, if tasks are told where their chunks start.
    strides: tuple[int, ...] | None
    is_placed: bool  # rather than merged in order
    # If there are keys but this is None, each state has just the groups that its keys need.
    groups: int | None

    @property
    def is_keyed(self) -> bool:
        return "by" in self.operands


def reduce(
    name: str,
    x: Array,
    axis: Axis = None,
    dtype: DType = None,
    out: Array = None,
    keepdims: bool = False,
    ddof: float = 0,
    initial: Initial = None,
    **keywords: Unpack[Options],
) -> Array:
    """The lazy result of the function called `name`; for "stats", a list of them."""
    options: dict[str, Any] = dict(keywords)
    if out is not None:
        raise TypeError("a Dask array's result is lazy, so it can't go to out=")
    if options.pop("segments", None) is not None:
        raise TypeError("segments= doesn't work with a Dask array")
    given = {key: options.pop(key, None) for key in OPERANDS}
    x, by, groups = da.asanyarray(x), given["by"], options.pop("groups", None)
    if by is not None:
        x = x if x.ndim else x[None]
        given["by"] = _along_axes(by, x, axis)
    axes = axes_of(axis, x.ndim)
    operands = {
        key: _aligned(key, value, x, axes if key == "by" else range(x.ndim))
        for key, value in given.items()
        if value is not None
    }
    onto = None
    if by is not None and _keys.is_array(initial):
        onto, initial = da.asanyarray(initial), None
        if onto.dtype == object:
            raise TypeError("for a Dask array, initial values are floats or fit 64 bits")

    # One element of each operand shows the result's type, and finds wrong arguments at once.
    samples = {
        key: np.full((1,) * x.ndim, key != "by", each.dtype) for key, each in operands.items()
    }
    sample = np.zeros((1,) * x.ndim, x.dtype)
    trial: Any = {
        **options,
        **samples,
        "device": None,
        "groups": None if by is not None else groups,
    }
    operation = name.removeprefix("nan")
    rows = [OPERATIONS[each] for each in (Stats._fields if operation == "stats" else [operation])]
    y = trial.pop("y", None) if rows[0].operands == 2 else None
    if y is not None and not _may_match(np.shape(given["y"]), x.shape):
        raise ValueError(f"the shapes {x.shape} and {np.shape(given['y'])} differ")
    start = None if onto is None else np.zeros(1, onto.dtype)
    model = _reduce.reduce(name, sample, axis, dtype, None, False, trial, ddof, start, y)
    types = [
        np.dtype(getattr(each, "dtype", object))
        for each in (model if name.endswith("stats") else [model])
    ]

    if initial is not None:
        initial = _results.initial(initial, operation, _results.asked_for(types[0]))
        if not _results.fits_64_bits(initial):
            raise TypeError(
                f"for a Dask array, initial is a float or fits 64 bits, not {initial!r}"
            )
    is_placed = any(row.result == "index" for row in rows) and _needs_placing(x, axes)
    # An error names a key's position, if that is known.
    has_strides = is_placed or (by is not None and not any(math.isnan(x.shape[d]) for d in axes))
    plan = Plan(
        operation=operation,
        skip_nan=name != operation,
        axes=axes,
        keepdims=keepdims,
        ddof=int(ddof),
        initial=initial,
        fills_gaps=name != operation
        and all(row.result == "element" for row in rows)
        and types[0].kind == "f"
        and "where" not in operands
        and 0 not in [x.shape[d] for d in axes],
        operands=tuple(operands),
        options=options,
        strides=_index_strides(x, axes) if has_strides else None,
        is_placed=is_placed,
        groups=None if by is None else _groups(by, groups),
    )
    states = _merged(plan, x, list(operands.values()))
    chunks, more = _result_chunks(plan, states), {}
    if onto is not None:
        more["onto"] = _in_chunks(onto, chunks)
    elif by is not None and plan.fills_gaps and initial is None:
        more["used"] = _used(operands["by"], plan.groups)
    results = [
        _rounded(plan, states, chunks, more, row.name, each)
        for row, each in zip(rows, types, strict=True)
    ]
    return results if operation == "stats" else results[0]


def _may_match(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    """Whether two shapes agree wherever both are known."""
    return len(first) == len(second) and all(
        a == b or math.isnan(a + b) for a, b in zip(first, second, strict=True)
    )


def _aligned(name: str, operand: Array, x: da.Array, along: Container[int]) -> da.Array:
    """The operand in x's chunks along those axes, but with one chunk wherever it is broadcast."""
    array = da.asanyarray(operand)
    mismatch = f"{name} has the shape {array.shape}, which can't be broadcast to {x.shape}"
    if array.ndim > x.ndim:
        raise ValueError(mismatch)
    array = array[(None,) * (x.ndim - array.ndim)]
    chunks = {}
    for d, (extent, full) in enumerate(zip(array.shape, x.shape, strict=True)):
        if extent == full and d in along:
            chunks[d] = x.chunks[d]
        elif extent == 1:
            chunks[d] = (1,)
        elif not math.isnan(extent + full):
            raise ValueError(mismatch)
        elif array.numblocks[d] != x.numblocks[d]:
            raise ValueError(
                f"{name} and the data have chunks of unknown sizes, which can't be lined up: "
                "call compute_chunk_sizes() first"
            )
    if array.size == 0:  # Dask declines to rechunk some empty arrays.
        layout = tuple(chunks[d] for d in range(x.ndim))
        return da.empty(array.shape, dtype=array.dtype, chunks=layout)
    return array.rechunk(chunks) if any(array.chunks[d] != chunks[d] for d in chunks) else array


# ---- Keys ----------------------------------------------------------------------------------------


def _along_axes(by: Array, x: da.Array, axis: Axis) -> Array:
    """The keys, with an extent of 1 along each axis that is not reduced."""
    keys = da.asanyarray(by)
    if axis is None:
        return keys
    axes = axes_of(axis, x.ndim)
    wanted, shape = tuple(x.shape[d] if d in axes else 1 for d in range(x.ndim)), keys.shape
    if keys.ndim == len(axes):
        keys = keys[tuple(slice(None) if d in axes else None for d in range(x.ndim))]
    if axes and not _may_match(keys.shape, wanted):
        raise ValueError(
            f"by has the shape {shape}, but the data has {tuple(x.shape[d] for d in axes)} along "
            "the axes that are reduced"
        )
    return keys


def _groups(by: Array, groups: object) -> int | None:
    """How many there are, as for keys in memory; None if only Dask's keys can tell."""
    if groups is None and _inputs.is_dask(by):
        return None
    keys = _inputs.read_keys(by) if groups is None else np.empty(0, int)
    call = _native.prepare(keys, None, {"by": keys, "groups": groups}, False)
    assert call
    return call.groups


def _used(keys: da.Array, groups: int | None) -> da.Array:
    """How often each key occurs, which tells a group of only NaNs from one with no elements."""
    counts: da.Array = reduce("count", keys, by=keys, groups=groups)
    return counts


def _in_chunks(initial: da.Array, chunks: dict[int, tuple[float, ...]]) -> da.Array:
    """An array of initial values, in the results' chunks but where it is broadcast."""
    shape = tuple(sum(each) for each in chunks.values())
    fits = initial.ndim <= len(shape) and all(
        own in (1, full) or math.isnan(own + full)
        for own, full in zip(initial.shape[::-1], shape[::-1], strict=False)
    )
    if not fits:
        raise ValueError(f"initial has the shape {initial.shape}: it can't broadcast to {shape}")
    initial = initial[(None,) * (len(shape) - initial.ndim)]
    wanted = enumerate(zip(initial.shape, shape, chunks.values(), strict=True))
    return initial.rechunk({d: each for d, (own, full, each) in wanted if own == full})


# ---- The graph -----------------------------------------------------------------------------------


def _needs_placing(x: da.Array, axes: tuple[int, ...]) -> bool:
    """Whether the chunks' order doesn't give the indices."""
    return any(x.numblocks[d] > 1 for d in axes[1:])


def _index_strides(x: da.Array, axes: tuple[int, ...]) -> tuple[int, ...]:
    """Row-major steps over the reduced axes."""
    if any(math.isnan(x.shape[d]) for d in axes):
        raise ValueError(
            "indices over several chunked axes need the chunks' sizes: "
            "call compute_chunk_sizes() first"
        )
    return tuple(
        math.prod(x.shape[e] for e in axes if e > d) if d in axes else 0 for d in range(x.ndim)
    )


def _merged(plan: Plan, x: da.Array, operands: list[da.Array]) -> da.Array:
    """An array with one chunk along each reduced axis. Each chunk is an Accumulator."""
    every = tuple(range(x.ndim))
    arguments = [part for array in (x, *operands) for part in (array, every)]
    if plan.strides is not None:
        for d in plan.axes:
            starts = np.cumsum((0, *x.chunks[d][:-1]), dtype=np.int64)
            arguments += [da.from_array(starts * plan.strides[d], chunks=1), (d,)]
    leaves = da.blockwise(
        partial(_accumulate, plan),
        every,
        *arguments,
        token="warpfold-add",
        align_arrays=False,
        meta=np.empty((0,) * x.ndim, object),
    )
    return da.reduction(
        leaves,
        _keep,
        partial(_merge, plan),
        axis=plan.axes,
        keepdims=True,
        dtype=object,
        split_every=dask.config.get("split_every", KEYED_FAN_IN) if plan.is_keyed else None,
        name="warpfold-merge",
        concatenate=False,
        meta=np.empty((0,) * x.ndim, object),
    )


def _result_chunks(plan: Plan, states: da.Array) -> dict[int, tuple[float, ...]]:
    """By the axis of the data that each of the results' comes from."""
    chunks = dict(enumerate(states.chunks))
    dropped = plan.axes
    if plan.is_keyed:
        chunks[dropped[0]] = (math.nan if plan.groups is None else plan.groups,)
        dropped = dropped[1:]
    return {d: each for d, each in chunks.items() if plan.keepdims or d not in dropped}


def _rounded(
    plan: Plan,
    states: da.Array,
    chunks: dict[int, tuple[float, ...]],
    more: dict[str, da.Array],
    operation: str,
    dtype: np.dtype[Any],
) -> da.Array:
    """`more` has any of the last two arguments of `_round`."""
    return da.blockwise(
        partial(_round, plan, operation, dtype),
        tuple(chunks),
        states,
        tuple(range(states.ndim)),
        more.get("onto"),
        tuple(chunks) if "onto" in more else None,
        more.get("used"),
        plan.axes[:1] if "used" in more else None,
        token=f"warpfold-{operation}",
        align_arrays=False,
        adjust_chunks=chunks,
        meta=np.empty((0,) * len(chunks), dtype),
    )


# ---- The tasks -----------------------------------------------------------------------------------


def _accumulate(plan: Plan, chunk: Array, *rest: Array) -> Accumulator:
    """`rest` is a chunk of each operand, then each reduced axis's share of a placement's origin."""
    placement = None
    if plan.strides is not None:
        origin = sum(int(share[0]) for share in rest[len(plan.operands) :])
        placement = Placement(origin, plan.strides)
    shape = [extent for d, extent in enumerate(np.shape(chunk)) if d not in plan.axes]
    options: Any = {**plan.options, **dict(zip(plan.operands, rest, strict=False))}
    # With no axis, keys are broadcast.
    axis = None if len(plan.axes) == np.ndim(chunk) else plan.axes
    options["placement"] = placement if plan.is_placed else None
    groups = plan.groups
    try:
        if plan.is_keyed:
            groups = _groups(options["by"], None) if groups is None else groups
            shape.insert(plan.axes[0], groups)
        return Accumulator(plan.operation, shape).add(
            chunk, axis, skip_nan=plan.skip_nan, **options
        )
    except ValueError as error:
        if groups is not None and placement and type(options["by"]) is np.ndarray:
            _check_keys(options["by"], groups, placement)
        elif plan.is_keyed:
            error.add_note("Any position here counts from the start of a chunk.")
        raise


def _check_keys(keys: Array, groups: int, placement: Placement) -> None:
    """Raises for a key of a chunk that is out of range, with its position in the whole array."""

    def position_of(own: int) -> int:
        return placement.origin + int(np.dot(np.unravel_index(own, keys.shape), placement.strides))

    _keys.check(keys, groups, position_of)


def _keep(state: Accumulator, **_: object) -> Accumulator:
    return state


def _merge(plan: Plan, states: Accumulator | list[Any], **_: object) -> Accumulator:
    """Merges nested lists in order. A task must not change its inputs, so the first is copied."""
    first, *others = every = list(flatten([states]))
    if plan.is_keyed:
        groups = max(each.shape[plan.axes[0]] for each in every)
        first, *others = (each._with_groups(plan.axes[0], groups) for each in every)
    total: Accumulator = first.copy() if others else first
    for other in others:
        total.merge(other)
    return total


def _with_initial(
    plan: Plan, state: Accumulator, onto: Array, kept: tuple[int, ...]
) -> Accumulator:
    """`kept` is the axes that keepdims leaves with a length of 1."""
    if onto is None and plan.initial is None:
        return state
    initial = (
        np.array(plan.initial) if onto is None else np.squeeze(_inputs.read_initial(onto), kept)
    )
    skip_nan = plan.skip_nan and (onto is None or plan.operation != "sum")
    return state.copy().add(_keys.broadcast(initial, state.shape), (), skip_nan=skip_nan)


def _round(
    plan: Plan,
    operation: str,
    dtype: np.dtype[Any],
    states: Accumulator | list[Any],
    onto: Array,
    used: Array,
) -> Array:
    """`states` is one accumulator, in a list for each axis that the results lack."""
    kept = plan.axes[plan.is_keyed :] if plan.keepdims else ()
    state = _with_initial(plan, _merge(plan, states), onto, kept)
    gaps = np.asarray(False)
    if plan.fills_gaps or (plan.operation == "stats" and operation in _results.EXTREMES):
        gaps = np.asarray(state.result("count") == 0)
    has_gaps = bool(gaps.any())
    if has_gaps and plan.fills_gaps:
        if used is not None and not used.all():
            raise _keys.no_elements(operation)
        warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=1)
    is_bool = dtype.kind == "b"  # An accumulator takes bools for integers.
    try:
        values = state._round(
            operation, None if is_bool else dtype, plan.ddof, fills_empty=has_gaps
        )
    except _native.EmptyError:
        if plan.is_keyed:
            raise _keys.no_elements(operation) from None
        raise
    if is_bool:
        values = values != 0
    if has_gaps:
        values = _results.marked(operation, np.asarray(values), gaps)
    return np.expand_dims(values, kept) if kept else values
