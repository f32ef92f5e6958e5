"""Plain arrays: NumPy's, and those of PyTorch, CuPy, JAX and other makers of DLPack arrays.

This has what differs between them, and finds the GPU and the stream that a call's work belongs on.
native/location.c does the same by itself for the classes that have a Reader.

No framework is imported here: one whose array has come is loaded already.
"""

import contextlib
import functools
import math
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from . import _native, _results, _tracking
from ._native import Location, View
from ._types import BOOL, TYPES, Array, ElementType, is_a, type_of

# NVRTC may be in one of pip's wheels, which are on no library path.
for _folder in sys.path:
    with contextlib.suppress(OSError):
        if isinstance(_folder, str) and Path(_folder, "nvidia").is_dir():
            _native.add_package_folder(bytes(Path(_folder).absolute()))

open_device = functools.cache(_native.open_device)
_own_stream = functools.cache(_native.create_stream)


# DLPack's stream for a consumer that needs no ordering, as one on the producer's own stream.
NO_WAIT = -1
# DLPack forbids 0, which is CUDA's other handle for this stream.
_LEGACY_STREAM = 1
# DLPack's devices. The host's are the CPU, and memory that CUDA or ROCm has pinned.
_HOST_DEVICES = (1, 3, 11)
_CUDA, _CUDA_MANAGED = 2, 13
# The ids of the GPUs that the library can use.
_GPUS = tuple(f"cuda:{number}" for number in range(64))


def record_event(device: int, stream: int) -> object:
    """A new event, which follows the stream's work so far."""
    event = _native.create_event(device)
    _native.record(event, stream)
    return event


class Reader(NamedTuple):
    """What native/location.c needs to read a class of arrays, and to make results, by itself. It
    reads the fields in this order. The framework must order its memory."""

    framework: "Framework"
    gpus: tuple[str, ...]  # by their ordinals
    # For a GPU or None, a type and a shape, a function that makes such an array.
    allocator: Callable[[Any, ElementType, tuple[int, ...]], Callable[[], Array]]
    # Either DLPack's C exchange table, with a test for an array that is more than its memory and a
    # function that is told of one that changes in place,
    exchange: object = None
    needs_python: Callable[[Array], bool] | None = None
    mark_written: Callable[[Array], None] | None = None
    # or else CuPy's attributes, with the stream of a GPU's ordinal and the code of a dtype.
    current_stream: Callable[[int], object] | None = None
    type_code: Callable[[object], int] | None = None


