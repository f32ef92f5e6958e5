"""PyTorch, CuPy and JAX behind one interface. Making one raises Missing if it can't be used.

`put` and `get` copy from and to NumPy. `late` is as `put`, but the values arrive only after a long
kernel on the current stream; it also returns a function that says whether they still haven't.
`as_bools` gives bools that hold an array's bytes.
"""

import ctypes
import importlib
import os

import numpy as np
from support import on_emulator
from warpfold import _frameworks, _native

# About a tenth of a second.
STALL_CYCLES = 200_000_000


class Missing(Exception):
    pass


def load(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Missing(f"{name} can't be imported: {error}") from None


class Torch:
    def __init__(self, gpu):
        self.torch = load("torch")
        if gpu and not self.torch.cuda.is_available():
            raise Missing("PyTorch finds no GPU")
        self.device = self.torch.device("cuda:0" if gpu else "cpu")

    def put(self, array):
        return self.torch.from_numpy(np.array(array)).to(self.device)

    def get(self, array):
        return array.cpu().numpy()

    def owns(self, array):
        return isinstance(array, self.torch.Tensor) and array.device == self.device

    def as_bools(self, array):
        return array.view(self.torch.bool)

    def bfloat16(self, array):
        return self.put(array).bfloat16()

    def broadcast(self, array, shape):
        return array.expand(shape)

    def late(self, array):
        source = self.put(array)
        target = self.torch.zeros_like(source)
        self.torch.cuda._sleep(STALL_CYCLES)
        target.copy_(source)
        event = self.torch.cuda.current_stream().record_event()
        return target, lambda: not event.query()

    def new_stream(self):
        return self.torch.cuda.Stream()

    def using(self, stream):
        return self.torch.cuda.stream(stream)

    def wait_for(self, stream):
        self.torch.cuda.current_stream().wait_stream(stream)

    def synchronize(self):
        self.torch.cuda.synchronize()


class Exchange(ctypes.Structure):
    """DLPack's C exchange table."""

    DESCRIBE = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int32))
    STREAM = ctypes.PYFUNCTYPE(
        ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p)
    )
    NAME = b"dlpack_exchange_api"
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("unused", ctypes.c_void_p * 4),
        ("describe", DESCRIBE),
        ("current_stream", STREAM),
    )

    @classmethod
    def inside(cls, capsule):
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        pointer = signature(("PyCapsule_GetPointer", ctypes.pythonapi))
        return cls.from_address(pointer(capsule, cls.NAME))

    def capsule(self):
        """The table must outlast it."""
        signature = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        )
        make = signature(("PyCapsule_New", ctypes.pythonapi))
        return make(ctypes.addressof(self), self.NAME, None)


class EmulatedTorch(Torch):
    """Real tensors in the emulator's memory, which take the way that those on a GPU take.

    warpfold must read tensors through `framework` while they are in use, and through `reader` or
    through none.
    """

    class Framework(_frameworks.Torch):
        queue = _native.create_stream(_native.open_device("emu"))

        def device(self, x):
            return "emu"

        def stream(self, x, device):
            return self.queue

        def empty(self, like, shape, result):
            return self.adopt(like, np.full(shape, 77, result.storage), result)

        def adopt(self, like, values, result):
            return super().adopt(like, on_emulator(values), result)

        def flatten(self, x, shape):
            return self.torch.from_numpy(on_emulator(super().flatten(x, shape).numpy()))

        def assign(self, out, result):
            _native.synchronize(_native.open_device("emu"))
            super().assign(out, result)

    def __init__(self, gpu):
        super().__init__(gpu=False)
        self.framework = self.Framework(self.torch)
        real = self.framework.reader(self.torch.Tensor)
        assert real
        describe = Exchange.inside(real.exchange).describe

        def describe_on_gpu(tensor, found):
            status = describe(tensor, found)
            found[2], found[3] = 2, 0  # The device, after the address, is cuda:0.
            return status

        def current_stream(kind, number, stream):
            stream[0] = self.framework.queue
            return 0

        self.table = Exchange(
            version=(1, 3),
            describe=Exchange.DESCRIBE(describe_on_gpu),
            current_stream=Exchange.STREAM(current_stream),
        )
        like = self.torch.zeros(0)
        self.reader = real._replace(
            gpus=("emu",),
            allocator=lambda gpu, result, shape: lambda: self.framework.empty(like, shape, result),
            exchange=self.table.capsule(),
        )

    def put(self, array):
        return self.torch.from_numpy(on_emulator(array))

    def get(self, array):
        self.synchronize()
        return array.numpy()

    def bfloat16(self, array):
        bits = super().bfloat16(array).view(self.torch.int16)
        return self.put(bits.numpy()).view(self.torch.bfloat16)

    def synchronize(self):
        _native.synchronize(_native.open_device("emu"))


