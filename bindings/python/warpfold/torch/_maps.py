"""A map's values and derivatives, in PyTorch's own operations, which have derivatives too."""

import functools
from collections.abc import Callable, Collection
from typing import NamedTuple

import torch
from torch import Tensor

from .. import _native


class Dual(NamedTuple):
    """A value, with its derivative by each variable that it depends on, such as "x" or "p0"."""

    value: Tensor
    derivatives: dict[str, Tensor]


def _compared(compare: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda a, b: compare(a, b).to(a.dtype)


def _chosen(is_first: Tensor, is_second: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """As in torch.minimum, a tie shares the derivative."""
    return torch.where(is_first, first, torch.where(is_second, second, (first + second) / 2))


# For each step of a map, its value from the operands; and its derivative from that value, the
# operands and their derivatives, unless that is 0.
_STEPS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor] | None]] = {
    "COPY": (lambda a: a, lambda v, a, da: da),
    "NEGATE": (torch.neg, lambda v, a, da: -da),
    "ABS": (torch.abs, lambda v, a, da: a.sign() * da),
    "SQRT": (torch.sqrt, lambda v, a, da: _times(0.5 / v, da)),
    "ADD": (torch.add, lambda v, a, b, da, db: da + db),
    "SUBTRACT": (torch.sub, lambda v, a, b, da, db: da - db),
    "MULTIPLY": (torch.mul, lambda v, a, b, da, db: _times(b, da) + _times(a, db)),
    "DIVIDE": (torch.div, lambda v, a, b, da, db: (da - _times(v, db)) / b),
    "LESS": (_compared(torch.lt), None),
    "LESS_EQUAL": (_compared(torch.le), None),
    "GREATER": (_compared(torch.gt), None),
    "GREATER_EQUAL": (_compared(torch.ge), None),
    "EQUAL": (_compared(torch.eq), None),
    "NOT_EQUAL": (_compared(torch.ne), None),
    "MIN": (torch.minimum, lambda v, a, b, da, db: _chosen(a < b, b < a, da, db)),
    "MAX": (torch.maximum, lambda v, a, b, da, db: _chosen(a > b, b > a, da, db)),
    "WHERE": (
        lambda c, a, b: torch.where(c != 0, a, b),
        lambda v, c, a, b, dc, da, db: torch.where(c != 0, da, db),
    ),
}


def _times(factor: Tensor, derivative: Tensor) -> Tensor:
    """A value that doesn't move has no effect, even beside an infinity, as in sqrt(max(x, 0))."""
    return torch.where((derivative == 0) & ~factor.isfinite(), 0, factor) * derivative


@functools.lru_cache(256)
def _steps_of(text: str) -> tuple[tuple[str, int, tuple[object, ...]], ...]:
    return _native.steps_of(_native.create_map(text))


def evaluate(text: str, variables: dict[str, Tensor], wanted: Collection[str] = ()) -> Dual:
    """The variables have the map's type. The results broadcast to the data."""
    x = variables["x"]
    zero, one = x.new_zeros(()), x.new_ones(())
    known: dict[object, Dual] = {
        name: Dual(value, {name: one} if name in wanted else {})
        for name, value in variables.items()
    }
    for operation, slot, names in _steps_of(text):
        operands = [
            Dual(x.new_full((), name[x.dtype == torch.float64]), {})
            if isinstance(name, tuple)
            else known[name]
            for name in names
        ]
        compute, differentiate = _STEPS[operation]
        values = [each.value for each in operands]
        result = Dual(compute(*values), {})
        for name in wanted:
            if differentiate and any(name in each.derivatives for each in operands):
                moved = [each.derivatives.get(name, zero) for each in operands]
                result.derivatives[name] = differentiate(result.value, *values, *moved)
        known[slot] = result
    return known[0]
