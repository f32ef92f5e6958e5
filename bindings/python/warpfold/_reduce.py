"""The way of every public reduction: from its arguments to checked calls, and then to results.

Plain arrays become a call at once, and native/function.c usually finishes that by itself. Anything
else is read into plain arrays first, and may become several calls. Either way the same calls go to
the library, and `_run` gives their results the form that NumPy or the arrays' framework would.
"""

import contextlib
import functools
import importlib
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from numpy.ma import MaskedArray
from numpy.typing import NDArray

from . import _call, _columns, _decimals, _frameworks, _gpu, _inputs, _keys, _native, _results
from ._call import reduce_in_tiles
from ._columns import Chunk, Frame, Part
from ._native import Call
from ._results import Request
from ._types import (
    DECIMAL,
    F64,
    I64,
    OPERATIONS,
    PYTHON_INTEGER,
    Array,
    Axis,
    DType,
    ElementType,
    Initial,
    Keywords,
    Stats,
    common_type,
    type_of,
)

_MASKED = frozenset({MaskedArray, type(np.ma.masked)})
_GREATEST = _results.request(("max",), (F64,), False)
# The operations behind each public function's name, and whether it leaves out NaNs.
FUNCTIONS = {
    prefix + name: (Stats._fields if name == "stats" else (name,), bool(prefix))
    for prefix in ("", "nan")
    for name in (*OPERATIONS, "stats")
}


@functools.lru_cache(1024)
def request_for(name: str, types: tuple[int, ...], dtype: DType) -> Request:
    """What the function of that name gives for a call's `types`."""
    operations, data = FUNCTIONS[name][0], _results.data_type(*types)
    results = tuple(_results.choose(each, data, dtype) for each in operations)
    return _results.request(operations, results, len(operations) > 1)


def _is_array(initial: Initial, options: Keywords) -> bool:
    return initial is not None and options.get("by") is not None and _keys.is_array(initial)


def with_initial_type(types: tuple[int, ...], own: ElementType) -> tuple[int, ...]:
    """An array of initial values counts among a call's `types`, as an operand does, unless NumPy
    would then make floats of integers."""
    is_floating = own.is_floating or _results.data_type(*types).is_floating
    more = (*types, own.code)
    return more if is_floating or not _results.data_type(*more).is_floating else types


def _with_initial(types: tuple[int, ...], initial: Initial, options: Keywords) -> tuple[int, ...]:
    is_array = _is_array(initial, options)
    return with_initial_type(types, _keys.type_of(initial)) if is_array else types


