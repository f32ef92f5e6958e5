"""The switch that routes PyTorch's own operations to ours, and the list of what it covered.

The routes replace ATen's kernels for the CPU and CUDA. That is below autograd, autocast and tensor
subclasses, so backward passes come through them too, and no other operation pays anything. They are
put in once and stay, because the dispatcher can't be changed safely while another thread is in it.
"""

import collections
import contextlib
import functools
import inspect
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

import torch
from torch.utils._contextlib import _DecoratorContextManager
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .._tracking import ignored
from . import _reductions, _scatter
from ._reductions import Route, Unrouted
from ._schema import Operator

_Function = TypeVar("_Function", bound=Callable[..., object])

ROUTES = _reductions.ROUTES | _scatter.ROUTES


@dataclass
class Coverage:
    """How often each operation that adds floats was made exact, and how often it was not.

    An operation that is exact anyway, such as a maximum or a sum of integers, is in neither.
    """

    routed: collections.Counter[str] = field(default_factory=collections.Counter)
    unrouted: collections.Counter[str] = field(default_factory=collections.Counter)

    def __str__(self) -> str:
        lines = []
        for title, counts in (("Exact:", self.routed), ("Left to PyTorch:", self.unrouted)):
            rows = [f"{count:>8}  {name}" for name, count in sorted(counts.items())]
            lines += [title, *(rows or [f"{'':>8}  nothing"])]
        return "\n".join(lines)


# ---- The setting ---------------------------------------------------------------------------------


# A block's setting must reach autograd's threads. They take over the dispatch keys that their
# caller excludes, so it is kept as one of two keys that no tensor has, which changes nothing else.
_ON, _OFF = map(
    torch._C._dispatch_key_parse, ("TESTING_ONLY_GenericMode", "TESTING_ONLY_GenericWrapper")
)
_is_set = torch._C._dispatch_tls_is_dispatch_key_excluded
_set = torch._C._dispatch_tls_set_dispatch_key_excluded
_is_process_exact = False
_lock = threading.Lock()


def is_exact() -> bool:
    """Whether PyTorch's operations on this thread are being routed."""
    return bool(not _is_set(_OFF) if _is_process_exact else _is_set(_ON))


class _Watching(threading.local):
    """The lists that the operation which this thread is running counts in."""

    lists: tuple[Coverage, ...] = ()


_watching = _Watching()

# ---- Kernels -------------------------------------------------------------------------------------


def _kernel(name: str, route: Route, original: Callable[..., object]) -> Callable[..., object]:
    label = name.split(".")[0]

    def kernel(keys: object, *arguments: object, **named: object) -> object:
        # The steps of a route, or of a kernel that it declines, are PyTorch's as they stand.
        if ignored.everything or not is_exact():
            return original(keys, *arguments, **named)
        ignored.everything = True
        try:
            try:
                result = route(*arguments, **named)
                for each in _watching.lists:
                    each.routed[label] += 1
                return result
            except Unrouted as reason:
                for each in _watching.lists if reason.args else ():
                    each.unrouted[f"{label} ({reason})"] += 1
            return original(keys, *arguments, **named)
        finally:
            ignored.everything = False

    return kernel


@functools.cache
def _install() -> torch.library.Library:
    if not hasattr(torch.library, "get_kernel"):
        raise RuntimeError(f"exact() needs PyTorch 2.9 or newer, not {torch.__version__}")
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for key in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
            for name, route in ROUTES.items():
                original = torch.library.get_kernel(f"aten::{name}", key).call_boxed
                library.impl(name, _kernel(name, route, original), key, with_keyset=True)
    return library


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _refuse_compiled() -> None:
    raise RuntimeError(
        "exact() can't be switched inside a compiled function: put it around the call"
    )


class _Users:
    """While any thread routes, compiled functions run uncompiled: the code that torch.compile
    generates adds in its own way, and never calls ATen's kernels."""

    def __init__(self) -> None:
        self.count, self.stance = 0, contextlib.ExitStack()

    def join(self) -> None:
        if torch.compiler.is_dynamo_compiling():
            _refuse_compiled()
        _install()
        if not self.count:
            self.stance.enter_context(torch.compiler.set_stance("force_eager"))
        self.count += 1

    def leave(self) -> None:
        self.count -= 1
        if not self.count:
            self.stance.close()


_users = _Users()

# ---- The switches --------------------------------------------------------------------------------


class _Blocks(threading.local):
    """This thread's open blocks. Those of coroutines and generators may end in any order."""

    def __init__(self) -> None:
        self.open: list[exact] = []
        self.outside = (False, False)  # the keys before the first, which a thread may inherit

    def apply(self) -> None:
        on, off = (self.open[-1].enabled, not self.open[-1].enabled) if self.open else self.outside
        _set(_ON, on)
        _set(_OFF, off)


_blocks = _Blocks()


