"""Calls on plain arrays, and the way to the library for those that it can't read in place.

native/call.c checks a call's arguments, and native/reduce.c hands it to the library. Host arrays
that are byte-swapped, unaligned or in too many dimensions are first copied, a tile at a time, and
each tile then goes the same way.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _frameworks, _keys, _native, _results
from ._native import MAX_RANK, Call
from ._native import axes_of as axes_of
from ._results import Request
from ._types import Array, Axis

# The elements that are copied at a time.
TILE = 1 << 19
# Adding a tile to an accumulator visits all its outputs. So that the time stays linear, such a
# tile has at least this many elements for each.
PER_OUTPUT = 64
# A group longer than this is read in several tiles, beside others that may share its cache lines.
LONG_GROUP = 1 << 11

Placement: TypeAlias = tuple[int, Sequence[int]]
# A call's x and any y and mask, by their keywords, with the reduced axes last.
_Arrays: TypeAlias = dict[str, NDArray[Any]]

# ---- Making calls --------------------------------------------------------------------------------


def prepare(
    x: Array,
    axis: Axis,
    options: dict[str, Any],
    skip_nan: bool,
    ddof: float = 0,
    keepdims: bool = False,
    placement: Placement | None = None,
) -> Call:
    """The call for arrays that are plain, or NumPy's masked ones."""
    y, where = options.get("y"), options.get("where")
    masked = [each for each in (x, y) if isinstance(each, np.ma.MaskedArray)]
    for hidden in [each.mask for each in masked if each.mask is not np.ma.nomask]:
        where = ~hidden if where is None else ~hidden & where
    x, y, where = (
        np.asarray(each) if isinstance(each, np.ma.MaskedArray | np.generic) else each
        for each in (x, y, where)
    )
    options = {**options, "y": y, "where": where}
    call = _native.prepare(x, axis, options, skip_nan, ddof, keepdims, placement)
    assert call
    call.is_masked = bool(masked)
    return call


def operands_of_each(count: int, options: dict[str, Any]) -> list[dict[str, Array]]:
    """The y and where of each of a list of arrays, from lists of as many."""
    for name, what in (("segments", "segments"), ("by", "keys")):
        if options.get(name) is not None:
            raise ValueError(f"a list of arrays has no {what}")
    lists = {name: options.get(name) for name in ("y", "where")}
    given = {name: each for name, each in lists.items() if each is not None and each is not True}
    for name, each in given.items():
        if not isinstance(each, list | tuple) or len(each) != count:
            raise ValueError(f"for a list of arrays, {name} is a list of as many")
    if not given:
        return [{}] * count
    return [{name: each[i] for name, each in given.items()} for i in range(count)]


def is_plain_list(arrays: Sequence[Array], options: dict[str, Any]) -> bool:
    lists = [arrays, options.get("y"), options.get("where")]
    return all(all(map(_frameworks.is_plain, x)) for x in lists if isinstance(x, list | tuple))


def prepare_list(arrays: Sequence[Array], options: dict[str, Any], skip_nan: bool) -> list[Call]:
    """For whole plain arrays, with lists of as many for `y` and `where`."""
    operands = operands_of_each(len(arrays), options)
    settings = {**options, "y": None, "where": None}
    if not arrays:
        _native.prepare(0, None, settings, skip_nan)  # It checks the keywords.
        return []
    location = _native.locate(arrays[0])
    first = _native.prepare(
        arrays[0], None, settings | operands[0], skip_nan, 0, False, None, location
    )
    assert first
    others = zip(arrays[1:], operands[1:], strict=True)
    add = first.with_arrays
    return [first] + [add(x, None, own) for x, own in others]


def offsets_of(call: Call) -> NDArray[np.int64]:
    """Those of its segments, checked, for work that the library doesn't do whole."""
    ends, (size,) = np.asarray(call.offsets), call.x.shape
    if ends[0] < 0 or ends[-1] > size or np.any(ends[1:] < ends[:-1]):
        raise ValueError(f"offsets never fall, and are from 0 to the {size} of the data")
    return ends


# ---- Tiles ---------------------------------------------------------------------------------------


def _arrays(call: Call) -> _Arrays:
    axes = call.axes
    order = [*(d for d in range(len(call.x.shape)) if d not in axes), *axes]
    views = {"x": call.x, "y": call.y, "where": call.mask}
    return {name: np.asarray(view).transpose(order) for name, view in views.items() if view}


def _tiles(shape: Sequence[int], most: int, most_axes: int = -1) -> Iterator[tuple[slice, ...]]:
    """Tiles of up to `most` elements, in row-major order. With `most_axes`, they extend along no
    more axes than that."""
    extents = []
    for extent in reversed(shape):
        taken = max(1, min(extent, most)) if most_axes else 1
        extents.append(taken)
        most = most // taken if taken == extent else 1
        most_axes -= taken > 1
    steps = zip(shape, reversed(extents), strict=True)
    return itertools.product(
        *([slice(at, min(at + step, n)) for at in range(0, n, step)] for n, step in steps)
    )


