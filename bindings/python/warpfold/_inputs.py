"""Reads a caller's objects without rounding a number, filling a null or dropping a mask.

Each becomes a plain array, which the library reads as it is; or else one of NumPy's masked arrays,
a Column or a Frame.
"""

import functools
import itertools
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrow, _call, _columns, _frameworks, _keys, _labels, _native
from ._columns import FLOAT_INTEGERS, Chunk, Column, Frame, Part
from ._frameworks import is_plain
from ._results import FLOATS
from ._types import BOOL, F64, NUMPY_TYPES, TYPES, Array, Axis, is_a, type_of, widened

_INTEGERS = (int, np.integer, np.bool_)
_SCALARS = (int, float, complex, Decimal, np.generic, str, bytes)
_MASKED = type(np.ma.masked)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_MOST_DIMENSIONS = 64  # NumPy's limit
# Up to this many elements, copying a frame costs less than visiting its columns.
_SMALL_FRAME = 1 << 16
# By name, the floating types that NumPy has only from ml_dtypes, with their wider types.
_SHORT_FLOATS = {
    each.name: widened(each).storage.type for each in TYPES.values() if not each.is_numpy
}


def are_plain(x: Array, options: dict[str, Any]) -> bool:
    if options:
        for name in ("y", "where", "segments", "by"):
            operand = options.get(name)
            if operand is not None and not is_plain(operand):
                return False
    return is_plain(x)


def _is_null(kind: type) -> bool:
    return kind is type(None) or kind is _MASKED or is_a(kind, "pandas.api.typing", "NAType")


def _exact_array(items: Sequence[Any], types: set[type]) -> NDArray[Any]:
    """A vector of numbers: of NumPy's type for them if that rounds none, and else of objects."""
    for kind in types:
        if not issubclass(kind, (*_INTEGERS, *FLOATS, Decimal)) or issubclass(kind, np.timedelta64):
            if issubclass(kind, np.generic) and (wide := _SHORT_FLOATS.get(np.dtype(kind).name)):
                items = [wide(item) if type(item) is kind else item for item in items]
                return _exact_array(items, types - {kind} | {wide})
            raise TypeError(
                f"the elements must be bools, integers, floats or Decimals, not {kind.__name__}"
            )
    whole = {kind for kind in types if issubclass(kind, _INTEGERS)}
    if not whole and all(issubclass(kind, FLOATS) for kind in types):
        return np.array(items)
    if whole == types:
        array = np.array(items)
        if array.dtype.kind in "bi" or (array.dtype.kind == "u" and int not in types):
            return array
        integers = list(map(int, items))
        fits = min(integers) >= -(2**63) and max(integers) < 2**63
        return np.array(integers, np.int64 if fits else object)
    if not any(issubclass(kind, Decimal) for kind in types) and all(
        abs(int(item)) <= FLOAT_INTEGERS for item in items if type(item) in whole
    ):
        return np.array(items)
    if not types <= {int, float, Decimal}:
        plain = {kind: _python_type(kind) for kind in types}
        items = [plain[type(item)](item) for item in items]
    return np.fromiter(items, object, len(items))


def _python_type(kind: type) -> Callable[[Any], object]:
    return int if issubclass(kind, _INTEGERS) else float if issubclass(kind, FLOATS) else Decimal


def _of_scalars(items: Sequence[Any], types: set[type]) -> Chunk:
    """A vector of numbers and nulls, which have these types."""
    nulls = set(filter(_is_null, types))
    if not nulls:
        return Chunk(_exact_array(items, types))
    valid = np.array([type(item) not in nulls for item in items])
    present = _exact_array(list(itertools.compress(items, valid)), types - nulls)
    # Nulls alone are bools, which change no type that they are mixed with.
    values = np.zeros(len(items), present.dtype if present.size else bool)
    values[valid] = present
    return Chunk(values, valid)


def _finished(chunk: Chunk, shape: tuple[int, ...], is_masked: bool) -> Array:
    """With its first axis in that shape, and as a masked array if it came from some."""
    chunk = chunk.transform(lambda array: array.reshape(shape + array.shape[1:]))
    if is_masked and chunk.is_native and chunk.valid is not None:
        return np.ma.masked_array(chunk.values, ~chunk.valid)
    return _columns.of_chunks([chunk])


def _read_rows(items: Sequence[Any], shape: tuple[int, ...]) -> Array:
    items = list(map(_computed, items))
    rows = [_read_number(x) if _is_null(type(x)) else read(x) for x in items]
    model: list[_labels.Dimension] = []
    for i, (item, row) in enumerate(zip(items, rows, strict=True)):
        own = _labels.dimensions(item, row)
        if own and model:
            rows[i] = _labels.matched(row, own, model, f"row {i}")
        model = model or own
    is_masked = any(isinstance(x, np.ma.MaskedArray) for x in (*items, *rows))
    return _finished(_columns.stacked(list(map(_columns.joined, rows))), shape, is_masked)


