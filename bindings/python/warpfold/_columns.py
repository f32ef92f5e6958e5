"""Data that one NumPy array can't hold as it is: with nulls, in chunks, or in several types.

A Column is chunks end to end, and a Frame is columns side by side. To be reduced, either is cut
into parts, each of which is the arrays of one call.
"""

import decimal
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._call import Placement, axes_of, prepare
from ._frameworks import holds_numbers, numpy_mask
from ._native import Call
from ._types import Array, Axis, common_type, type_of, widened

Mask: TypeAlias = NDArray[np.bool_] | None

# Sums and products in it are exact, and NaNs and infinities follow IEEE 754.
UNROUNDED = decimal.Context(
    decimal.MAX_PREC, decimal.ROUND_HALF_EVEN, decimal.MIN_EMIN, decimal.MAX_EMAX, 1, 0, [], []
)
# A float64 holds every integer up to this magnitude.
FLOAT_INTEGERS = 2**53


class Chunk(NamedTuple):
    """Elements of one type.

    Objects are Python's integers, floats and Decimals. Raw bytes are Arrow's wide integers, in
    little-endian two's complement.
    """

    values: Array
    valid: Mask = None  # of the values' shape, and false for a null
    scale: int | None = None  # for Arrow's decimals: the values count units of 10**-scale

    @property
    def is_native(self) -> bool:
        """Whether the library has a type for its values."""
        if not isinstance(self.values, np.ndarray):
            return True
        return self.scale is None and holds_numbers(self.values)

    def transform(self, change: Callable[[Array], Array]) -> "Chunk":
        valid = None if self.valid is None else change(self.valid)
        return Chunk(change(self.values), valid, self.scale)

    def part(self, index: object) -> "Chunk":
        return self.transform(lambda array: array[index])

    def numbers(self) -> NDArray[Any]:
        """The values as Python's numbers."""
        values = np.asarray(self.values)
        if values.dtype.type is np.void:
            items = [int.from_bytes(v, "little", signed=True) for v in values.ravel().tolist()]
            values = np.array(items, object).reshape(values.shape)
        elif values.dtype != object and not (element := type_of(values.dtype)).is_numpy:
            values = values.astype(widened(element).storage)
        if self.scale is None:
            return values.astype(object, copy=False)
        scaled = [Decimal(v).scaleb(-self.scale, UNROUNDED) for v in values.ravel().tolist()]
        return np.array(scaled, object).reshape(values.shape)


@dataclass(slots=True)
class Column:
    """One or more chunks of one type, which follow each other along their first axis."""

    chunks: list[Chunk]

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.chunks[0].values.shape
        return shape and (sum(len(chunk.values) for chunk in self.chunks), *shape[1:])


