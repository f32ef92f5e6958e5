"""The library's tables of operations and element types, and the types in the public signatures."""

import collections
import contextlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex, TypeAlias, TypedDict

import numpy as np

from . import _native

# A NumPy, PyTorch, CuPy, JAX or Dask array, anything with __dlpack__ or Arrow's C interfaces,
# one of pandas' or xarray's objects, or what numpy.asarray takes.
Array: TypeAlias = Any
# What numpy.dtype takes, or a PyTorch type.
DType: TypeAlias = Any
# A dict of Options. Type checkers don't take a TypedDict for a dict.
Keywords: TypeAlias = Any
Axis: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
# With `by`, it may be an array.
Initial: TypeAlias = float | Decimal | Array | None


class DotOptions(TypedDict, total=False):
    """The keywords that every reduction takes, `dot` included. See any of the functions."""

    where: Array
    segments: Array
    by: Array
    groups: SupportsIndex | None
    device: str | None
    threads: int | None
    check: bool


class Options(DotOptions, total=False):
    """The keywords that every reduction but `dot` takes. See any of the functions."""

    map: str | None
    y: Array
    scalars: Iterable[float] | None


def is_a(kind: type, module: str, name: str) -> bool:
    """Whether it is that class. Nothing is imported: a module whose object has come is loaded."""
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


# ---- Operations ----------------------------------------------------------------------------------


class Operation(NamedTuple):
    """A row of the library's table. src/core/spec.h explains the formula."""

    name: str
    code: int
    # "count"; "sum", which is an integer for integer data; "floating"; "element"; or "index".
    result: str
    operands: int
    is_in_stats: bool
    formula: str  # "count", "moment", "mean", "central moment", "extreme" or "index"
    powers: tuple[int, int]  # of x and y, in the moment of a formula that has one
    is_root: bool
    is_greatest: bool  # rather than the least, for an extreme or an index


OPERATIONS = {row[0]: Operation._make(row) for row in _native.OPERATIONS}

if TYPE_CHECKING:

    class Stats(tuple[Any, ...]):
        _fields: tuple[str, ...]
        count: Array  # It hides the tuple's method.

        def __new__(cls, *values: Array, **named: Array) -> Self: ...
        def __getattr__(self, name: str) -> Array: ...
        def _asdict(self) -> dict[str, Array]: ...
        @classmethod
        def _make(cls, values: Iterable[Array]) -> Self: ...

else:
    _in_stats = [name for name, row in OPERATIONS.items() if row.is_in_stats]
    Stats = collections.namedtuple("Stats", sorted(_in_stats, key=lambda name: name != "count"))
    Stats.__doc__ = "What `stats` returns. Each field is what the function of that name gives."


# ---- Element types -------------------------------------------------------------------------------


@dataclass(frozen=True, eq=False, slots=True)
class ElementType:
    """The type of an array's elements, or of a result. There is one object for each."""

    name: str  # as every framework spells it
    code: int  # its wf_type
    kind: str  # "int", "uint", "float" or "bool"
    storage: np.dtype[Any]  # NumPy's type, or else another of the same size
    precision: int = 0  # a floating type's significant bits
    exponent_bits: int = 0
    is_floating: bool = False
    is_numpy: bool = False  # whether `storage` is this very type

    def __str__(self) -> str:
        return self.name


# The frameworks name most types by their kind and size, as in "float32". These are the others.
_IRREGULAR_NAMES = {"bf16": "bfloat16", "bool": "bool"}


def _element_types() -> Iterable[ElementType]:
    for own_name, code, kind, size, precision, exponent_bits, is_element in _native.TYPES:
        is_regular = own_name == f"{kind[0]}{8 * size}"
        name = f"{kind}{8 * size}" if is_regular else _IRREGULAR_NAMES.get(own_name)
        if not (is_element and name):
            continue
        storage, is_numpy = np.dtype(f"u{size}"), False
        with contextlib.suppress(AttributeError):
            storage, is_numpy = np.dtype(getattr(np, name)), True
        yield ElementType(
            name, code, kind, storage, precision, exponent_bits, kind == "float", is_numpy
        )


TYPES = {each.code: each for each in _element_types()}
_NAMED = {each.name: each for each in TYPES.values()}
BOOL, U8, I64, U64, F32, F64 = (
    _NAMED[name] for name in ("bool", "uint8", "int64", "uint64", "float32", "float64")
)
# By NumPy's type, in the machine's byte order.
NUMPY_TYPES = {each.storage: each for each in TYPES.values() if each.is_numpy}
# For results only. Python's integers come from the library as i256, and Decimals never do.
PYTHON_INTEGER = ElementType(
    "object", next(row[1] for row in _native.TYPES if row[0] == "i256"), "int", np.dtype("V32")
)
DECIMAL = ElementType("Decimal", 0, "float", np.dtype(object))


def type_of(dtype: DType) -> ElementType:
    """The element type of a NumPy or PyTorch type, or of a name."""
    if isinstance(dtype, np.dtype) and dtype in NUMPY_TYPES:  # NumPy is slow to give a name.
        return NUMPY_TYPES[dtype]
    if type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
    elif isinstance(dtype, str) and dtype in _NAMED:
        name = dtype
    else:
        name = np.dtype(dtype).name
    if name not in _NAMED:
        raise TypeError(f"the type {name} is not supported: use bools, integers or float16 to 64")
    return _NAMED[name]


def widened(element: ElementType) -> ElementType:
    """The type itself if NumPy has it. The others are short floats, which float32 holds."""
    return element if element.is_numpy else F32


def common_type(types: Iterable[ElementType]) -> ElementType:
    """The type that NumPy gives a mixture of these."""
    return NUMPY_TYPES[np.result_type(*(widened(each).storage for each in set(types)))]