def _read_sequence(x: Array) -> Array:
    items = x if type(x) in (list, tuple) else list(x)
    if packed := _native.view_list(items):
        return np.asarray(packed)
    shape: tuple[int, ...] = (len(items),)
    types = set(map(type, items))
    while types and types <= {list, tuple}:
        lengths = set(map(len, items))
        if len(lengths) > 1:
            raise ValueError(f"the rows have different lengths, {min(lengths)} to {max(lengths)}")
        if len(shape) == _MOST_DIMENSIONS:
            raise ValueError(f"the lists are nested more than {_MOST_DIMENSIONS} deep")
        shape, items = (*shape, *lengths), list(itertools.chain.from_iterable(items))
        types = set(map(type, items))
    if all(issubclass(kind, _SCALARS) or _is_null(kind) for kind in types):
        return _finished(_of_scalars(items, types), shape, _MASKED in types)
    if types == {np.ndarray} and len({item.dtype for item in items}) == 1:
        rows = np.array(items)
        return read(rows.reshape(shape + rows.shape[1:]))
    return _read_rows(items, shape)


def _read_numpy(x: NDArray[Any]) -> Array:
    if _frameworks.holds_numbers(x):
        return x
    if x.dtype != object:
        raise TypeError(f"the type {x.dtype} is not supported: reduce one field of records")
    items = x.ravel().tolist()  # A masked array gives None for what it hides.
    chunk = _of_scalars(items, set(map(type, items)))
    if chunk.values.dtype.kind in "iu":  # As in NumPy, their sum is then a Python integer.
        chunk = chunk._replace(values=chunk.values.astype(object))
    return _finished(chunk, x.shape, isinstance(x, np.ma.MaskedArray))


def _read_pandas_array(x: Array) -> Array:
    """A Series, an Index or an extension array. A Series' own export makes nulls of NaNs."""
    dtype, pandas = x.dtype, sys.modules["pandas"]
    if isinstance(dtype, np.dtype):
        return read(np.asarray(x.values))
    array: Array = getattr(x, "array", x)
    if isinstance(dtype, pandas.CategoricalDtype):
        entries = _columns.joined(read(array.categories))
        return _columns.of_chunks([_arrow.looked_up(entries, array.codes, array.codes >= 0)])
    is_nullable = dtype.na_value is pandas.NA and dtype.kind in "biuf"
    if isinstance(dtype, pandas.ArrowDtype) or (is_nullable and sys.modules.get("pyarrow")):
        return _arrow.read(array.__arrow_array__())
    if is_nullable:
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0))
        return _columns.of_chunks([Chunk(values, ~array.isna())])
    values = np.asarray(array)
    return read(values if values.dtype.kind == dtype.kind else np.asarray(array, object))


def _is_one_block(frame: Array) -> bool:
    """Whether a frame of one of NumPy's types gives its matrix without a copy."""
    return np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:, 0].to_numpy())


def _read_pandas_frame(frame: Array) -> Array:
    types = set(frame.dtypes.values)
    if not types:
        return np.empty(frame.shape)
    is_uniform = len(types) == 1 and types.pop() in NUMPY_TYPES
    if is_uniform and (frame.size <= _SMALL_FRAME or _is_one_block(frame)):
        return frame.to_numpy()
    columns = []
    for name, series in frame.items():
        try:
            columns.append(read(series))
            if isinstance(columns[-1], np.ndarray):
                type_of(columns[-1].dtype)
        except TypeError as error:
            raise TypeError(f"in the column {name!r}, {error}") from None
    return Frame(frame.columns, columns)


def _read_xarray(x: Array) -> Array:
    return read(x.data)


def _read_tensors(x: Array) -> Array:
    """pyarrow's tensors of one shape, along a first axis. Their DLPack export drops nulls."""
    shape = x.type.shape
    axes = [0, *(d + 1 for d in x.type.permutation or range(len(shape)))]
    rows = _columns.joined(_arrow.read(x.storage))
    tensors = rows.transform(lambda array: array.reshape(len(x), *shape).transpose(axes))
    return _columns.of_chunks([tensors])


def _read_other(x: Array) -> Array:
    """What NumPy reads as one array. A netCDF variable gives a masked one."""
    array = np.asanyarray(x)
    if array.dtype == object and not array.ndim and array[()] is x:
        raise TypeError(f"expected an array or a list of numbers, not a {type(x).__name__}")
    return read(array)


def _read_number(x: Array) -> Array:
    return _finished(_of_scalars([x], {type(x)}), (), is_masked=False)