class Framework:
    """Any maker of DLPack arrays. Results come back as NumPy's."""

    # Whether it has `empty`, so that results can stay on the GPU.
    can_allocate = False
    # Whether it has `assign`, so that its arrays can be `out`.
    can_assign = False
    # Whether `narrow` may change a type.
    narrows = False
    # Whether it reuses freed memory only after the work that is queued on its current stream.
    orders_memory = False
    # Whether memory that it frees during the capture of a graph stays that graph's.
    pools_graph_memory = False
    # Whether `publish` puts all its later work after ours. Its arrays are then held without their
    # capsules: JAX refuses to donate an array that has one.
    publishing_joins = False

    def reader(self, kind: type) -> Reader | None:
        """For one of its classes, unless that needs the methods below."""
        return None

    def check_readable(self, x: Array) -> None:
        """Raises if the framework would lose track of x, and so of a gradient or a dependency."""

    def device(self, x: Array) -> str | None:
        """The GPU that holds x, if any."""
        kind, number = x.__dlpack_device__()
        if kind in _HOST_DEVICES:
            return None
        if kind not in (_CUDA, _CUDA_MANAGED):
            raise BufferError(
                f"the array is on DLPack's device {int(kind)}: not a CPU or a CUDA GPU"
            )
        # DLPack numbers all managed memory 0. The driver knows its GPU, unless it has no elements.
        found = kind == _CUDA_MANAGED and _native.device_of(self.view(x, NO_WAIT, "cuda").address)
        return found or f"cuda:{number}"

    def stream(self, x: Array, device: str) -> int:
        """The stream for work on x."""
        return _own_stream(open_device(device))

    def export(self, x: Array, stream: int | None) -> object:
        """The capsule of x, after which work on `stream` may read it. The host's is None."""
        number = _LEGACY_STREAM if stream == 0 else stream
        try:
            return x.__dlpack__(stream=number, max_version=(1, 0))
        except TypeError as error:
            if type(error) is not TypeError:  # It is the producer's own, not one for the keyword.
                raise
            return x.__dlpack__(stream=number)

    def view(self, x: Array, stream: int, gpu: str) -> View:
        """Of an array on a GPU. Its owner is the capsule."""
        return _native.view_dlpack(self.export(x, stream), gpu)

    def flatten(self, x: Array, shape: tuple[int, ...]) -> Array:
        """A vector of the elements of an array on a GPU, broadcast to that shape."""
        raise ValueError(
            f"on a GPU, the keys in a {type(x).__name__} must be evenly spaced in row-major order, "
            "and not broadcast"
        )

    def narrow(self, result: ElementType) -> ElementType:
        """The type that it uses for results of this one."""
        return result

    def empty(self, like: Array, shape: tuple[int, ...], result: ElementType) -> Array:
        raise NotImplementedError

    def publish(self, array: Array, view: View, stream: int) -> Array:
        """The array to hand out for one from `empty`, which work on `stream` is writing."""
        return array

    def adopt(self, like: Array, values: Array, result: ElementType) -> Array:
        """A NumPy array or scalar of the type's storage, as an array beside `like`."""
        return values if result.is_numpy else _results.finish(values, result)

    def assign(self, out: Array, result: Array) -> None:
        raise NotImplementedError


class Torch(Framework):
    can_allocate = can_assign = orders_memory = pools_graph_memory = True

    def __init__(self, torch: ModuleType) -> None:
        self.torch, self.to_dlpack = torch, torch.utils.dlpack.to_dlpack
        self.is_tracked = _tracking.test_for(torch)

    def check_readable(self, x: Array) -> None:
        if self.is_tracked(x) or _tracking.is_stand_in(self.torch, x):
            raise _tracking.TrackedError(
                "PyTorch is tracing this tensor or its gradient, and can't follow it into an "
                "accumulator, a container other than a list, or a result that is not a tensor"
            )

    def reader(self, kind: type) -> Reader | None:
        torch, exchange = self.torch, getattr(kind, "__dlpack_c_exchange_api__", None)
        # Any other subclass may give a tensor's methods another meaning.
        if kind not in (torch.Tensor, torch.nn.Parameter) or not _native.can_exchange(exchange):
            return None
        allocator = functools.lru_cache(1024)(self.allocator)
        needs_python = _tracking.test_for(torch, or_negated=True)
        mark_written = torch.autograd.graph.increment_version
        return Reader(self, _GPUS, allocator, exchange, needs_python, mark_written)

    def allocator(
        self, gpu: str | None, result: ElementType, shape: tuple[int, ...]
    ) -> Callable[[], Array]:
        torch = self.torch
        dtype, device = getattr(torch, result.name), torch.device(gpu or "cpu")
        empty = functools.partial(torch.empty, shape, dtype=dtype, device=device)
        try:
            # The code that torch.compile writes allocates with these, in a third of the time.
            function = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}")
        except AttributeError:
            return empty
        strides = tuple(math.prod(max(n, 1) for n in shape[d + 1 :]) for d in range(len(shape)))
        quick = functools.partial(function, shape, strides, dtype)
        if not gpu or torch.cuda.device_count() == 1:
            return quick
        current, number = torch._C._cuda_getDevice, device.index  # That is the GPU that it uses.
        return lambda: quick() if current() == number else empty()

    def device(self, x: Array) -> str | None:
        if x.is_cuda:
            return f"cuda:{x.get_device()}"
        return None if x.is_cpu else super().device(x)

    def stream(self, x: Array, device: str) -> int:
        return int(self.torch.cuda.current_stream(x.device).cuda_stream)

    def export(self, x: Array, stream: int | None) -> object:
        # A view of a tensor that has no memory starts at its offset from address 0.
        if x.layout != self.torch.strided or (
            x.numel() and x.data_ptr() in (0, x.storage_offset() * x.element_size())
        ):
            raise TypeError(
                f"a {type(x).__name__} with the layout {x.layout} has no plain memory: "
                "pass its values or its local shard"
            )
        # A capsule has no room for gradients, or for a negation that is still to be done.
        x = x.detach().resolve_neg() if x.requires_grad or x.is_neg() else x
        if stream is None or stream == NO_WAIT:
            return self.to_dlpack(x)
        with self.torch.cuda.device(x.device):
            return super().export(x, stream)

    def flatten(self, x: Array, shape: tuple[int, ...]) -> Array:
        return x.expand(shape).reshape(-1)

    def empty(self, like: Array, shape: tuple[int, ...], result: ElementType) -> Array:
        return self.torch.empty(shape, dtype=getattr(self.torch, result.name), device=like.device)

    def adopt(self, like: Array, values: Array, result: ElementType) -> Array:
        tensor = self.torch.from_numpy(np.asarray(values))
        tensor = tensor if result.is_numpy else tensor.view(getattr(self.torch, result.name))
        return tensor if like.is_cpu else tensor.to(like.device)

    def assign(self, out: Array, result: Array) -> None:
        self.check_readable(out)
        out.detach().copy_(self.torch.as_tensor(result))


