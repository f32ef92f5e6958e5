"""Reductions of numbers that the library has no type for: decimals, and integers of any size.

A Decimal holds every integer and float exactly, so all are gathered as Decimals that never round.
Arrow's decimals are first reduced by the library, as integers.
"""

import decimal
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _call, _keys, _native, _results
from ._columns import UNROUNDED, Chunk, Part
from ._native import Call
from ._types import (
    DECIMAL,
    F64,
    I64,
    OPERATIONS,
    PYTHON_INTEGER,
    Array,
    DType,
    ElementType,
    Initial,
    Operation,
)

_ZERO, _NAN = Decimal(0), Decimal("NaN")
# Beyond it, the digits of an exact sum would take seconds to make and to round.
_LARGEST_EXPONENT = 100_000

# A sum of products, as its factors: 0 is x, and 1 is y. So (0, 0) is the sum of the squares of x.
_Moment: TypeAlias = tuple[int, ...]


def _moment_of(row: Operation) -> _Moment:
    return (0,) * row.powers[0] + (1,) * row.powers[1]


class _Needs:
    """What some operations read: moments, and the least or the greatest element."""

    def __init__(self, rows: Sequence[Operation]) -> None:
        self.moments: set[_Moment] = set()
        self.extremes: set[bool] = set()  # whether each is the greatest
        for row in rows:
            if row.name in _results.EXTREMES:
                self.extremes.add(row.is_greatest)
            elif row.formula != "count":
                self.moments.add(_moment_of(row))
            if row.formula == "central moment":
                self.moments.update((factor,) for factor in _moment_of(row))


@dataclass
class _Aggregate:
    """What the results of one group come from."""

    count: int = 0
    moments: dict[_Moment, Decimal] = field(default_factory=dict)
    # The candidates, with their indices.
    extremes: list[tuple[Decimal, int]] = field(default_factory=list)

    def merge(self, other: "_Aggregate") -> None:
        self.count += other.count
        for moment, value in other.moments.items():
            self.moments[moment] = self.moments.get(moment, _ZERO) + value
        self.extremes += other.extremes

    def extreme(self, is_greatest: bool) -> tuple[Decimal, int]:
        """The first NaN, or else the first least or greatest element, with -0 below 0."""
        ordered = sorted(self.extremes, key=operator.itemgetter(1))
        pick = max if is_greatest else min
        nans = [each for each in ordered if each[0].is_nan()]
        if nans:
            return _NAN, nans[0][1]
        return pick(ordered, key=lambda each: (each[0], not each[0].is_signed()))


def _decimals(chunk: Chunk) -> NDArray[Any]:
    numbers = chunk.numbers()
    items = list(map(Decimal, numbers.ravel().tolist()))
    if max(map(abs, map(Decimal.adjusted, items)), default=0) > _LARGEST_EXPONENT:
        raise ValueError(f"a number has a decimal exponent beyond ±{_LARGEST_EXPONENT}")
    return np.fromiter(items, object, len(items)).reshape(numbers.shape)


def _aggregate_decimals(
    needs: _Needs, x: Sequence[Decimal], y: Sequence[Decimal], indices: Sequence[int]
) -> _Aggregate:
    aggregate = _Aggregate(len(x))
    for moment in needs.moments:
        terms, *others = ((x, y)[factor] for factor in moment)
        for other in others:
            terms = list(map(operator.mul, terms, other))
        aggregate.moments[moment] = sum(terms, _ZERO)
    if needs.extremes:
        aggregate.extremes = list(zip(x, indices, strict=True))
    return aggregate