@dataclass(slots=True)
class Frame:
    """One or more vectors of one length, each a Column or a NumPy array, as a matrix's columns."""

    names: Sequence[object]
    columns: list[Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.columns[0].shape[0], len(self.columns)

    @property
    def is_native(self) -> bool:
        """Whether the library has a type for each of its columns."""
        return all(not isinstance(x, Column) or x.chunks[0].is_native for x in self.columns)


def of_chunks(chunks: list[Chunk]) -> Array:
    """A Column, or just the array if that says it all."""
    first = chunks[0]
    if len(chunks) == 1 and first.valid is None and first.is_native:
        return first.values
    return Column(chunks)


def both(first: Array, second: Array) -> Array:
    """What two masks keep, where None keeps all."""
    return second if first is None else first if second is None else first & second


def _validity(chunks: Sequence[Chunk], join: Callable[[list[Array]], Array]) -> Mask:
    if all(chunk.valid is None for chunk in chunks):
        return None
    valid: Mask = join(
        [np.ones(np.shape(c.values), bool) if c.valid is None else c.valid for c in chunks]
    )
    return valid


def joined(x: Array) -> Chunk:
    """An array, a Column or a Frame as a single chunk, which is a copy if it had several."""
    if isinstance(x, Frame):
        return stacked([joined(column) for column in x.columns]).transform(np.transpose)
    if not isinstance(x, Column):
        return Chunk(x)
    if len(x.chunks) == 1:
        return x.chunks[0]
    values = np.concatenate([chunk.values for chunk in x.chunks])
    return Chunk(values, _validity(x.chunks, np.concatenate), x.chunks[0].scale)


def unmasked(chunk: Chunk) -> Chunk:
    """With a masked array's hidden elements as nulls."""
    if not isinstance(chunk.values, np.ma.MaskedArray):
        return chunk
    valid = np.asarray(~np.ma.getmaskarray(chunk.values))
    return Chunk(np.asarray(chunk.values), both(chunk.valid, valid))


def _are_within(chunks: Sequence[Chunk], limit: int) -> bool:
    """Whether no 64-bit integer among them has a greater magnitude."""
    for values, valid, _ in chunks:
        if values.dtype.kind in "iu" and values.dtype.itemsize == 8:
            ends = (
                end(values, initial=0, where=True if valid is None else valid)
                for end in (np.min, np.max)
            )
            if any(abs(int(end)) > limit for end in ends):
                return False
    return True


def _holding_type(chunks: Sequence[Chunk]) -> np.dtype[Any]:
    """NumPy's type for the mixture, unless that would round an integer or make it floating."""
    if not all(chunk.is_native for chunk in chunks):
        return np.dtype(object)
    types = {type_of(dtype) for dtype in {chunk.values.dtype for chunk in chunks}}
    if len(types) == 1:
        return np.dtype(types.pop().name)
    common = common_type(types)
    if not common.is_floating:
        return common.storage
    if any(each.is_floating for each in types):
        return common.storage if _are_within(chunks, FLOAT_INTEGERS) else np.dtype(object)
    return np.dtype(np.int64 if _are_within(chunks, 2**63 - 1) else object)


def stacked(chunks: Sequence[Chunk]) -> Chunk:
    """Chunks of one shape along a new first axis, in a type that holds all their values."""
    chunks = [unmasked(chunk) for chunk in chunks]
    chunks = [Chunk(np.asarray(values), valid, scale) for values, valid, scale in chunks]
    shapes = {chunk.values.shape for chunk in chunks}
    if len(shapes) > 1:
        raise ValueError(f"the rows have different shapes: {', '.join(map(str, sorted(shapes)))}")
    dtype = _holding_type(chunks)
    values = np.empty((len(chunks), *shapes.pop()), dtype)
    for i, chunk in enumerate(chunks):
        values[i, ...] = chunk.numbers() if dtype.hasobject else chunk.values
    return Chunk(values, _validity(chunks, np.stack))


# ---- Parts ---------------------------------------------------------------------------------------


class Part(NamedTuple):
    """The arrays of one call."""

    x: Chunk
    y: Chunk | None
    where: Array  # which leaves out the nulls, so that x and y have none
    placement: Placement | None = None

    @property
    def is_native(self) -> bool:
        return self.x.is_native and (not self.y or self.y.is_native)

    def unmasked(self) -> "Part":
        """With the elements that masked arrays hide left out by `where`."""
        x, y = unmasked(self.x), self.y and unmasked(self.y)
        where = both(both(x.valid, y and y.valid), self.where)
        return Part(x._replace(valid=None), y and y._replace(valid=None), where, self.placement)

    def call(
        self,
        axis: Axis,
        options: dict[str, Any],
        skip_nan: bool,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Call:
        """Zeros stand in for values that aren't native, so that all else is still checked."""
        x, y = (each and _values_or_zeros(each) for each in (self.x, self.y))
        options = {**options, "y": y, "where": self.where}
        return prepare(x, axis, options, skip_nan, ddof, keepdims, self.placement)


def _values_or_zeros(chunk: Chunk) -> Array:
    return chunk.values if chunk.is_native else np.broadcast_to(np.int8(0), chunk.values.shape)


def for_map(chunk: Chunk) -> Chunk:
    """A map sees the nearest float64."""
    if chunk.is_native:
        return chunk
    nearest = [float(UNROUNDED.create_decimal(v)) for v in chunk.numbers().flat]
    return Chunk(np.reshape(nearest, chunk.values.shape), chunk.valid)


def _mask(where: Chunk) -> Array:
    if not where.is_native:
        raise TypeError("where is an array of bools, not of decimals or other objects")
    if isinstance(where.values, np.ndarray) and where.values.dtype != bool:
        raise TypeError(f"where is an array of bools, not of {where.values.dtype}")
    values, valid, _ = unmasked(where)
    return both(numpy_mask(values), valid)


def _part(x: Chunk, y: Chunk | None, where: Chunk | None, is_mapped: bool) -> Part:
    if is_mapped:
        x, y = for_map(x), y and for_map(y)
    mask = x.valid
    for name, more in (("y", y and y.valid), ("where", where and _mask(where))):
        if mask is not None and more is not None:
            _check_broadcast(name, tuple(more.shape), mask.shape, x.values.shape)
        mask = both(mask, more)
    return Part(x._replace(valid=None), y and y._replace(valid=None), mask)


def _check_broadcast(name: str, *shapes: tuple[int, ...]) -> None:
    """The first shape is the named operand's, and the last is the data's."""
    try:
        fits = np.broadcast_shapes(*shapes) == shapes[-1]
    except ValueError:
        fits = False
    if not fits:
        raise ValueError(f"{name} has the shape {shapes[0]}: it can't broadcast to {shapes[-1]}")


def _cut(operand: Array, ends: Sequence[int]) -> Iterator[Chunk | None]:
    """Its stretches up to each end in turn, none of which crosses from one chunk to the next."""
    if operand is None:
        yield from [None] * len(ends)
        return
    chunks = iter(_chunks(operand))
    chunk, origin, start = next(chunks), 0, 0
    for end in ends:
        while end > origin + len(chunk.values):
            origin, chunk = origin + len(chunk.values), next(chunks)
        is_all = end - start == len(chunk.values)
        yield chunk if is_all else chunk.part(slice(start - origin, end - origin))
        start = end


def _chunks(operand: Array) -> list[Chunk]:
    return operand.chunks if isinstance(operand, Column) else [Chunk(operand)]


def _in_chunks(operands: Sequence[Array], is_mapped: bool) -> list[Part]:
    """For x, y and where; the parts follow each other in row-major order."""
    given = [each for each in operands if each is not None]
    can_cut = all(
        isinstance(each, Column | np.ndarray) and each.shape == given[0].shape for each in given
    )
    if not can_cut or all(len(_chunks(each)) == 1 for each in given):
        return [_one_part(operands, is_mapped)]
    lengths = ([len(chunk.values) for chunk in _chunks(each)] for each in given)
    ends = sorted({end for each in lengths for end in itertools.accumulate(each)})
    stretches = zip(*(_cut(each, ends) for each in operands), strict=True)
    return [_part(x, y, where, is_mapped) for x, y, where in stretches if x]


def _one_part(operands: Sequence[Array], is_mapped: bool) -> Part:
    y, where = (None if each is None else joined(each) for each in operands[1:])
    return _part(joined(operands[0]), y, where, is_mapped)


def _columns_of(name: str, operand: Array, shape: tuple[int, ...]) -> list[Array]:
    """An operand of a frame, as a vector for each of its columns."""
    if operand is None:
        return [None] * shape[1]
    _check_broadcast(name, tuple(operand.shape), shape)
    if isinstance(operand, Frame) and operand.shape[0] == shape[0]:
        return operand.columns * (shape[1] // len(operand.columns))
    chunk = unmasked(joined(operand))
    matrix = chunk.transform(lambda array: np.broadcast_to(array, shape))
    return [of_chunks([matrix.part((..., j))]) for j in range(shape[1])]


def by_column(frame: Frame, options: dict[str, Any]) -> list[tuple[Array, dict[str, Any]]]:
    """Each column, with its own y and where."""
    shape, y = frame.shape, options.get("y")
    if y is not None and options.get("map") is None and tuple(y.shape) != shape:
        raise ValueError(f"the shapes {shape} and {tuple(y.shape)} differ")
    ys, masks = (_columns_of(name, options.get(name), shape) for name in ("y", "where"))
    return [
        (column, {**options, "y": second, "where": mask})
        for column, second, mask in zip(frame.columns, ys, masks, strict=True)
    ]


def _operands(x: Array, options: dict[str, Any]) -> tuple[list[Array], bool]:
    return [x, options.get("y"), options.get("where")], options.get("map") is not None


def single(x: Array, options: dict[str, Any]) -> Part:
    return _one_part(*_operands(x, options))


def in_order(x: Array, axis: Axis, options: dict[str, Any]) -> list[Part]:
    """One part; or if all is reduced to a single result, several in row-major order."""
    return (
        _in_chunks(*_operands(x, options)) if is_whole(x, axis, options) else [single(x, options)]
    )


def is_whole(x: Array, axis: Axis, options: dict[str, Any]) -> bool:
    rank = len(x.shape) if hasattr(x, "shape") else -1
    is_grouped = options.get("segments") is not None or options.get("by") is not None
    return not is_grouped and rank >= 0 and len(axes_of(axis, rank)) == rank


def placed(x: Array, axis: Axis, options: dict[str, Any]) -> list[Part]:
    """As `in_order`, but the columns of a whole frame stay apart, each with its placement."""
    if not isinstance(x, Frame) or not is_whole(x, axis, options):
        return in_order(x, axis, options)
    width, parts = len(x.columns), []
    if width > 1 and options.get("map") is not None:  # One type of arithmetic serves them all.
        return [single(x, options)]
    for origin, (column, keywords) in enumerate(by_column(x, options)):
        for part in in_order(column, None, keywords):
            parts.append(part._replace(placement=(origin, (width,))))
            origin += width * len(part.x.values)
    return parts


def by_type(frame: Frame, options: dict[str, Any]) -> list[Part]:
    """For each of a frame's types, all of it with the columns of other types left out."""
    columns, parts = [unmasked(joined(each)) for each in frame.columns], []
    for dtype in dict.fromkeys(column.values.dtype for column in columns):
        values, valid = np.zeros(frame.shape, dtype, "F"), np.zeros(frame.shape, bool, "F")
        for j, column in enumerate(columns):
            if column.values.dtype == dtype:
                values[:, j] = column.values
                valid[:, j] = True if column.valid is None else column.valid
        parts.append(single(Column([Chunk(values, valid)]), options))
    return parts


def have_a_type(parts: Sequence[Part]) -> bool:
    """Whether the library can read them all, and NumPy's type for their mixture suits them."""
    if not all(part.is_native for part in parts):
        return False
    arrays = [part.x.values for part in parts if part.placement]
    types = {type_of(dtype) for dtype in {array.dtype for array in arrays}}
    # NumPy makes floats of int64 and uint64 together.
    are_integers = len(types) > 1 and not any(each.is_floating for each in types)
    return not (are_integers and common_type(types).is_floating)