def _complete(
    call: Call | None,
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
    """Goes on with what `reduce` can't finish. There is no call unless the operands are plain."""
    if y is not None:
        options = {**options, "y": y}
    if initial is not None:
        initial = _frameworks.as_number(initial)
    if _is_array(initial, options) and not (
        _inputs.is_dask(initial) and _inputs.has_dask(x, options)
    ):
        given, initial = initial, _inputs.read_initial(initial)
        if not hasattr(given, "shape"):  # Only now can it say how many groups there are.
            return reduce(name, x, axis, dtype, out, keepdims, options, ddof, initial, None)
        call = call if _frameworks.is_plain(initial) else None
    if call is None:
        return _read_and_reduce(name, x, axis, dtype, out, keepdims, options, ddof, initial)
    if out is not None:
        dtype = _type_for(out, call.shape, dtype)
    request, results = request_for(name, _with_initial(call.types, initial, options), dtype), None
    if initial is None and not call.location and request.is_numpy and not request.has_extremes:
        results = _native.reduce([call], request.statistics)  # `_run` would change nothing.
    results = results or _run([call], request, x, options, initial, out)
    if out is not None:
        return _assign(out, results[0])
    return results if len(results) > 1 else results[0]


reduce = _native.run_function
_native.set_function_hooks(FUNCTIONS, request_for, _complete)

# ---- From calls to results -----------------------------------------------------------------------


def _run(
    calls: list[Call],
    request: Request,
    x: Array,
    options: dict[str, Any],
    initial: Initial,
    out: Array,
    work: "_Work | None" = None,
) -> tuple[Array, ...]:
    """The results of the calls together. They came from x and its options, by way of any `work`."""
    call, framework = calls[0], None
    location = call.location
    if location and not isinstance(out, ndarray) and PYTHON_INTEGER not in request.types:
        framework, like = location.framework, location.like
        if framework and framework.narrows:
            types = tuple(map(framework.narrow, request.types))
            request = _results.request(request.operations, types, request.fills_empty)
    operation = request.operations[0]
    if _is_array(initial, options):
        calls = [*calls, _keys.initial_call(call, initial, operation, request.types[0])]
    elif initial is not None:
        number = _results.initial(initial, operation, request.types[0])
        held = (
            _keys.as_result(number, request.types[0]) if call.keys and operation == "sum" else None
        )
        more = (
            call.of_initial(number)
            if held is None
            else _keys.initial_call(call, held, operation, request.types[0])
        )
        if not more:
            if framework:
                raise TypeError(
                    f"for this array, initial is a float or fits 64 bits, unlike {number!r}"
                )
            if not work:
                parts = [_columns.single(*_inputs.read_operands(x, options))]
                work = _Work(x, options, calls, call.shape, parts)
            return work.in_python(request.operations, request.types, number)
        # A sum from 0 is just the sum, except that a masked array's is then never masked.
        if number != 0 or request.has_extremes or call.is_masked:
            calls = [*calls, more]

    # As in numpy.ma, a result that covers no elements is then masked, so the counts are needed.
    is_masked = work is not None and call.is_masked and len(calls) == 1
    is_queued = framework is not None and _gpu.can_queue(calls)
    # Many groups of only NaNs would be slow as errors. They get NaNs, which no other group gives.
    is_filled = (
        request.has_extremes
        and not (call.is_whole or request.fills_empty or is_masked)
        and (call.is_checked or not is_queued)
        and _gives_nan(request, calls, options)
    )
    if is_filled:
        request = _results.request(request.operations, request.types, True)
    asked = _with_count(request, call) if is_masked else request
    try:
        if is_queued:
            results = _gpu.reduce(calls, request)
        else:
            results = _native.reduce(calls, asked.statistics) or reduce_in_tiles(calls, asked)
    except _native.EmptyError:
        is_hidden = call.is_masked and call.group_size
        if request.fills_empty or not (is_hidden or _gives_nan(request, calls, options)):
            if call.keys:
                raise _keys.no_elements(operation) from None
            raise
        filled = _results.request(request.operations, request.types, True)
        results = _run(calls, filled, x, options, None, out, work)
        _results.warn_of_nans()
        if not framework and OPERATIONS[operation].result == "index":
            return (np.ma.masked,)  # Only a whole array that is in several pieces gets here.
        return results
    if is_filled and _has_nan(results[0], None if is_queued else request.types[0]):
        if call.keys and len(calls) == 1:
            _keys.check_none_unused(call, operation)
        _results.warn_of_nans()
    if is_queued:
        return results

    if work and work.shape != call.shape:
        results = tuple(map(operator.methodcaller("reshape", work.shape), results))
    if framework:
        if len(results) == 1:
            return (framework.adopt(like, results[0], request.types[0]),)
        return tuple(map(functools.partial(framework.adopt, like), results, request.types))
    if is_masked:
        return _masked(results, asked)[: len(request.types)]
    if not request.is_numpy:
        return (_results.finish(np.asarray(results[0]), request.types[0])[()],)
    if len(results) > 1 and (call.may_be_empty or len(calls) > 1):
        return _results.marked_stats(results)
    return results


def extremes_or_nans(name: str, x: Array, axis: Axis, options: Keywords) -> Array:
    """The extremes of plain floating arrays, in their own type, and NaN for an empty group."""
    call = _call.prepare(x, axis, options, False)
    return _run([call], _results.request((name,), (call.x.type,), True), x, options, None, None)[0]


def _gives_nan(request: Request, calls: list[Call], options: dict[str, Any]) -> bool:
    return _results.gives_nan(request.operations[0], request.types[0], calls, options.get("where"))


def _has_nan(results: Array, stored: ElementType | None) -> bool:
    """Of a framework's array, or of NumPy's array that has a type's storage."""
    if stored and stored.is_numpy:
        return bool(np.count_nonzero(np.isnan(results)))
    if stored:
        results = _native.view_array(np.asarray(results), stored.code)
    call = _native.prepare(results, None, {}, False)
    assert call
    found = call.group_size and _native.reduce([call], _GREATEST.statistics)
    return bool(found and math.isnan(found[0]))


def _with_count(request: Request, call: Call) -> Request:
    operations, types = request.operations, request.types
    if "count" not in operations:
        operations, types = (*operations, "count"), (*types, I64)
    fills_empty = request.fills_empty or call.group_size > 0 or bool(call.keys)
    return _results.request(operations, types, fills_empty)


def _masked(results: Sequence[Array], request: Request) -> tuple[Array, ...]:
    """With every result but the count masked where that is 0."""
    pairs = zip(results, request.types, strict=True)
    arrays = [_results.finish(np.asarray(values), result) for values, result in pairs]
    empty = np.asarray(arrays[request.operations.index("count")] == 0)
    return tuple(
        (values if operation == "count" else np.ma.masked_array(values, empty.copy()))[()]
        for operation, values in zip(request.operations, arrays, strict=True)
    )


def _type_for(out: Array, shape: tuple[int, ...], dtype: DType) -> DType:
    """`dtype` if `out` holds it exactly, and otherwise out's own, so as to round only once."""
    if not isinstance(out, ndarray):
        framework = _frameworks.of(out)
        if not (framework and framework.can_assign):
            raise TypeError(
                f"out is an array of NumPy, PyTorch or CuPy, not a {type(out).__name__}"
            )
    if out.shape != shape:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but the result has {shape}")
    if dtype is None:
        return out.dtype
    asked, own = type_of(dtype), type_of(out.dtype)
    fits = asked.is_floating == own.is_floating and common_type([asked, own]) is own
    return dtype if fits else out.dtype


def _assign(out: Array, result: Array) -> Array:
    if not isinstance(out, ndarray):
        framework = _frameworks.of(out)
        assert framework
        framework.assign(out, result)
    elif type(result) in _MASKED and np.ma.is_masked(result) and not isinstance(out, MaskedArray):
        raise ValueError("some results are masked, so out must be a masked array")
    else:
        out[...] = result
    return out


# ---- Data that is not one plain array ------------------------------------------------------------


def _has_objects(initial: Initial, options: Keywords) -> bool:
    """Whether it is an array of numbers that the library has no type for."""
    return _is_array(initial, options) and not _frameworks.is_plain(initial)


class _Work(NamedTuple):
    """Data that has been read, with its calls."""

    x: Array
    options: dict[str, Any]
    calls: list[Call]
    shape: tuple[int, ...]  # of the results
    parts: Sequence[Part]  # that the calls came from; none for a list of plain arrays
    has_type: bool = True  # whether the library can reduce it

    def is_for_library(self, initial: Initial) -> bool:
        return self.has_type and not _has_objects(initial, self.options)

    def types(self, name: str, dtype: DType, initial: Initial) -> Sequence[ElementType]:
        if not self.is_for_library(initial):
            more = (
                [Part(Chunk(np.asarray(initial)), None, None)]
                if _is_array(initial, self.options)
                else []
            )
            return _decimals.choose(FUNCTIONS[name][0], [*self.parts, *more], dtype)
        each = {call.types for call in self.calls}
        codes = {code for _, *operands in each for code in operands}
        types = _with_initial((each.pop()[0], *sorted(codes)), initial, self.options)
        return request_for(name, types, dtype).types

    def run(
        self,
        operations: tuple[str, ...],
        types: Sequence[ElementType],
        initial: Initial,
        out: Array = None,
    ) -> tuple[Array, ...]:
        if self.is_for_library(initial):
            request = _results.request(operations, tuple(types), len(operations) > 1)
            return _run(self.calls, request, self.x, self.options, initial, out, self)
        if initial is not None and not _is_array(initial, self.options):
            initial = _results.initial(initial, operations[0], types[0])
        return self.in_python(operations, types, initial)

    def in_python(
        self,
        operations: Sequence[str],
        types: Sequence[ElementType],
        initial: Initial,
    ) -> tuple[Array, ...]:
        where = self.options.get("where")
        return _decimals.reduce(
            operations, types, self.parts, self.calls, self.shape, initial, where
        )


def _read_and_reduce(
    name: str,
    x: Array,
    axis: Axis,
    dtype: DType,
    out: Array,
    keepdims: bool,
    options: dict[str, Any],
    ddof: float,
    initial: Initial,
) -> Array:
    operations, skip_nan = FUNCTIONS[name]
    by = options.get("by")
    if isinstance(x, list | tuple) and options.get("y") is options.get("where") is by is None:
        x = _inputs.without_labels(x, axis)
    is_by_column = False
    if operations == ("norm2",) and axis is by is None and _is_list_of_arrays(x):
        works = [_of_list(x, options, skip_nan)]
    elif _inputs.has_dask(x, options):
        x, options = _inputs.for_dask(x, options, axis)
        rest: dict[str, Any] = {"ddof": ddof} if ddof else {}
        rest |= {} if initial is None else {"initial": initial}
        lazy = importlib.import_module("._dask", __package__)
        return lazy.reduce(
            name, x, axis=axis, dtype=dtype, out=out, keepdims=keepdims, **rest, **options
        )
    else:
        row = OPERATIONS[operations[0]]
        is_sum_of_products = row.result == "sum" and sum(row.powers) > 1
        if not options and not is_sum_of_products and dtype is out is initial is None:
            x = _inputs.read_alone(x)
        else:
            x, options = _inputs.read_operands(x, options, axis)
        if _has_objects(initial, options):
            if _frameworks.of(x):
                raise TypeError("for this array, initial values are floats or fit 64 bits")
        elif _inputs.are_plain(x, options):
            return reduce(name, x, axis, dtype, out, keepdims, options, ddof, initial, None)
        is_by_column = _is_by_column(x, axis, options)
        if is_by_column:
            columns = _columns.by_column(x, options)
            works = [_in_parts(each, 0, own, skip_nan, ddof, False) for each, own in columns]
        else:
            works = [_in_parts(x, axis, options, skip_nan, ddof, keepdims)]

    shape = works[0].shape
    if is_by_column:
        shape = (*(shape or [1] * bool(keepdims)), len(works))
    if out is not None:
        dtype = _type_for(out, shape, dtype)
    if is_by_column:
        initials = [initial] * len(works)
        if _is_array(initial, options):
            initials = list(_keys.broadcast(initial, shape).T)
        results = tuple(each.reshape(shape) for each in _run_columns(name, works, dtype, initials))
    else:
        results = works[0].run(operations, works[0].types(name, dtype, initial), initial, out)
    if out is not None:
        return _assign(out, results[0])
    return results if len(results) > 1 else results[0]


def _is_list_of_arrays(x: Array) -> bool:
    return isinstance(x, list | tuple) and any(hasattr(type(each), "__dlpack__") for each in x)


def _of_list(arrays: Sequence[Array], options: dict[str, Any], skip_nan: bool) -> _Work:
    if _call.is_plain_list(arrays, options):
        return _Work(arrays, options, _call.prepare_list(arrays, options, skip_nan), (), ())
    parts = _inputs.read_list(arrays, options)
    calls = [part.call(None, options, skip_nan) for part in parts]
    return _Work(arrays, options, calls, (), parts, _columns.have_a_type(parts))


def _in_parts(
    x: Array, axis: Axis, options: dict[str, Any], skip_nan: bool, ddof: float, keepdims: bool
) -> _Work:
    parts = _columns.placed(x, axis, options)
    if _columns.is_whole(x, axis, options):
        calls = [part.call(None, options, skip_nan, ddof) for part in parts]
        shape = (1,) * len(x.shape) if keepdims else ()
    else:
        calls = [parts[0].call(axis, options, skip_nan, ddof, keepdims)]
        shape = calls[0].shape
    return _Work(x, options, calls, shape, parts, _columns.have_a_type(parts))


# ---- A result for each of a frame's columns ------------------------------------------------------


def _is_by_column(x: Array, axis: Axis, options: dict[str, Any]) -> bool:
    is_frame = isinstance(x, Frame) and options.get("segments") is None
    return is_frame and _call.axes_of(axis, 2) == (0,)


def _run_columns(
    name: str, columns: Sequence[_Work], dtype: DType, initials: Sequence[Initial]
) -> list[NDArray[Any]]:
    """For each operation, the columns' results side by side."""
    operations = FUNCTIONS[name][0]
    own = [
        each.types(name, dtype, initial) for each, initial in zip(columns, initials, strict=True)
    ]
    shared = [_shared_type(set(types)) for types in zip(*own, strict=True)]
    found = []
    for column, types, initial in zip(columns, own, initials, strict=True):
        has_fraction = isinstance(initial, _results.FLOATS) and not float(initial).is_integer()
        # A floating result is rounded straight to the shared type, and an integer is never rounded.
        wider = [
            common if common and common.is_floating and (each.is_floating or has_fraction) else each
            for each, common in zip(types, shared, strict=True)
        ]
        found.append(column.run(operations, wider, initial))
    types_of_each, values_of_each = zip(*own, strict=True), zip(*found, strict=True)
    return [
        _gathered(operation, values, None if DECIMAL in types else common)
        for operation, values, types, common in zip(
            operations, values_of_each, types_of_each, shared, strict=True
        )
    ]


def _shared_type(types: set[ElementType]) -> ElementType | None:
    """NumPy's type for a mixture of results, less Python's numbers, unless it makes floats of
    integers alone."""
    types -= {DECIMAL, PYTHON_INTEGER}
    if len(types) < 2:
        return next(iter(types), None)
    common = common_type(types)
    return common if any(each.is_floating for each in types) or not common.is_floating else None


def _exactly(array: NDArray[Any], common: ElementType) -> Array:
    """In that type, or None if that would change an integer."""
    if array.dtype.name == common.name:
        return array
    with contextlib.suppress(OverflowError), np.errstate(over="ignore"):
        typed = array.astype(common.name)
        if array.dtype.kind == "f" or typed.tolist() == array.tolist():
            return typed
    return None


def _gathered(operation: str, results: Sequence[Array], common: ElementType | None) -> NDArray[Any]:
    """Scalars, or vectors with one for each key, along a new last axis: in that type, or as
    Python's numbers if it doesn't hold them all."""
    empty = np.stack([np.ma.getmaskarray(each) for each in results], -1)
    arrays = [np.asarray(0 if each is np.ma.masked else np.ma.filled(each, 0)) for each in results]
    typed: list[Array] = [_exactly(array, common) for array in arrays] if common else [None]
    if any(each is None for each in typed):
        typed = [array.astype(object) for array in arrays]
    values: NDArray[Any] = np.stack(typed, -1)
    if not empty.any():
        return values
    if values.dtype.kind == "f":
        values[empty] = np.nan
        return values
    return np.ma.masked_array(_results.marked(operation, values, empty), empty)