def _groups(call: Call, arrays: Sequence[NDArray[Any]]) -> Iterator[Sequence[NDArray[Any]]]:
    """For each result, a vector of its elements from each array, and then their indices."""
    if call.offsets:
        for start, end in itertools.pairwise(_call.offsets_of(call).tolist()):
            yield [*(array[start:end] for array in arrays), np.arange(end - start)]
        return
    last, positions = range(-len(call.axes), 0), np.arange(call.group_size)
    kept = [n for d, n in enumerate(call.x.shape) if d not in call.axes]
    first = call.axes[0] if call.keys else 0
    shape = (math.prod(kept[:first]), math.prod(kept[first:]), call.group_size)
    arrays = [array.reshape(call.x.shape) for array in arrays]
    cubes = [np.moveaxis(array, call.axes, last).reshape(shape) for array in arrays]
    members = [positions]
    if call.keys:
        keys = _keys.of(call).astype(np.intp)
        ends = np.cumsum(np.bincount(keys, minlength=call.groups))
        members = np.split(np.argsort(keys, kind="stable"), ends)[:-1]
    for outer, own, inner in itertools.product(range(shape[0]), members, range(shape[1])):
        yield [*(cube[outer, inner, own] for cube in cubes), own]


def _aggregate_numbers(needs: _Needs, part: Part, call: Call) -> list[_Aggregate]:
    x = _decimals(part.x)
    y = _decimals(part.y) if part.y else x
    used = np.broadcast_to(True if part.where is None else np.asarray(part.where), x.shape)
    if call.skip_nan:
        is_nan = np.vectorize(Decimal.is_nan, [bool])
        used = used & ~is_nan(x) if y is x else used & ~is_nan(x) & ~is_nan(y)
    return [
        _aggregate_decimals(needs, xs[kept].tolist(), ys[kept].tolist(), indices[kept].tolist())
        for xs, ys, kept, indices in _groups(call, [x, y, np.asarray(used)])
    ]


def _limbs(chunk: Chunk) -> list[NDArray[Any]]:
    """Views of integers' 64-bit words, the least significant first. Only the last has a sign."""
    values = chunk.values
    if values.dtype.type is not np.void:
        return [values]
    words = values[..., None].view(np.uint64)
    return [*np.moveaxis(words[..., :-1], -1, 0), words[..., -1].view(np.int64)]


def _aggregate_integers(needs: _Needs, part: Part, call: Call) -> list[_Aggregate]:
    """For all the axes of an array of integers of any width, with or without a scale."""
    keys = _keys.of(call).reshape(call.x.shape) if call.keys else None
    options = {"threads": call.threads or None, "by": keys, "groups": call.keys and call.groups}

    def reduced(operation: str, x: Array, y: Array = None, where: Array = part.where) -> Array:
        """A vector of Python's integers, with one for each group."""
        calls = [_call.prepare(x, None, {**options, "y": y, "where": where}, False)]
        request = _results.request((operation,), (PYTHON_INTEGER,), True)
        (bits,) = _native.reduce(calls, request.statistics) or _call.reduce_in_tiles(calls, request)
        return _results.finish(np.reshape(bits, -1), PYTHON_INTEGER)

    def indices_of(operation: str) -> Array:
        where = part.where
        for limb in reversed(_limbs(part.x)[1:]):
            best = reduced(operation, limb, where=where).astype(limb.dtype)
            is_best = limb == best[0 if keys is None else keys]
            where = is_best if where is None else is_best & where
        return reduced(f"arg{operation}", _limbs(part.x)[0], where=where)

    groups = [_Aggregate(count) for count in reduced("count", _limbs(part.x)[0])]
    for moment in needs.moments:
        factors = [(part.x, part.y or part.x)[factor] for factor in moment]
        units: Array = 0
        for term in itertools.product(*(enumerate(_limbs(chunk)) for chunk in factors)):
            places, limbs = zip(*term, strict=True)
            units += reduced("sum" if len(limbs) == 1 else "dot", *limbs) << 64 * sum(places)
        scale = sum(chunk.scale or 0 for chunk in factors)
        for aggregate, total in zip(groups, units, strict=True):
            aggregate.moments[moment] = Decimal(total).scaleb(-scale)
    used = [g for g, aggregate in enumerate(groups) if aggregate.count]
    for is_greatest in needs.extremes if used else ():
        indices = indices_of("max" if is_greatest else "min")[used].astype(np.intp)
        elements = _decimals(part.x.part(np.unravel_index(indices, call.x.shape)))
        for g, element, index in zip(used, elements, indices.tolist(), strict=True):
            groups[g].extremes.append((element, index))
    return groups


