"""The arguments of the operators in torch.ops.warpfold, and the shapes and types of their results.

Each function has an operator of its name, and all have one schema.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .. import _native, _reduce
from .._types import type_of

# PyTorch's own objects that have no public type: an overload, a node's context, a set of keys.
Operator: TypeAlias = Any
Internal: TypeAlias = Any
# One of an operator's arguments or results; or Arguments with something else in each field.
Value: TypeAlias = Any


class Arguments(NamedTuple):
    """In the schema's order. The dispatcher leaves out the last ones if they have the defaults."""

    x: Tensor
    axis: Sequence[int] | None = None
    keepdims: bool = False
    dtype: torch.dtype | None = None
    ddof: int = 0
    y: Tensor | None = None
    where: Tensor | None = None
    by: Tensor | None = None
    groups: int | None = None
    segments: Tensor | None = None
    initial: Tensor | None = None
    initial_number: float | None = None
    map: str | None = None
    scalars: Tensor | None = None
    scalar_numbers: Sequence[float] | None = None
    device_id: str | None = None
    threads: int | None = None
    check: bool = True

    @property
    def axes(self) -> tuple[int, ...]:
        """Those that are reduced, in rising order."""
        return _native.axes_of(None if self.axis is None else tuple(self.axis), self.x.ndim)

    @property
    def is_grouped(self) -> bool:
        """Whether an axis of groups takes the place of the first that is reduced."""
        return self.by is not None or self.segments is not None


SCHEMA = (
    "(Tensor x, int[]? axis=None, bool keepdims=False, ScalarType? dtype=None, int ddof=0, "
    "Tensor? y=None, Tensor? where=None, Tensor? by=None, SymInt? groups=None, "
    "Tensor? segments=None, Tensor? initial=None, Scalar? initial_number=None, str? map=None, "
    "Tensor? scalars=None, float[]? scalar_numbers=None, str? device_id=None, int? threads=None, "
    "bool check=True)"
)
# For norm2 of a list, whose tensors count as one long vector.
LIST_SCHEMA = "(Tensor[] x, ScalarType? dtype=None, str? device_id=None, int? threads=None)"

# What each operator gives. The count of `stats` comes last, where the function has it first:
# torch.library.opcheck adds all the results onto the first, in place.
RESULTS = {name: (*row[0][1:], row[0][0]) for name, row in _reduce.FUNCTIONS.items()}


def operator(name: str) -> Operator:
    return getattr(torch.ops.warpfold, name).default


def shape_of_results(given: Arguments, groups: int | None, keepdims: bool) -> list[int]:
    axes, shape = given.axes, []
    if groups is not None and not given.x.ndim:
        return [groups]
    for d, extent in enumerate(given.x.shape):
        if d not in axes:
            shape.append(extent)
        elif groups is not None and d == axes[0]:
            shape.append(groups)
        elif keepdims:
            shape.append(1)
    return shape


def types_of_results(name: str, operands: Sequence[Tensor], given: Arguments) -> list[torch.dtype]:
    types = (int(given.map is not None), *(type_of(each.dtype).code for each in operands))
    if given.by is not None and given.initial is not None and given.initial.ndim:
        types = _reduce.with_initial_type(types, type_of(given.initial.dtype))
    first, *others = _reduce.request_for(name, types, given.dtype).types
    return [getattr(torch, each.name) for each in (*others, first)]