class CuPy(Framework):
    can_allocate = can_assign = orders_memory = True

    def __init__(self, cupy: ModuleType) -> None:
        self.cupy = cupy

    def reader(self, kind: type) -> Reader | None:
        if kind is not self.cupy.ndarray or self.cupy.cuda.runtime.is_hip:
            return None
        return Reader(
            self,
            _GPUS,
            functools.lru_cache(1024)(self.allocator),
            current_stream=self.cupy.cuda.get_current_stream,
            type_code=functools.cache(lambda dtype: type_of(dtype).code if dtype.isnative else 0),
        )

    def allocator(
        self, gpu: str, result: ElementType, shape: tuple[int, ...]
    ) -> Callable[[], Array]:
        cuda, number = self.cupy.cuda, _GPUS.index(gpu)
        empty = functools.partial(self.cupy.ndarray, shape, np.dtype(result.name))
        current = cuda.runtime.getDevice

        def allocate() -> Array:
            if current() == number:
                return empty()
            with cuda.Device(number):
                return empty()

        return empty if cuda.runtime.getDeviceCount() == 1 else allocate

    def device(self, x: Array) -> str | None:
        # That of its streams and results, for managed memory with no elements too.
        return super().device(x) if self.cupy.cuda.runtime.is_hip else f"cuda:{x.device.id}"

    def stream(self, x: Array, device: str) -> int:
        with x.device:
            return int(self.cupy.cuda.get_current_stream().ptr)

    def export(self, x: Array, stream: int | None) -> object:
        # DLPack counts strides in elements, so it would round those of a record's field.
        if any(stride % x.itemsize for stride in x.strides):
            raise ValueError("the strides of an array on a GPU must be whole elements")
        with x.device:
            return super().export(x, stream)

    def flatten(self, x: Array, shape: tuple[int, ...]) -> Array:
        with x.device:
            return self.cupy.broadcast_to(x, shape).ravel()

    def empty(self, like: Array, shape: tuple[int, ...], result: ElementType) -> Array:
        with like.device:
            return self.cupy.empty(shape, result.name)

    def adopt(self, like: Array, values: Array, result: ElementType) -> Array:
        with like.device:
            return self.cupy.asarray(_results.finish(np.asarray(values), result))

    def assign(self, out: Array, result: Array) -> None:
        with out.device:
            out[...] = self.cupy.asarray(result)


class _Written(NamedTuple):
    """Exports an array that work on `stream` is still writing."""

    array: Array
    view: View
    stream: int

    def __dlpack_device__(self) -> object:
        return self.array.__dlpack_device__()

    def __dlpack__(self, *, stream: int | None = None, **_: object) -> object:
        assert self.view.device
        event = record_event(open_device(self.view.device), self.stream)
        if stream is None:  # JAX has no stream to name, so it won't wait for the default one.
            _native.wait(event)
        elif stream != NO_WAIT:
            _native.wait(event, stream)
        return self.array.__dlpack__(stream=stream)