def _read_buffer_or_sequence(x: Array) -> Array:
    try:
        memoryview(x).release()
    except TypeError:
        return _read_sequence(x)
    return _read_other(x)


@functools.cache
def _reader(kind: type) -> Callable[[Array], Array]:
    if issubclass(kind, Column | Frame):
        return lambda x: x
    if is_a(kind, "dask.array", "Array"):
        return lambda x: read(x.compute())
    if issubclass(kind, np.ndarray):
        return _read_numpy
    if issubclass(kind, list | tuple):
        return _read_sequence
    if issubclass(kind, int | Decimal):
        return _read_number
    if is_a(kind, "pandas", "DataFrame"):
        return _read_pandas_frame
    if is_a(kind, "pandas", "Series") or is_a(kind, "pandas", "Index"):
        return _read_pandas_array
    if is_a(kind, "pandas.arrays", "NumpyExtensionArray"):
        return _read_other
    if is_a(kind, "pandas.api.extensions", "ExtensionArray"):
        return _read_pandas_array
    if is_a(kind, "xarray", "DataArray") or is_a(kind, "xarray", "Variable"):
        return _read_xarray
    if is_a(kind, "pyarrow", "FixedShapeTensorArray"):
        return _read_tensors
    # Pillow's images export Arrow too, but flattened and with padding between the pixels.
    if _frameworks.exports_arrow(kind) and not hasattr(kind, "__array_interface__"):
        return _arrow.read
    is_array = any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS)
    is_sequence = hasattr(kind, "__len__") and hasattr(kind, "__getitem__")
    if is_sequence and not is_array and not issubclass(kind, str | Mapping):
        return _read_buffer_or_sequence
    return _read_other


def _computed(x: Array) -> Array:
    """Dask's frames and series as pandas', with their types and labels."""
    is_lazy = any(is_a(type(x), "dask.dataframe", name) for name in ("Series", "DataFrame"))
    return x.compute() if is_lazy else x


def read(x: Array) -> Array:
    kind: type = type(x)
    _frameworks.check_readable(x)
    return x if is_plain(x) else _reader(kind)(x)


def read_alone(x: Array) -> Array:
    """As `read`, for data whose labels don't matter and of which no products or other types are
    wanted. A small frame is then a matrix, if its sums and extremes come out the same."""
    is_pandas = is_a(type(x), "pandas", "DataFrame")
    frame: Array = x if is_pandas else read(_computed(x))
    if (
        not (is_pandas or isinstance(frame, Frame))
        or not 0 < math.prod(frame.shape) <= _SMALL_FRAME
    ):
        return read(frame)
    types: Array = (
        frame.dtypes.values if is_pandas else [getattr(c, "dtype", None) for c in frame.columns]
    )
    kinds = [NUMPY_TYPES.get(dtype) for dtype in types]
    is_uniform = len(set(kinds)) == 1
    if None in kinds or not (is_uniform or (F64 in kinds and BOOL not in kinds)):
        return read(frame)
    matrix: Array = frame.to_numpy() if is_pandas else np.array(frame.columns).T
    if is_uniform:
        return matrix
    integers = matrix[:, [dtype.kind != "f" for dtype in types]]
    return matrix if abs(integers).max(initial=0) * len(matrix) < FLOAT_INTEGERS else read(frame)


def without_labels(items: Sequence[Any], axis: Axis) -> Sequence[Any]:
    """A list with its pandas and xarray items read, if reducing it pairs none of their elements."""
    kinds = set(map(type, items))
    chosen = {kind for kind in kinds if _reader(kind) is _read_pandas_array}
    if axis is None:
        chosen |= {kind for kind in kinds if _reader(kind) in (_read_pandas_frame, _read_xarray)}
    elif not (isinstance(axis, int) and axis in (1, -1)):
        return items
    return [_unlabelled(x) if type(x) in chosen else x for x in items] if chosen else items


def _unlabelled(x: Array) -> Array:
    values = read(x)
    return _columns.of_chunks([_columns.joined(values)]) if isinstance(values, Frame) else values


def _read_where(where: Array) -> Array:
    values = read(where)
    if isinstance(values, np.ndarray) and isinstance(where, list | tuple | int):
        return values.astype(bool)
    return values


def _read_integers(given: Array, what: str) -> Array:
    """A plain array, of numbers that must all be there. Its type is left for the call to check."""
    values = read(given)
    if is_plain(values):
        return values
    chunk = _columns.unmasked(_columns.joined(values))
    if chunk.valid is not None and not chunk.valid.all():
        word = "masked" if isinstance(values, np.ma.MaskedArray) else "null"
        raise ValueError(
            f"{what} can't be {word}, but the one at position {np.argmin(chunk.valid)} is"
        )
    if chunk.is_native:
        return chunk.values
    numbers = chunk.numbers()
    if not all(type(each) is int and abs(each) < 2**63 for each in numbers.flat):
        raise TypeError(f"{what} are integers that fit 64 bits")
    return numbers.astype(np.int64)


