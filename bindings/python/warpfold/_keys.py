"""What reductions by key need beyond native/keys.c: initial values, and checks made in Python."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _results
from ._native import Call
from ._types import BOOL, F64, PYTHON_INTEGER, Array, ElementType

HOW_TO_NUMBER = "numpy.unique(labels, return_inverse=True) numbers labels from 0"

# ---- Checks --------------------------------------------------------------------------------------


def check(keys: NDArray[Any], groups: int, position_of: Callable[[int], int] = int) -> None:
    """Raises the library's error for a key out of range, where it doesn't see them all at once."""
    if not keys.size or (int(keys.min()) >= 0 and int(keys.max()) < groups):
        return
    keys = keys.astype(np.uint8) if keys.dtype == bool else keys
    first = int(np.argmax((keys < 0) | (keys >= groups)))
    rule = f"keys run from 0 to {groups - 1}" if groups else "there are no groups"
    raise ValueError(
        f"the key at position {position_of(first)} is {keys.flat[first]}, but {rule}"
    ) from None


def of(call: Call) -> NDArray[Any]:
    """Its keys, which are on the host, as a checked vector of integers."""
    keys = np.asarray(call.keys)
    check(keys, call.groups)
    return keys.astype(np.uint8) if keys.dtype == bool else keys


def no_elements(operation: str) -> _native.EmptyError:
    advice = "stats marks such groups"
    if _results.row_of(operation).result == "element":
        advice = "pass initial=, or use stats, which marks such groups"
    return _native.EmptyError(f"a group has no elements, so it has no {operation}: {advice}")


def check_none_unused(call: Call, operation: str) -> None:
    """Tells a group that has no key, which is an error, from one of only NaNs."""
    options = {"by": call.keys, "groups": call.groups, "threads": call.threads or None}
    own = _native.prepare(call.keys, None, options, False, 0, False, None, call.location)
    assert own
    try:
        _native.reduce([own], _results.request(("max",), (F64,), False).statistics)
    except _native.EmptyError:
        raise no_elements(operation) from None


# ---- Initial values ------------------------------------------------------------------------------


def is_array(initial: Array) -> bool:
    """Rather than one number for every result."""
    shape = getattr(initial, "shape", None)
    return (
        hasattr(initial, "__len__") and not isinstance(initial, str)
        if shape is None
        else bool(shape)
    )


def type_of(initial: Array) -> ElementType:
    """Of a plain array."""
    call = _native.prepare(initial, None, {}, False)
    assert call
    return call.x.type


def broadcast(initial: Array, shape: tuple[int, ...]) -> NDArray[Any]:
    """An array on the host, in the results' shape."""
    array = np.asarray(initial)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"initial has the shape {array.shape}: it can't broadcast to {shape}"
        ) from None


def _holds(wide: ElementType, narrow: ElementType) -> bool:
    """Whether every value of the second type is one of the first."""
    if wide is PYTHON_INTEGER:  # The library adds onto results of up to 64 bits.
        return False
    if narrow.is_floating:
        return wide.precision >= narrow.precision and wide.exponent_bits >= narrow.exponent_bits
    if narrow.kind == "int" and wide.kind == "uint":
        return False
    return _magnitude_bits(wide) >= _magnitude_bits(narrow)


def _magnitude_bits(element: ElementType) -> int:
    """The type holds every whole number that has no more."""
    if element.is_floating:
        return element.precision
    return 1 if element is BOOL else 8 * element.storage.itemsize - (element.kind == "int")


def initial_call(call: Call, initial: Array, operation: str, result: ElementType) -> Call:
    """The call that gives each result its element of a plain array. As in NumPy, nanmin and nanmax
    leave out a NaN there, and nansum doesn't."""
    is_sum = operation == "sum"
    starts_results = is_sum and _holds(result, type_of(initial))
    more = call.of_initial_array(initial, call.skip_nan and not is_sum, starts_results)
    assert more
    return more


def as_result(number: _results.Number, result: ElementType) -> NDArray[Any] | None:
    """The number as an array of that type, if that is exact. The library can then add onto it."""
    if result.is_numpy and _results.fits_64_bits(number):
        with contextlib.suppress(OverflowError), np.errstate(over="ignore"):
            array = np.array(number, result.storage)
            if array.item() == number:
                return array
    return None