def _copied(
    call: Call,
    arrays: _Arrays,
    outputs: tuple[int, ...],
    group: tuple[int, ...],
    placement: Placement | None = None,
    segments: Array = None,
) -> Call:
    """A readable call on copies of the arrays, in the shape `outputs + group`."""
    views = {}
    for name, view in (("x", call.x), ("y", call.y), ("where", call.mask)):
        if view:
            copy = arrays[name].astype(view.type.storage, "C").reshape(outputs + group)
            views[name] = _native.view_array(copy, view.type.code)
    x, axes = views.pop("x"), tuple(range(len(outputs), len(outputs + group)))
    return call.with_arrays(x, axes, {**views, "segments": segments}, placement)


def _part(arrays: _Arrays, index: tuple[Any, ...]) -> _Arrays:
    return {name: array[index] for name, array in arrays.items()}


def _runs_of_segments(call: Call, most: int) -> Iterator[tuple[int, _Arrays, NDArray[np.int64]]]:
    """Runs of up to `most` elements, each with its first segment and its own offsets. A segment
    that is longer than that comes whole."""
    arrays, ends, first = _arrays(call), offsets_of(call), 0
    while first < len(ends) - 1:
        start = int(ends[first])
        last = max(first + 1, int(np.searchsorted(ends, start + most, "right")) - 1)
        yield first, _part(arrays, (slice(start, ends[last]),)), ends[first : last + 1] - start
        first = last


# ---- Adding --------------------------------------------------------------------------------------


def _add_tile(state: object, tile: Call) -> None:
    if not _native.add(state, [tile]):
        raise ValueError(f"there are {len(tile.x.shape)} dimensions, and the limit is {MAX_RANK}")


def _add_segments(state: object, call: Call) -> None:
    (count,) = call.shape
    for first, arrays, ends in _runs_of_segments(call, max(TILE, PER_OUTPUT * count)):
        every = np.pad(ends, (first, count + 1 - first - len(ends)), "edge")
        _add_tile(state, _copied(call, arrays, (), arrays["x"].shape, call.placement, every))