def read_keys(by: Array) -> Array:
    try:
        return _read_integers(by, "keys")
    except TypeError as error:
        raise TypeError(
            f"by is an array of integers, and {_keys.HOW_TO_NUMBER} ({error})"
        ) from None


_READERS: dict[str, Callable[[Array], Array]] = {"y": read, "where": _read_where, "by": read_keys}


def read_initial(initial: Array) -> Array:
    """An array of initial values as a plain one, or else as NumPy's array of Python's numbers."""
    initial = _computed(initial)
    values = read(initial)
    for _, labels in _labels.dimensions(initial, values):
        if labels is not None and list(labels) != list(range(len(labels))):
            raise ValueError(
                "initial has labels, and the results have none: pass a NumPy array, in the order "
                "of the keys"
            )
    if is_plain(values):
        return values
    chunk = _columns.unmasked(_columns.joined(values))
    if chunk.valid is not None and not chunk.valid.all():
        raise ValueError("initial values can't be null or masked")
    return chunk.values if chunk.is_native else chunk.numbers()


def read_operands(
    x: Array, options: dict[str, Any], axis: Axis = None, is_lazy: bool = False
) -> tuple[Array, dict[str, Any]]:
    """Reads x and the arrays among its keywords, and puts their labels in x's order. Dask's arrays
    are computed, unless it is lazy."""
    x = _computed(x)
    data, found = x if is_lazy and is_dask(x) else read(x), dict(options)
    if not found:
        return data, found
    if found.get("where") is True:
        del found["where"]
    if found.get("segments") is not None:
        found["segments"] = _read_integers(found["segments"], "the offsets of segments")
    names = [name for name in ("y", "where", "by") if found.get(name) is not None]
    names = [name for name in names if not (is_lazy and is_dask(found[name]))]
    model = _labels.dimensions(x, data) if names else []
    is_labelled = bool(model)
    for name in names:
        given = _computed(found[name])
        values = found[name] = _READERS[name](given)
        own = _labels.dimensions(given, values)
        kind: type = type(given)
        if name == "by" and axis is not None:
            along = [model[d] for d in _call.axes_of(axis, len(model))] if model else []
            if own and len(own) == len(along):
                found[name] = _labels.matched(values, own, along, name)
        elif own and model:
            found[name] = _labels.matched(values, own, model, name)
        elif not own and _reader(kind) is _arrow.read:
            _labels.check_one_axis(data, values, name)
        if not is_labelled and found[name] is not values:
            raise ValueError(
                f"{' and '.join(names)} order their labels differently, and x has none: "
                "align them first"
            )
        model = model or own
    return data, found


def read_list(arrays: Sequence[Array], options: dict[str, Any]) -> list[Part]:
    """For whole arrays, with lists of as many for `y` and `where`."""
    parts = []
    for x, own in zip(arrays, _call.operands_of_each(len(arrays), options), strict=True):
        values, keywords = read_operands(x, {**options, "y": None, "where": None, **own})
        parts += _columns.in_order(values, None, keywords)
    return parts


# ---- Dask ----------------------------------------------------------------------------------------


def is_dask(x: Array) -> bool:
    return is_a(type(x), "dask.array", "Array")


def has_dask(x: Array, options: dict[str, Any]) -> bool:
    """Whether an operand is a Dask array, which makes the result lazy."""
    return is_dask(x) or (
        bool(options) and any(is_dask(options.get(name)) for name in ("y", "where", "by"))
    )


def for_dask(x: Array, options: dict[str, Any], axis: Axis) -> tuple[Array, dict[str, Any]]:
    """As `read_operands`, but Dask's arrays stay lazy, and nulls become masked elements."""
    x, options = read_operands(x, options, axis, is_lazy=True)

    def masked(operand: Array) -> Array:
        if is_dask(operand) and operand.dtype == object:
            raise TypeError("Python's objects don't reduce lazily: compute the Dask array")
        if not isinstance(operand, Column | Frame):
            return operand
        chunk = _columns.joined(operand)
        chunk = chunk if options.get("map") is None else _columns.for_map(chunk)
        if not chunk.is_native:
            raise TypeError(
                "decimals and Python's big integers don't reduce lazily: compute the Dask array"
            )
        return chunk.values if chunk.valid is None else np.ma.array(chunk.values, mask=~chunk.valid)

    return masked(x), {name: masked(value) for name, value in options.items()}