class CuPy:
    def __init__(self, gpu):
        self.cupy = load("cupy")
        if not self.cupy.is_available():
            raise Missing("CuPy finds no GPU")
        self.stall = self.cupy.RawKernel(
            'extern "C" __global__ void stall(long long cycles) {'
            " for (long long end = clock64() + cycles; clock64() < end;) {} }",
            "stall",
        )

    def put(self, array):
        return self.cupy.asarray(array, blocking=True)

    def get(self, array):
        return array.get()

    def owns(self, array):
        return isinstance(array, self.cupy.ndarray) and array.device.id == 0

    def as_bools(self, array):
        return array.view(bool)

    def bfloat16(self, array):
        try:
            return self.put(array.astype(load("ml_dtypes").bfloat16))
        except (TypeError, ValueError) as error:
            raise Missing(f"this CuPy has no bfloat16: {error}") from None

    def broadcast(self, array, shape):
        return self.cupy.broadcast_to(array, shape)

    def late(self, array):
        source = self.put(array)
        target = self.cupy.zeros_like(source)
        self.stall((1,), (1,), (np.int64(STALL_CYCLES),))
        target.data.copy_from_device_async(source.data, source.nbytes)
        event = self.cupy.cuda.get_current_stream().record()
        return target, lambda: not event.done

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def using(self, stream):
        return stream

    def wait_for(self, stream):
        self.cupy.cuda.get_current_stream().wait_event(stream.record())

    def synchronize(self):
        self.cupy.cuda.Device().synchronize()


class Jax:
    def __init__(self, gpu):
        # Otherwise JAX takes most of the memory from the other frameworks.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = jax = load("jax")
        jax.config.update("jax_enable_x64", True)
        try:
            self.device = jax.devices("gpu" if gpu else "cpu")[0]
        except RuntimeError as error:
            raise Missing(f"JAX finds no GPU: {error}") from None
        self.ballast_size = 2**27 if gpu else 2**13
        # JAX has no kernel that sleeps, so this is real work that the values depend on.
        self.churn = jax.jit(lambda x: jax.lax.fori_loop(0, 32, self._sine, x, unroll=True))
        self.release = jax.jit(lambda ballast, x: jax.numpy.where(ballast[0] < 2, x, 0))

    def _sine(self, _, x):
        return self.jax.numpy.sin(x)

    def put(self, array):
        return self.jax.device_put(np.array(array), self.device)

    def get(self, array):
        return np.asarray(array)

    def owns(self, array):
        return isinstance(array, self.jax.Array) and array.devices() == {self.device}

    def as_bools(self, array):
        return self.put(self.get(array).view(bool))

    def bfloat16(self, array):
        return self.put(array.astype(self.jax.numpy.bfloat16))

    def broadcast(self, array, shape):
        return self.jax.numpy.broadcast_to(array, shape)

    def late(self, array):
        source = self.put(array).block_until_ready()
        ballast = self.jax.numpy.ones(self.ballast_size, "float64", device=self.device)
        for _ in range(12):
            ballast = self.churn(ballast)
        return self.release(ballast, source), lambda: not ballast.is_ready()

    def synchronize(self):
        self.jax.block_until_ready(self.jax.live_arrays())


class Foreign:
    """An array of an unknown library, which only speaks DLPack and has a stream of its own."""

    def __init__(self, array, on_its_stream):
        self.array, self.on_its_stream = array, on_its_stream

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **keywords):
        with self.on_its_stream():
            return self.array.__dlpack__(**keywords)
