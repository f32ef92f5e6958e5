"""Whether PyTorch is tracking a tensor, for a gradient or for a trace.

Reading such a tensor's memory would lose the gradient, or put a constant in the trace. So every
place that reads an array raises TrackedError for one, and a function then calls its operator in
warpfold.torch instead. PyTorch is not imported here.
"""

import functools
import threading
from collections.abc import Callable
from types import ModuleType
from typing import ParamSpec, TypeVar

from ._types import Array, is_a

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class TrackedError(RuntimeError):
    """A caller sees it only if no operator can do the work."""


class _Ignored(threading.local):
    """What this thread's reading may lose."""

    gradients = False  # The result is no tensor, or has no derivative.
    everything = False  # It is inside a kernel, so PyTorch has seen the call already.


ignored = _Ignored()


def ignoring_gradients(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    @functools.wraps(function)
    def wrapper(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        before, ignored.gradients = ignored.gradients, True
        try:
            return function(*arguments, **keywords)
        finally:
            ignored.gradients = before

    return wrapper


def in_kernel(function: Callable[..., _Result], /, *arguments: object, **named: object) -> _Result:
    before, ignored.everything = ignored.everything, True
    try:
        return function(*arguments, **named)
    finally:
        ignored.everything = before


def _has_tracing_mode() -> bool:
    """Unlike a mode that only counts or caches operations."""
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    return get_proxy_mode() is not None


def test_for(torch: ModuleType, or_negated: bool = False) -> Callable[[Array], bool]:
    """Whether a tensor is tracked, or perhaps has a negation still to be done, which DLPack has no
    room for. Every call on a tensor runs this, so it is one function that binds what it can."""
    forward, modes = torch.autograd.forward_ad, vars(torch.utils._python_dispatch)
    is_grad_enabled, is_jit_tracing = torch.is_grad_enabled, torch._C._is_tracing
    count_modes = torch._C._len_torch_dispatch_stack

    def test(x: Array) -> bool:
        if or_negated and x.is_neg():
            return True
        # The flag is for the modes that come before autograd.
        has_mode = count_modes() or modes.get("_is_in_torch_dispatch_mode")
        has_gradient = x.requires_grad and is_grad_enabled()
        may_have_tangent = forward._current_level >= 0
        if not (has_mode or has_gradient or may_have_tangent or is_jit_tracing()):
            return False
        if ignored.everything:
            return False
        if ignored.gradients:
            return bool(is_jit_tracing() or (has_mode and _has_tracing_mode()))
        is_watched = has_mode or has_gradient or is_jit_tracing()
        return bool(is_watched or forward.unpack_dual(x).tangent is not None)

    return test


def is_stand_in(torch: ModuleType, x: Array) -> bool:
    """Whether it has no memory because it stands for other tensors, as in vmap or export."""
    return not ignored.everything and bool(
        x.is_meta
        or torch._C._functorch.is_functorch_wrapped_tensor(x)
        or is_a(type(x), "torch._subclasses", "FakeTensor")
    )