# JAX lists the capsules of a GPU's buffer without a lock, so two threads that make or release them
# at once corrupt the heap. A release may start inside an export, by garbage collection.
_jax_capsules = threading.RLock()
os.register_at_fork(
    before=_jax_capsules.acquire,
    after_in_parent=_jax_capsules.release,
    after_in_child=_jax_capsules.release,
)


class _JaxCapsule:
    """Releases a capsule under that lock, whichever thread drops it."""

    def __init__(self, owner: object) -> None:
        self.owner, self.lock = owner, _jax_capsules

    def __del__(self) -> None:
        with self.lock:
            del self.owner


# Compiled, these two take half the time, and the zeros don't come from the host.
@functools.lru_cache(1024)
def _jax_zeros(
    jax: ModuleType, device: object, shape: tuple[int, ...], dtype: str
) -> Callable[[], Array]:
    """Each result is a new buffer that nothing shares, so we may write into it."""
    sharding = jax.sharding.SingleDeviceSharding(device)
    zeros = jax.jit(lambda: jax.numpy.zeros(shape, dtype), out_shardings=sharding)
    return cast(Callable[[], Array], zeros)


@functools.cache
def _jax_copy(jax: ModuleType) -> Callable[[Array], Array]:
    return cast(Callable[[Array], Array], jax.jit(jax.numpy.copy))


class Jax(Framework):
    """It has no current stream, so the work goes on one of ours, joined to its own by events."""

    can_allocate = narrows = publishing_joins = True

    def __init__(self, jax: ModuleType) -> None:
        self.jax = jax

    def check_readable(self, x: Array) -> None:
        if isinstance(x, self.jax.core.Tracer):
            raise TypeError(
                "warpfold can't reduce an array that JAX is tracing, as under jit, grad or vmap: "
                "call it outside them, or through jax.pure_callback"
            )

    def view(self, x: Array, stream: int, gpu: str) -> View:
        with _jax_capsules:
            view = super().view(x, stream, gpu)
        view.owner = _JaxCapsule(view.owner)
        return view

    def flatten(self, x: Array, shape: tuple[int, ...]) -> Array:
        return self.jax.numpy.broadcast_to(x, shape).ravel()

    def narrow(self, result: ElementType) -> ElementType:
        return type_of(self.jax.dtypes.canonicalize_dtype(np.dtype(result.name)))

    def empty(self, like: Array, shape: tuple[int, ...], result: ElementType) -> Array:
        (device,) = like.devices()
        with self.jax.ensure_compile_time_eval():  # A caller may be tracing other arrays.
            return _jax_zeros(self.jax, device, shape, result.name)()

    def publish(self, array: Array, view: View, stream: int) -> Array:
        if 0 in view.shape:
            return array
        # An imported array is ready once the stream that JAX named has reached that point. To copy
        # it, JAX's only compute stream waits for that, so it can't overwrite a donated input early.
        with self.jax.ensure_compile_time_eval():
            return _jax_copy(self.jax)(self.jax.numpy.from_dlpack(_Written(array, view, stream)))

    def adopt(self, like: Array, values: Array, result: ElementType) -> Array:
        (device,) = like.devices()
        return self.jax.device_put(_results.finish(np.asarray(values), result), device)


OTHER = Framework()
# By the type of an array; None for one that is not read through DLPack.
known: dict[type, Framework | None] = {}
readers: dict[type, Reader] = {}


@functools.cache
def _instance(maker: Callable[[ModuleType], Framework], module: str) -> Framework:
    return maker(sys.modules[module])


def exports_arrow(kind: type) -> bool:
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")