def _add_axes(state: object, call: Call, arrays: _Arrays) -> None:
    """The arrays are the call's, or a part of them with as many outputs as the accumulator."""
    outputs, shape = _native.describe(state)[1], arrays["x"].shape
    reduced = shape[len(shape) - len(call.axes) :]
    placement: Placement | None
    if 0 in shape:  # Even no elements tell the accumulator their type.
        placement = call.placement and (call.placement[0], (0,) * (len(outputs) + 1))
        _add_tile(state, _copied(call, arrays, outputs, (math.prod(reduced),), placement))
        return
    most = max(PER_OUTPUT, TILE // math.prod(outputs))
    # A placed tile keeps its axes, since each has its own stride of indices.
    for tile in _tiles(reduced, most, max(1, MAX_RANK - len(outputs)) if call.placement else -1):
        extents, placement = [each.stop - each.start for each in tile], None
        group = tuple(n for n in (extents if call.placement else [math.prod(extents)]) if n > 1)
        if call.placement:
            origin, strides = call.placement[0], [call.placement[1][d] for d in call.axes]
            origin += sum(each.start * stride for each, stride in zip(tile, strides, strict=True))
            long = [stride for stride, n in zip(strides, extents, strict=True) if n > 1]
            placement = origin, [0] * len(outputs) + long
        _add_tile(state, _copied(call, _part(arrays, (..., *tile)), outputs, group, placement))


def _sides(call: Call) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The extents of its results before and after that of the groups."""
    first = call.axes[0]
    kept = tuple(n for d, n in enumerate(call.x.shape) if d not in call.axes)
    return kept[:first], kept[first:]


def _by_key(
    call: Call, arrays: _Arrays, keys: NDArray[Any], outputs: Sequence[int], place: Placement | None
) -> Call:
    """A readable call on copies of the arrays, which are a part of the call's with those keys. Its
    outputs have that shape, in which each side of the groups may have become one axis."""
    before, after = map(len, _sides(call))
    along = before if len(outputs) == before + 1 + after else 1
    shape, views = (*outputs[:along], keys.size, *outputs[along + 1 :]), {}
    for name, view in (("x", call.x), ("y", call.y), ("where", call.mask)):
        if view:
            array = np.moveaxis(arrays[name], range(before, before + after), range(-after, 0))
            copy = array.astype(view.type.storage, "C").reshape(shape)
            views[name] = _native.view_array(copy, view.type.code)
    placement = place and (place[0], [*place[1]] * len(shape))
    others = {"by": keys.ravel(), "groups": call.groups}
    return call.with_arrays(views.pop("x"), along, views | others, placement)


def _is_placed_evenly(call: Call) -> bool:
    """Whether its indices rise by one step from key to key, as the library needs."""
    if not call.placement:
        return True
    steps = [(call.x.shape[d], call.placement[1][d]) for d in call.axes if call.x.shape[d] != 1]
    return all(outer == n * inner for (_, outer), (n, inner) in itertools.pairwise(steps))


def _add_keys(state: object, call: Call) -> None:
    outputs, arrays = _native.describe(state)[1], _arrays(call)
    reduced = [call.x.shape[d] for d in call.axes]
    keys = _keys.of(call).reshape(reduced)
    if 0 in call.x.shape:  # Even no elements tell the accumulator their type.
        _add_tile(
            state, _by_key(call, arrays, keys, outputs, call.placement and (call.placement[0], [0]))
        )
        return
    most = max(TILE, math.prod(outputs)) * call.groups // math.prod(outputs)
    # A placed tile is a run along one axis: the longest, so that there are few.
    order = list(range(len(reduced)))
    if call.placement:
        order.sort(key=reduced.__getitem__)
    for turned in _tiles([reduced[d] for d in order], most, 1 if call.placement else -1):
        tile, place = tuple(turned[order.index(d)] for d in range(len(order))), None
        if call.placement:
            origin, strides = call.placement[0], [call.placement[1][d] for d in call.axes]
            origin += sum(each.start * stride for each, stride in zip(tile, strides, strict=True))
            place = origin, [strides[order[-1]]]
        _add_tile(state, _by_key(call, _part(arrays, (..., *tile)), keys[tile], outputs, place))


def _add_in_place(state: object, calls: list[Call]) -> bool:
    is_uneven = calls[0].keys and not _is_placed_evenly(calls[0]) and not _is_on_gpu(calls[0])
    return not is_uneven and _native.add(state, calls)


def _is_on_gpu(call: Call) -> bool:
    return any(view and view.device for view in (call.x, call.y, call.mask, call.keys))


def add(state: object, calls: list[Call]) -> None:
    """Adds all the calls to an accumulator on the host, or if one fails, none."""
    if not calls or _add_in_place(state, calls):
        return
    operations, shape, _, _ = _native.describe(state)
    added = _native.create(operations, shape)
    for call in calls:
        if _add_in_place(added, [call]):
            continue
        if _is_on_gpu(call):
            raise ValueError(f"an accumulator takes at most {MAX_RANK} dimensions from a GPU")
        if call.keys:
            _add_keys(added, call)
        elif call.offsets:
            _add_segments(added, call)
        else:
            _add_axes(added, call, _arrays(call))
    _native.merge(state, added)


# ---- Reducing ------------------------------------------------------------------------------------


def _reduce_tile(tile: Call, initial: object, request: Request) -> tuple[Array, ...]:
    more = None if initial is None else tile.of_initial(initial)
    results = _native.reduce([tile, more] if more else [tile], request.statistics)
    assert results
    return results


def _shape_of_state(call: Call) -> tuple[int, ...]:
    """For an accumulator of its outputs, with few enough axes to take tiles."""
    if not call.keys:
        shape = call.output_shape
        return shape if len(shape) < MAX_RANK else (math.prod(shape),)
    before, after = _sides(call)
    shape = (*before, call.groups, *after)
    return shape if len(shape) < MAX_RANK else (math.prod(before), call.groups, math.prod(after))


def _runs_of_results(calls: list[Call], request: Request) -> Iterator[tuple[Array, ...]]:
    """For each statistic, the results of a run of groups; the runs are in row-major order."""
    call, operations = calls[0], _results.kept(request.operations)
    initial = calls[-1].initial
    if call.keys or len(calls) > (1 if initial is None else 2):
        state = _native.create(operations, _shape_of_state(call))
        add(state, calls)
        yield _native.results(state, request.statistics, call.ddof, call.threads)
        return
    if call.offsets:
        for _, part, ends in _runs_of_segments(call, TILE):
            run = _copied(call, part, (), part["x"].shape, None, ends)
            yield _reduce_tile(run, initial, request)
        return
    arrays, size = _arrays(call), call.group_size
    kept = arrays["x"].shape[: len(call.x.shape) - len(call.axes)]
    for tile in _tiles(kept, TILE // max(1, min(size, LONG_GROUP))):
        part = _part(arrays, (*tile, ...))
        count = math.prod(each.stop - each.start for each in tile)
        outputs = (count,) if kept else ()
        if count * size <= TILE:
            yield _reduce_tile(_copied(call, part, outputs, (size,)), initial, request)
        else:
            state = _native.create(operations, outputs)
            _add_axes(state, call, part)
            if initial is not None:
                add(state, [prepare(np.full(outputs, initial), (), {}, call.skip_nan)])
            yield _native.results(state, request.statistics, call.ddof, call.threads)


def reduce_in_tiles(calls: list[Call], request: Request) -> tuple[Array, ...]:
    """As `_native.reduce`, for calls that the library can't read in place."""
    shape, first = calls[0].shape, 0
    results = [np.empty(math.prod(shape), each.storage) for each in request.types]
    for run in _runs_of_results(calls, request):
        for values, more in zip(results, run, strict=True):
            values[first : first + more.size] = more.ravel()
        first += run[0].size
    return tuple(values.reshape(shape)[()] for values in results)
