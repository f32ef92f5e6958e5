"""The switch that routes PyTorch's own operations to ours, and the list of what it covered.

The routes replace ATen's kernels for the CPU and CUDA. That is below autograd, autocast and tensor
subclasses, so backward passes come through them too, and no other operation pays anything. They are
put in once and stay, because the dispatcher can't be changed safely while another thread is in it.
"""

import collections
import contextlib
import functools
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from .._tracking import ignored
from . import _reductions, _scatter
from ._reductions import Route, Unrouted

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


class _Setting(NamedTuple):
    is_exact: bool
    coverage: Coverage | None = None


# A block's setting is in PyTorch's own thread-local state, which autograd hands to its threads.
_KEY = "warpfold"
_process = _Setting(False)
_lock = threading.Lock()


def _setting() -> _Setting:
    return torch._C._get_obj_in_tls(_KEY) if torch._C._is_key_in_tls(_KEY) else _process


def is_exact() -> bool:
    """Whether PyTorch's operations on this thread are being routed."""
    return _setting().is_exact


# ---- Kernels -------------------------------------------------------------------------------------


def _kernel(name: str, route: Route, original: Callable[..., object]) -> Callable[..., object]:
    label = name.split(".")[0]

    def kernel(keys: object, *arguments: object, **named: object) -> object:
        is_exact, coverage = _setting()
        # The steps of a route, or of a kernel that it declines, are PyTorch's as they stand.
        if not is_exact or ignored.everything:
            return original(keys, *arguments, **named)
        ignored.everything = True
        try:
            try:
                result = route(*arguments, **named)
                if coverage:
                    coverage.routed[label] += 1
                return result
            except Unrouted as reason:
                if coverage and reason.args:
                    coverage.unrouted[f"{label} ({reason})"] += 1
            return original(keys, *arguments, **named)
        finally:
            ignored.everything = False

    return kernel


@functools.cache
def _install() -> torch.library.Library:
    if not (hasattr(torch.library, "get_kernel") and hasattr(torch._C, "_remove_obj_from_tls")):
        raise RuntimeError(f"exact() needs PyTorch 2.11 or newer, not {torch.__version__}")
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


@contextlib.contextmanager
def _using(setting: _Setting) -> Iterator[None]:
    outer = _setting() if torch._C._is_key_in_tls(_KEY) else None
    with _lock:
        _users.join()
    torch._C._stash_obj_in_tls(_KEY, setting)
    try:
        yield
    finally:
        if outer:
            torch._C._stash_obj_in_tls(_KEY, outer)
        else:
            torch._C._remove_obj_from_tls(_KEY)
        with _lock:
            _users.leave()


@contextlib.contextmanager
def exact(enabled: bool = True) -> Iterator[None]:
    """Makes PyTorch's sums, means, variances, norms and scatters exact, on this thread.

    A backward pass is covered if it is started inside the block. Types and shapes stay PyTorch's,
    and what can't be routed runs as before: `coverage` lists it. `exact(False)` suspends an outer
    block, or `set_exact`. It also serves as a decorator.
    """
    with _using(_setting()._replace(is_exact=bool(enabled))):
        yield


def set_exact(enabled: bool = True) -> None:
    """As `exact`, for every thread of the process that is not in such a block."""
    global _process
    with _lock:
        if enabled and not _process.is_exact:
            _users.join()
        elif _process.is_exact and not enabled:
            _users.leave()
        _process = _Setting(bool(enabled))


# ---- Listing what is covered ---------------------------------------------------------------------

# ATen's operations that add floats inside kernels of their own. Its tags don't tell them apart.
_ADDS = re.compile(
    r"mm($|_)|mv_?$|matmul|conv|linear(?!\dd$)|softmax|attention|transformer|rnn|lstm|gru|fft"
    r"|_norm|renorm|powsum|dist(_forward|_backward)?$|loss|entropy|cum(sum|prod)|prod$|^trace$"
    r"|avg_pool|(pool|pad|upsample|sampler|unfold).*backward|col2im|embedding_bag|segment_reduce"
    r"|histogram|coalesce$|linalg|cholesky|solve|geqrf|ormqr|_aa$"
)
# These match it, but all their sums are routed ones.
_ROUTED_INSIDE = re.compile(r"(mse|smooth_l1|huber|soft_margin)_loss.*|binary_cross_entropy.*|dist")
_LABELS = frozenset(name.split(".")[0] for name in ROUTES)
_BOOKKEEPING = ("warpfold", "prim", "profiler")


class _Watcher(TorchDispatchMode):  # type: ignore[misc]
    """Counts the operations that add, but have no route for their tensors."""

    supports_higher_order_operators = True

    def __init__(self, coverage: Coverage) -> None:
        super().__init__()
        self.coverage = coverage

    def __torch_dispatch__(
        self,
        operator: torch._ops.OperatorBase,
        types: Sequence[type],
        arguments: Sequence[object] = (),
        named: dict[str, object] | None = None,
    ) -> object:
        leaves = [
            each for each in tree_leaves((arguments, named)) if isinstance(each, torch.Tensor)
        ]
        if any(each.is_floating_point() or each.is_complex() for each in leaves):
            namespace, name = operator.namespace, operator.name().split("::")[-1].split(".")[0]
            is_dense = all(
                each.layout == torch.strided and (each.is_cpu or each.is_cuda) for each in leaves
            )
            if namespace != "aten":
                label = None if namespace in _BOOKKEEPING else f"{namespace}::{name}"
            elif name in _LABELS:
                label = None if is_dense else f"{name} (not dense, or on another kind of device)"
            else:
                label = name if _ADDS.search(name) and not _ROUTED_INSIDE.fullmatch(name) else None
            if label:
                self.coverage.unrouted[label] += 1
        return operator(*arguments, **(named or {}))


@contextlib.contextmanager
def coverage() -> Iterator[Coverage]:
    """As `exact`, and lists what was and wasn't routed. It slows every operation down.

    >>> with coverage() as found:
    ...     loss = (torch.ones(2, 2) @ torch.ones(2, 2)).sum()
    >>> dict(found.routed), dict(found.unrouted)
    ({'sum': 1}, {'mm': 1})
    """
    found = Coverage()
    with _using(_Setting(True, found)), _Watcher(found):
        yield found