def _identify(x: Array) -> Framework | None:
    for maker, module, name in (
        (Torch, "torch", "Tensor"),
        (CuPy, "cupy", "ndarray"),
        (Jax, "jax", "Array"),
    ):
        if isinstance(x, getattr(sys.modules.get(module), name, ())):
            return _instance(maker, module)
    # Arrow's arrays may have nulls, which their DLPack export refuses or drops.
    if isinstance(x, np.ndarray) or exports_arrow(type(x)) or not hasattr(type(x), "__dlpack__"):
        return None
    return OTHER


def of(x: Array) -> Framework | None:
    try:
        return known[type(x)]
    except KeyError:
        framework = _identify(x)
    if framework and (reader := framework.reader(type(x))):
        readers[type(x)] = reader
    return known.setdefault(type(x), framework)


def check_readable(x: object) -> None:
    """For any object whose values are about to be read by other means than a call's view."""
    if framework := of(x):
        framework.check_readable(x)


def as_number(x: Array) -> Array:
    """A framework's array of no dimensions as Python's number, since NumPy can't read a GPU's.
    Anything else stays as it is."""
    check_readable(x)
    framework = of(x)
    return x.item() if framework and framework.can_allocate and not x.shape else x


def holds_numbers(array: Array) -> bool:
    """Whether a NumPy array holds neither Python's objects nor records."""
    # The type bfloat16 has the same letter as records, but not their class.
    return array.dtype.type not in (np.object_, np.void)


def is_plain(x: Array) -> bool:
    """Whether it is an array of numbers in memory, with no mask, nulls or chunks."""
    if isinstance(x, np.ndarray):
        return holds_numbers(x) and not isinstance(x, np.ma.MaskedArray)
    return of(x) is not None


def _view_on_host(x: Array) -> View | None:
    """Of a plain NumPy array of any class and type, or of pyarrow's numbers if none is null."""
    if not isinstance(x, np.ndarray):
        kind = type(x)
        is_arrow = is_a(kind, "pyarrow", "FloatingPointArray") or is_a(
            kind, "pyarrow", "IntegerArray"
        )
        if not is_arrow or x.null_count:
            return None
        x = x.to_numpy()
    elif not is_plain(x):
        return None
    array, element = np.asarray(x), type_of(x.dtype)
    if not element.is_numpy:
        array = array.view(element.storage)
    elif array.dtype.names:  # A type of number may have fields laid over it.
        array = array.view(array.dtype.str)
    return _native.view_array(array, element.code)


def view_at(location: Location, x: Array) -> View | None:
    """Views one of a call's arrays, unless it is not plain, and takes note of where it is."""
    framework = location.framework if x is location.like else of(x)
    if not framework:
        return _view_on_host(x)
    framework.check_readable(x)
    device = framework.device(x)
    if not device:
        return _native.view_dlpack(framework.export(x, None), None)
    if not location.device:
        location.framework, location.like, location.device = framework, x, device
        location.stream = framework.stream(x, device)
    if device != location.device:
        raise ValueError(f"the arrays are on different GPUs, {location.device} and {device}")
    is_own = framework is location.framework
    is_ordered = is_own and framework.orders_memory
    view = framework.view(x, NO_WAIT if is_ordered else location.stream, device)
    location.must_hold |= not is_ordered
    if is_own and framework.publishing_joins and not view.is_copy:
        view.owner = x
    return view


def numpy_mask(where: Array) -> Array:
    """A framework's bools in host memory as NumPy's, with no copy. Anything else stays as it is."""
    check_readable(where)
    framework = of(where)
    if not framework or framework.device(where):
        return where
    view = _native.view_dlpack(framework.export(where, None), None)
    if view.type is not BOOL:
        raise TypeError(f"where is an array of bools, not of {view.type}")
    return np.asarray(view)


def flatten(x: Array, shape: tuple[int, ...]) -> Array:
    """A copy of x, broadcast to that shape, as a vector. It is a View if it is on the host."""
    if isinstance(x, View):
        return np.asarray(x).astype(x.type.storage, "C").ravel()
    framework = of(x)
    assert framework
    return framework.flatten(x, shape)


_native.set_hooks(
    TYPES,
    readers,
    of,
    view_at,
    flatten,
    functools.lru_cache(256)(_native.create_map),
    check_readable,
)
