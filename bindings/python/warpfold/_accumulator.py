"""The exact state of a reduction whose data comes in pieces."""

import math
import operator
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from os import PathLike
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _call, _columns, _inputs, _native, _results, _tracking
from ._columns import UNROUNDED, Chunk, Frame, Part
from ._native import Call
from ._types import (
    F64,
    I64,
    OPERATIONS,
    PYTHON_INTEGER,
    Array,
    Axis,
    DType,
    ElementType,
    Options,
    Stats,
)

# The library's wf_number, with its kinds and limits.
_NUMBER = np.dtype(
    [("low", "u8"), ("high", "u8"), ("exponent", "i4"), ("kind", "u2"), ("negative", "u2")]
)
_MISSING, _INTEGER, _DECIMAL, _BINARY, _INFINITY, _NAN = range(6)
_MOST_DIGITS, _LARGEST_EXPONENT = 38, 450


class Placement(NamedTuple):
    """Where a piece lies in a larger array, for argmin and argmax.

    Its element (i, j, ...) has the index origin + i * strides[0] + j * strides[1] + ... There is a
    stride for each of the piece's axes; those of axes that aren't reduced are ignored.
    """

    origin: int
    strides: Sequence[int]


def _number(value: float | Decimal) -> tuple[int, int, int, int, bool]:
    exact = Decimal.from_float(value) if isinstance(value, float) else Decimal(value)
    if not exact.is_finite():
        return 0, 0, 0, _NAN if exact.is_nan() else _INFINITY, exact.is_signed()
    if isinstance(value, float):
        fraction, exponent = math.frexp(abs(value))
        return int(math.ldexp(fraction, 53)), 0, exponent - 53, _BINARY, exact.is_signed()
    shortest = exact.normalize(UNROUNDED)
    _, digits, power = shortest.as_tuple()
    exponent = int(power)
    if len(digits) > _MOST_DIGITS or abs(exponent) > _LARGEST_EXPONENT:
        raise ValueError(
            f"an accumulator's numbers have at most {_MOST_DIGITS} significant digits and an "
            f"exponent within ±{_LARGEST_EXPONENT}, unlike {exact:.6}: use warpfold.sum and so on"
        )
    high, low = divmod(abs(int(shortest.scaleb(-exponent, UNROUNDED))), 2**64)
    return low, high, exponent, _INTEGER if isinstance(value, int) else _DECIMAL, exact.is_signed()


def _of_arrow(values: NDArray[Any], scale: int | None) -> NDArray[Any]:
    """A vector of Arrow's decimals or integers of up to 128 bits."""
    if values.dtype.type is np.void:
        low, high = values.view(np.uint64).reshape(-1, 2).T
    else:
        low, high = values.astype(np.uint64), (values >> 8 * values.itemsize - 1).astype(np.uint64)
    packed = np.empty(len(values), _NUMBER)
    packed["negative"] = is_negative = high >> 63 == 1
    packed["low"] = np.where(is_negative, -low, low)
    packed["high"] = np.where(is_negative, ~high + (low == 0), high)
    packed["kind"], packed["exponent"] = (_INTEGER, 0) if scale is None else (_DECIMAL, -scale)
    return packed


def _packed(chunk: Chunk, used: NDArray[np.bool_]) -> NDArray[Any]:
    packed = np.zeros(used.shape, _NUMBER)
    kept = chunk._replace(values=np.asarray(chunk.values)[used])
    if not kept.is_native and kept.values.dtype != object and kept.values.itemsize <= 16:
        packed[used] = _of_arrow(kept.values, kept.scale)
    else:
        packed[used] = np.array(list(map(_number, kept.numbers().tolist())), _NUMBER)
    return packed


def _add_numbers(state: object, part: Part, call: Call) -> None:
    """The call is the part's, and the accumulator has no shape."""
    shape, placement = call.x.shape, call.placement
    used = np.broadcast_to(True if part.where is None else np.asarray(part.where), shape)
    arrays = [np.atleast_1d(_packed(chunk, used)) for chunk in (part.x, part.y) if chunk]
    if not placement:
        arrays = [array.ravel() for array in arrays]
    # The library places a vector at a time.
    for row in np.ndindex(arrays[0].shape[:-1]):
        place = None
        if placement:
            origin, strides = placement
            place = origin + sum(map(operator.mul, row, strides)), strides[-1] if strides else 0
        x, *y = (array[row] for array in arrays)
        _native.add_numbers(state, x, y[0] if y else None, len(x), call, place)