class exact(_DecoratorContextManager):  # type: ignore[misc]
    """Makes PyTorch's sums, means, variances, norms and scatters exact, on this thread.

    A backward pass is covered only if it too is started inside the block. Types and shapes stay
    PyTorch's, and what can't be routed runs as before: `coverage` lists it. `exact(False)` suspends
    an outer block, or `set_exact`. Like torch.no_grad(), it also serves as a decorator.
    """

    def __init__(self, enabled: bool = True) -> None:
        if callable(enabled):
            raise TypeError("the decorator is @exact(), with the parentheses")
        self.enabled = bool(enabled)

    def clone(self) -> "exact":
        return exact(self.enabled)

    def __call__(self, function: _Function) -> _Function:
        if inspect.iscoroutinefunction(function):
            raise TypeError("exact() can't decorate a coroutine: put a block inside it")
        return cast(_Function, super().__call__(function))

    def __enter__(self) -> None:
        if self.enabled:
            with _lock:
                _users.join()
        if not _blocks.open:
            _blocks.outside = _is_set(_ON), _is_set(_OFF)
        _blocks.open.append(self)
        _blocks.apply()

    def __exit__(self, *_: object) -> None:
        blocks = _blocks.open
        del blocks[len(blocks) - 1 - blocks[::-1].index(self)]
        _blocks.apply()
        if self.enabled:
            with _lock:
                _users.leave()


def set_exact(enabled: bool = True) -> None:
    """As `exact`, for every thread of the process that is not in such a block."""
    global _is_process_exact
    with _lock:
        if enabled and not _is_process_exact:
            _users.join()
        elif _is_process_exact and not enabled:
            _users.leave()
        _is_process_exact = bool(enabled)


# ---- Listing what is covered ---------------------------------------------------------------------

# ATen's operations that add floats inside kernels of their own. Its tags don't tell them apart.
_ADDS = re.compile(
    r"mm($|_)|mv_?$|matmul|conv(?!ert)|linear(?!\dd$)|softmax|attention|transformer|rnn|lstm|gru"
    r"|fft|_norm(?!al)|renorm|powsum|dist(_forward|_backward)?$|loss|entropy|cum(sum|prod)|prod$"
    r"|^trace$|avg_pool|(pool|pad|upsample|unfold).*backward|(bi|tri)(linear|cubic)|grid_|col2im"
    r"|embedding_bag|segment_reduce|histogram|sparse.*sum|linalg|cholesky|solve|geqrf|ormqr|addr"
)
# These add the values that a sparse tensor has for one place.
_ADDS_IF_SPARSE = re.compile(r"(add|sub)_?|_?to_dense|_?coalesce")
# These match, but all their sums are routed ones.
_ROUTED_INSIDE = re.compile(r"(mse|smooth_l1|huber|soft_margin)_loss.*|binary_cross_entropy.*|dist")
_LABELS = frozenset(name.split(".")[0] for name in ROUTES)


def _unrouted_label(operator: Operator, tensors: Sequence[torch.Tensor]) -> str | None:
    namespace, name = operator.namespace, operator.name().split("::")[-1].split(".")[0]
    if not any(each.is_floating_point() or each.is_complex() for each in tensors):
        return None
    if namespace != "aten":  # Of another library's operators, any may add.
        is_quiet = namespace in ("warpfold", "prim") or (
            "c10d" in namespace and "reduce" not in name
        )
        return None if is_quiet else f"{namespace}::{name}"
    is_dense = all(each.layout == torch.strided for each in tensors)
    if not is_dense and (name in _LABELS or _ADDS_IF_SPARSE.fullmatch(name)):
        return f"{name} (a tensor that is not dense)"
    if name in _LABELS:
        is_near = all(each.is_cpu or each.is_cuda for each in tensors)
        return None if is_near else f"{name} (another kind of device)"
    return name if _ADDS.search(name) and not _ROUTED_INSIDE.fullmatch(name) else None


class _Watcher(TorchDispatchMode):  # type: ignore[misc]
    """Counts the operations that add, but have no route for their tensors."""

    supports_higher_order_operators = True

    def __init__(self, coverage: Coverage) -> None:
        super().__init__()
        self.coverage = coverage

    def __torch_dispatch__(
        self,
        operator: Operator,
        types: Sequence[type],
        arguments: Sequence[object] = (),
        named: dict[str, object] | None = None,
    ) -> object:
        named = named or {}
        # In inference mode an operation such as einsum comes whole, rather than as its steps.
        if torch.is_inference_mode_enabled() and isinstance(operator, torch._ops.OpOverload):
            with self:
                result = operator.decompose(*arguments, **named)
            if result is not NotImplemented:
                return result
        tensors = [each for each in tree_leaves((arguments, named)) if torch.is_tensor(each)]
        if label := _unrouted_label(operator, tensors):
            self.coverage.unrouted[label] += 1
        outer, _watching.lists = _watching.lists, (*_watching.lists, self.coverage)
        try:
            return operator(*arguments, **named)
        finally:
            _watching.lists = outer


@contextlib.contextmanager
def coverage() -> Iterator[Coverage]:
    """As `exact`, and lists what was and wasn't routed. It slows every operation down."""
    found = Coverage()
    with exact(), _Watcher(found):
        yield found