def _holds_integers(chunk: Chunk) -> bool:
    values = chunk.values
    return isinstance(values, np.ndarray) and (
        values.dtype.kind in "biu" or values.dtype.type is np.void
    )


def _aggregate_part(needs: _Needs, part: Part, call: Call) -> list[_Aggregate]:
    has_all_axes = len(call.axes) == len(call.x.shape) and not call.offsets
    are_integers = all(map(_holds_integers, filter(None, (part.x, part.y))))
    if has_all_axes and are_integers and part.x.values.ndim:
        return _aggregate_integers(needs, part, call)
    return _aggregate_numbers(needs, part, call)


def _aggregates(needs: _Needs, parts: Sequence[Part], calls: Sequence[Call]) -> list[_Aggregate]:
    if not calls[0].is_whole:
        return _aggregate_part(needs, parts[0], calls[0])
    aggregate, positions = _Aggregate(), 0
    for part, call in zip(parts, calls, strict=True):
        (more,) = _aggregate_part(needs, part, call)
        origin, (stride,) = part.placement or (positions, (1,))
        more.extremes = [(value, origin + i * stride) for value, i in more.extremes]
        aggregate.merge(more)
        positions += call.group_size
    return [aggregate]


def _float_bits(value: Fraction, is_root: bool, result: ElementType) -> int:
    """A positive value or its square root, rounded to nearest with ties to even."""
    fraction_bits = result.precision - 1
    bias = (1 << result.exponent_bits - 1) - 1
    power = 2 if is_root else 1
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= value < Fraction(2) ** exponent
    exponent = max(exponent // power, 1 - bias)
    # In halves of the last place, the lowest bit and any remainder decide the rounding.
    scaled = value / Fraction(2) ** (power * (exponent - fraction_bits - 1))
    halves = math.isqrt(math.floor(scaled)) if is_root else math.floor(scaled)
    significand = halves >> 1
    significand += halves & 1 and (halves**power != scaled or significand & 1)
    # The hidden bit adds 1 to the exponent's field, as does a carry out of the significand.
    bits = ((exponent + bias - 1) << fraction_bits) + significand
    return min(bits, (2 * bias + 1) << fraction_bits)


def _rounded(value: Decimal, divisor: int, is_root: bool, result: ElementType) -> int:
    """The bits of value / divisor or of its root, which is NaN unless the divisor is positive."""
    fraction_bits, sign = result.precision - 1, 1 << 8 * result.storage.itemsize - 1
    infinity = sign - (1 << fraction_bits)
    if value.is_nan() or divisor <= 0 or (is_root and value < 0):
        return infinity | 1 << fraction_bits - 1
    if value.is_infinite():
        magnitude = infinity
    else:
        magnitude = _float_bits(abs(Fraction(value)) / divisor, is_root, result) if value else 0
    return magnitude | sign * value.is_signed()


def _quotient(row: Operation, aggregate: _Aggregate, ddof: int) -> tuple[Decimal, int]:
    """The result as a numerator and a divisor, before any square root."""
    count, moments = aggregate.count, aggregate.moments
    match row.formula:
        case "count":
            return Decimal(count), 1
        case "moment":
            return moments[_moment_of(row)], 1
        case "mean":
            return moments[_moment_of(row)], count
        case "central moment":
            first, second = moment = _moment_of(row)
            spread = count * moments[moment] - moments[(first,)] * moments[(second,)]
            return spread, count * (count - ddof)
        case "extreme":
            return (aggregate.extreme(row.is_greatest)[0], 1) if count else (_ZERO, 0)
        case "index":
            return (
                (Decimal(aggregate.extreme(row.is_greatest)[1]), 1) if count else (Decimal(-1), 0)
            )
    raise NotImplementedError(f"the {row.name} of decimals and of Python's big integers")


def _number_type(parts: Sequence[Part]) -> type:
    """The class of an exact sum: float if any element is one, else Decimal if any is, else int.

    A NaN among Decimals counts as one of them, since that is how pandas marks a gap there.
    """
    types: set[type] = set()
    arrays = []
    for values, _, scale in filter(None, (chunk for part in parts for chunk in part[:2])):
        array = np.asarray(values)
        if array.dtype == object:
            types.update(map(type, array.flat))
            arrays.append(array)
        elif scale is not None:
            types.add(Decimal)
        elif not _holds_integers(Chunk(array)):
            return float
    if Decimal not in types:
        return float if float in types else int
    floats = (each for array in arrays for each in array.flat if type(each) is float)
    return Decimal if float not in types or all(map(math.isnan, floats)) else float


def choose(operations: Sequence[str], parts: Sequence[Part], dtype: DType) -> list[ElementType]:
    """The results' types. Sums and extremes are by default Python's integers or Decimals."""
    numbers = _number_type(parts)
    is_free = dtype is None or _results.asked_for(dtype) is PYTHON_INTEGER
    own = DECIMAL if numbers is Decimal else PYTHON_INTEGER
    return [
        own
        if is_free and numbers is not float and OPERATIONS[operation].result in ("sum", "element")
        else _results.choose(operation, I64 if numbers is int else F64, dtype)
        for operation in operations
    ]


def _values(
    operation: str, groups: Sequence[_Aggregate], result: ElementType, ddof: int
) -> NDArray[Any]:
    row = OPERATIONS[operation]
    quotients = [_quotient(row, aggregate, ddof) for aggregate in groups]
    if result.is_floating:
        bits = [_rounded(value, divisor, row.is_root, result) for value, divisor in quotients]
        stored = np.array(bits, f"u{result.storage.itemsize}").view(result.storage)
        return np.asarray(_results.finish(stored, result))
    if result is DECIMAL:
        return np.array([_NAN if value.is_nan() else value for value, _ in quotients], object)
    storage = np.dtype(object) if result is PYTHON_INTEGER else result.storage
    try:
        return np.array([int(value) for value, _ in quotients], storage)
    except OverflowError:
        raise OverflowError(f"overflow: the {operation} does not fit in {result.name}") from None


def _add_initial(
    needs: _Needs,
    groups: Sequence[_Aggregate],
    initial: Initial,
    call: Call,
    shape: tuple[int, ...],
) -> None:
    is_array = _keys.is_array(initial)
    values = _decimals(Chunk(np.asarray(initial) if is_array else np.array(initial, object)))
    skips_nan = call.skip_nan and (bool(needs.extremes) or not is_array)
    for aggregate, value in zip(groups, _keys.broadcast(values, shape).flat, strict=True):
        if not (skips_nan and value.is_nan()):
            aggregate.merge(_aggregate_decimals(needs, [value], [], [-1]))


def reduce(
    operations: Sequence[str],
    types: Sequence[ElementType],
    parts: Sequence[Part],
    calls: list[Call],
    shape: tuple[int, ...],
    initial: Initial,
    where: Array,
) -> tuple[Array, ...]:
    """`calls` are those of the parts, and give the groups and the settings."""
    call, rows = calls[0], [OPERATIONS[operation] for operation in operations]
    needs = _Needs(rows)
    if call.map:  # The elements of a map are floats, so only `initial` brings one here.
        raise TypeError(f"with a map, initial is a float or an integer of 64 bits, not {initial!r}")
    if (parts[0].y is not None) != any(row.operands == 2 for row in rows):
        raise ValueError("a second array is needed by dot, and otherwise is only for a map")
    with decimal.localcontext(UNROUNDED):
        groups = _aggregates(needs, [part.unmasked() for part in parts], calls)
        if initial is not None:
            _add_initial(needs, groups, initial, call, shape)
        empty = np.array([not aggregate.count for aggregate in groups], bool).reshape(shape)
        if len(operations) == 1 and operations[0] in _results.EXTREMES and empty.any():
            if not _results.gives_nan(operations[0], types[0], calls, where):
                if call.keys:
                    raise _keys.no_elements(operations[0])
                raise _native.EmptyError(f"there is no {operations[0]} of no elements")
            if call.keys and initial is None:
                _keys.check_none_unused(call, operations[0])
            _results.warn_of_nans()
        found = [
            _values(operation, groups, result, call.ddof).reshape(shape)
            for operation, result in zip(operations, types, strict=True)
        ]
    return tuple(_results.marked(*each, empty)[()] for each in zip(operations, found, strict=True))