def _typed(x: Array) -> Array:
    """NumPy takes an empty list for floats, which would make the results of integers floating."""
    return np.empty(0, np.int64) if isinstance(x, list | tuple) and not x else x


def _parts_of(
    x: Array, axis: Axis, options: dict[str, Any], placement: Placement | None
) -> tuple[list[Part], Axis]:
    """With the axes to reduce each over."""
    if placement is None and _columns.is_whole(x, axis, options):
        return _columns.placed(x, axis, options), None
    parts = [_columns.single(x, options)]
    if isinstance(x, Frame) and x.is_native and not parts[0].x.is_native:
        parts = _columns.by_type(x, options)
        placement = placement or Placement(0, [int(d in _call.axes_of(axis, 2)) for d in range(2)])
    return [part._replace(placement=placement) for part in parts], axis


_alive: "weakref.WeakValueDictionary[int, Accumulator]" = weakref.WeakValueDictionary()


def _unlock_in_child() -> None:
    """The threads that held locks are gone, and the fork came where every state was whole."""
    for each in list(_alive.values()):
        each._lock = threading.RLock()


os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=_native.after_fork_in_parent,
    after_in_child=_unlock_in_child,
)


class Accumulator:
    """Takes arrays of any types on any devices, and rounds only when asked for a result.

    `operations` names what it keeps: "sum", ["mean", "max"], "stats" (all but "dot") or "dot".
    With a `shape` it has a state for each element of such an output. It lives on the host, can be
    pickled and copied, and may be shared by threads. A failed call leaves it as it was. Methods
    that change it do so in place, and return it:

    >>> float(Accumulator("mean").add([1, 2]).add([6.0]).result())
    3.0
    """

    def __init__(
        self, operations: str | Iterable[str] = "sum", shape: int | Iterable[int] = ()
    ) -> None:
        is_one = isinstance(operations, str) or not isinstance(operations, Iterable)
        names: list[Any] = [operations] if is_one else list(operations)
        if not names:
            raise ValueError('an accumulator keeps at least one operation, such as "sum"')
        extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
        if any(extent < 0 for extent in extents):
            raise ValueError("negative dimensions are not allowed")
        self._hold(_native.create(_results.kept(names), extents))

    def _hold(self, state: object) -> None:
        self._state = state
        # Reentrant, so that a signal handler can read it in the middle of a call.
        self._lock = threading.RLock()
        _alive[id(self)] = self
        self._kept, self._shape, _, self._word_count = _native.describe(state)

    @property
    def operations(self) -> tuple[str, ...]:
        """The operations whose results it can give. "count" is always one."""
        return tuple(name for name, row in OPERATIONS.items() if self._kept >> row.code & 1)

    def _chosen(self) -> list[str]:
        return [name for name in self.operations if name != "count"] or ["count"]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its results."""
        return self._shape

    @property
    def is_integer(self) -> bool:
        """Whether all that was added had an integer type and no map."""
        with self._lock:
            return _native.describe(self._state)[2]

    @_tracking.ignoring_gradients
    def add(
        self,
        x: Array,
        axis: Axis = None,
        *,
        skip_nan: bool = False,
        placement: Placement | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Adds an array, reduced over `axis`; the other axes must be the accumulator's shape.

        The keywords are those of `warpfold.sum`, and `y` is the second array of "dot". Indices go
        on from the earlier elements' unless there is a `placement`. An array on a GPU is reduced
        there, and the call waits, whatever `check` is.

        With `by`, the shape has the groups in place of the first axis that is reduced.
        """
        keywords: Any = options
        if options.get("by") is not None and options.get("groups") is None:
            keywords["groups"] = _native.groups_in(self._shape, axis) or 0
        call = _native.prepare(x, axis, keywords, skip_nan, 0, False, placement)
        if call is not None:
            self._check_shape(call)
            return self._add([call])
        x, keywords = _inputs.read_operands(
            _typed(x), {**keywords, "y": _typed(options.get("y"))}, axis
        )
        if _inputs.are_plain(x, keywords):
            return self.add(x, axis, skip_nan=skip_nan, placement=placement, **keywords)
        parts, axis = _parts_of(x, axis, keywords, placement)
        calls = [part.call(axis, keywords, skip_nan) for part in parts]
        self._check_shape(calls[0])
        return self._add_parts(parts, calls, is_placed=placement is not None)

    def _check_shape(self, call: Call) -> None:
        if call.keys and call.shape != self._shape:
            needed = [str(n) for n in call.shape]
            needed[call.axes[0]] = str(call.groups or "groups")
            raise ValueError(
                f"with these keys the results have the shape ({', '.join(needed)}), but the "
                f"accumulator has {self._shape}"
            )
        if call.shape != self._shape:
            raise ValueError(
                f"the results have the shape {call.shape}, but the accumulator has {self._shape}: "
                "its shape is that of the axes which `axis` leaves"
            )

    @_tracking.ignoring_gradients
    def add_all(
        self, arrays: Iterable[Array], *, skip_nan: bool = False, **options: Unpack[Options]
    ) -> Self:
        """Adds whole arrays of any shapes in order; on a GPU, up to 512 in one launch."""
        if self._shape:
            raise ValueError("an accumulator with a shape takes one array at a time")
        arrays, keywords = list(map(_typed, arrays)), dict(options)
        if _call.is_plain_list(arrays, keywords):
            return self._add(_call.prepare_list(arrays, keywords, skip_nan))
        parts = _inputs.read_list(arrays, keywords)
        calls = [part.call(None, keywords, skip_nan) for part in parts]
        return self._add_parts(parts, calls, is_placed=False)

    def _add_parts(self, parts: list[Part], calls: list[Call], is_placed: bool) -> Self:
        """Adds all the parts, whose calls those are, or if one fails, none."""
        if len(parts) == 1 and parts[0].is_native and (is_placed or not parts[0].placement):
            return self._add(calls)
        added = _native.create(self._kept, self._shape)
        for part, call in zip(parts, calls, strict=True):
            if part.is_native:
                _call.add(added, [call])
            elif self._shape:
                raise TypeError(
                    "an accumulator with a shape takes no decimals, and no Python integers that "
                    "lack a 64-bit type: use an accumulator for each column"
                )
            else:
                _add_numbers(added, part.unmasked(), call)
        with self._lock:
            (_native.merge if is_placed else _native.append)(self._state, added)
        return self

    def _add(self, calls: list[Call]) -> Self:
        with self._lock:
            _call.add(self._state, calls)
        return self

    @contextmanager
    def _with(self, other: "Accumulator") -> Iterator[object]:
        """Locks both, in the same order in every thread, and gives the other's state."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"expected an Accumulator, not {type(other).__name__}")
        if other is self:
            other = self.copy()
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            yield other._state

    def merge(self, other: "Accumulator") -> Self:
        """Adds all that `other` holds. Its indices go on from these, unless it had placements."""
        with self._with(other) as state:
            _native.merge(self._state, state)
        return self

    def append(self, other: "Accumulator") -> Self:
        """As `merge`, but the other's indices always go on from these."""
        with self._with(other) as state:
            _native.append(self._state, state)
        return self

    def subtract(self, other: "Accumulator") -> Self:
        """Takes out elements that were added before. It must keep no minimum or maximum."""
        with self._with(other) as state:
            _native.subtract(self._state, state)
        return self

    def reset(self) -> Self:
        """Empties it."""
        with self._lock:
            _native.reset(self._state)
        return self

    def result(self, operation: str | None = None, dtype: DType = None, *, ddof: int = 0) -> Array:
        """One operation's value so far, as a NumPy scalar or array.

        `operation` may be left out if only one is kept besides the count. The type is by default
        int64 where the result is an integer, and otherwise float64; `object` gives Python integers
        of any size, and `Decimal` every digit of a sum, a sum of products or an extreme. The
        minimum or maximum of no elements raises EmptyError, a ValueError.
        """
        if operation is None:
            names = self._chosen()
            if len(names) > 1:
                raise ValueError(f"name one of the operations {', '.join(self.operations)}")
            operation = names[0]
        with self._lock:
            return self._round(operation, dtype, ddof)

    def stats(self, *, ddof: int = 0) -> Stats:
        """All the results of an accumulator that keeps "stats", in their default types.

        Where the count is 0, the extremes and their indices are NaN or masked.
        """
        with self._lock:
            types = tuple(_results.choose(name, self._data_type()) for name in Stats._fields)
            request = _results.request(Stats._fields, types, True)
            results = _native.results(self._state, request.statistics, ddof)
        return Stats._make(_results.marked_stats(results))

    def _data_type(self) -> ElementType:
        return I64 if _native.describe(self._state)[2] else F64

    def _round(self, operation: str, dtype: DType, ddof: int, fills_empty: bool = False) -> Array:
        if dtype is Decimal:
            return self._decimals(operation, ddof)[()]
        result = _results.choose(operation, self._data_type(), dtype)
        # A lone integer may need over 256 bits.
        if result is PYTHON_INTEGER and not (self._shape or fills_empty):
            return int(self._decimals(operation, ddof).item())
        request = _results.request((operation,), (result,), fills_empty)
        (values,) = _native.results(self._state, request.statistics, ddof)
        return _results.finish(values, result)

    def _decimals(self, operation: str, ddof: int) -> NDArray[Any]:
        row, count = _results.row_of(operation), math.prod(self._shape)
        _native.check_ddof(ddof)
        if row.result == "floating":
            raise TypeError(f"the {operation} is rounded, and can't have the type Decimal")
        numbers = (Decimal(_native.spell(self._state, row.code, i)) for i in range(count))
        return np.fromiter(numbers, object, count).reshape(self._shape)

    def export_words(self) -> NDArray[np.int64]:
        """The state as a vector of integers. It must keep no minimum or maximum.

        Adding up the words of several accumulators, as an integer all-reduce does, and importing
        the sums merges them.
        """
        words = np.empty(self._word_count, np.int64)
        with self._lock:
            _native.export_words(self._state, words, words.size)
        return words

    def import_words(self, words: ArrayLike) -> Self:
        """Replaces the state with the one that these words, in host memory, stand for."""
        given = np.asarray(words)
        if given.dtype.kind != "i" or given.dtype.itemsize != 8:
            raise TypeError(f"words are int64, not {given.dtype}")
        given = np.require(given, np.int64, ["C", "A"])
        with self._lock:
            _native.import_words(self._state, given, given.size)
        return self

    def save(self) -> bytes:
        """The whole state, in the portable format that the C library and the command line read."""
        with self._lock:
            return _native.save(self._state)

    @classmethod
    def load(cls, saved: bytes | bytearray | memoryview) -> Self:
        """The accumulator that gave these bytes. Damaged ones raise ValueError."""
        if isinstance(saved, str | PathLike):
            raise TypeError("load takes the bytes that save gave, not the name of a file")
        loaded = cls.__new__(cls)
        loaded._hold(_native.load(memoryview(saved).tobytes()))
        return loaded

    def copy(self) -> Self:
        """An independent accumulator with the same state."""
        if not self._shape:
            return self.load(self.save())
        made = type(self).__new__(type(self))
        made._hold(_native.create(self._kept, self._shape))
        return made.merge(self)

    def _with_groups(self, axis: int, groups: int) -> Self:
        """Itself if it has that many along the axis, and otherwise a copy that has."""
        if self._shape[axis] == groups:
            return self
        made = type(self).__new__(type(self))
        with self._lock:
            made._hold(_native.with_groups(self._state, axis, groups))
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return self.load, (self.save(),)

    def __repr__(self) -> str:
        is_stats = self._kept == _results.kept(["stats"])
        names = ["stats"] if is_stats else self._chosen()
        shape = f", shape={self._shape}" if self._shape else ""
        return f"Accumulator({names[0] if len(names) == 1 else names!r}{shape})"
