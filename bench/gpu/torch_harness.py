"""What the comparisons with PyTorch share: calls through ctypes, data, checks and timing."""

from __future__ import annotations

import ctypes
import statistics
import sys
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import NamedTuple

import torch

GIB = 1 << 30
STRETCH_BYTES = GIB // 4  # arrays repeat this much random data, far more than any cache
ROUNDS = 7
KINDS = ("normal", "lognormal", "half-zeros", "wide", "any")
SUM, MEAN, VAR, NORM2, DOT, MAX = 1, 3, 4, 7, 8, 10
KEEP_STATS = 0x1FFE & ~(1 << DOT)


class Type(NamedTuple):
    name: str
    code: int
    dtype: torch.dtype
    size: int  # in bytes


U8 = Type("u8", 5, torch.uint8, 1)
I32 = Type("i32", 3, torch.int32, 4)
I64 = Type("i64", 4, torch.int64, 8)
BF16 = Type("bf16", 10, torch.bfloat16, 2)
F32 = Type("f32", 11, torch.float32, 4)
F64 = Type("f64", 12, torch.float64, 8)


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("rank", c_uint32),
        ("shape", c_uint64 * 8),
        ("strides", c_int64 * 8),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("threads", c_uint32),
        ("device", c_void_p),
        ("stream", c_void_p),
        ("flags", c_uint32),
        ("scalar_count", c_uint32),
        ("ddof", c_uint64),
        ("map", c_void_p),
        ("scalars", POINTER(ctypes.c_double)),
        ("placement", c_void_p),
        ("mask", c_void_p),
        ("if_empty", c_void_p),
        ("scratch", c_void_p),
        ("scratch_bytes", c_uint64),
    )


def options(**fields: object) -> object:
    return byref(Options(size=ctypes.sizeof(Options), **fields))


def views(tensors: Sequence[torch.Tensor], element: Type) -> ctypes.Array[Array]:
    """The caller keeps the tensors alive."""
    made = (Array * len(tensors))()
    for view, tensor in zip(made, tensors):
        view.data, view.type, view.rank = tensor.data_ptr(), element.code, tensor.dim()
        view.shape[: view.rank], view.strides[: view.rank] = tensor.shape, tensor.stride()
    return made


def sample(kind: str, count: int, element: Type) -> torch.Tensor:
    """Random data of the kinds that src/samples makes."""
    if kind == "any":
        bits = torch.randint(256, (count * element.size,), dtype=torch.uint8, device="cuda")
        return torch.nan_to_num(bits.view(element.dtype), nan=1.0, posinf=1.0, neginf=-1.0)
    values = torch.randn(count, dtype=torch.float64, device="cuda")
    if kind == "lognormal":
        values = values.exp()
    elif kind == "half-zeros":
        values = values.masked_fill(torch.rand_like(values) < 0.5, 0.0)
    elif kind == "wide":
        values = torch.exp2(torch.rand_like(values) * 80 - 40).copysign(values)
    return values.to(element.dtype)


class Bench:
    """PyTorch's default stream is the legacy default stream, which NULL names in warpfold."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.wf_last_error.restype = c_char_p
        self.eviction = torch.zeros(GIB, dtype=torch.float32, device="cuda")
        self.result = torch.zeros(1, dtype=torch.float64, device="cuda")
        self.result_address = c_void_p(self.result.data_ptr())
        self.device = self.make("wf_device_open", b"cuda:0")
        self.workspace = self.make("wf_workspace_create", self.device)

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, name)(*arguments):
            sys.exit(f"{name}: {self.library.wf_last_error().decode()}")

    def make(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        return handle

    def saved(self, accumulator: c_void_p) -> bytes:
        size = c_uint64()
        self.call("wf_accumulator_save", accumulator, None, c_uint64(0), byref(size), None)
        state = ctypes.create_string_buffer(size.value)
        self.call(
            "wf_accumulator_save", accumulator, state, c_uint64(size.value), byref(size), None
        )
        return state.raw

    def on_cpu(
        self,
        operations: int,
        element: Type,
        operands: Sequence[Sequence[torch.Tensor]],
        repeats: int = 1,
        how: object = None,
    ) -> c_void_p:
        """The state of the lists of arrays, x and perhaps y, as if they came `repeats` times."""
        copies = [[tensor.cpu() for tensor in tensors] for tensors in operands]
        x, y = [*(views(tensors, element) for tensors in copies), None][:2]
        once, whole = (self.make("wf_accumulator_create", operations, None) for _ in range(2))
        self.call("wf_accumulator_add_arrays", once, x, y, c_uint64(len(copies[0])), how)
        for _ in range(repeats):
            self.call("wf_accumulator_merge", whole, once, None)
        self.library.wf_accumulator_destroy(once)
        return whole

    def microseconds(self, run: Callable[[], object]) -> float:
        """The GPU's time alone: the eviction is lengthened until it outlasts Python's calls."""
        for passes in (2, 8, 32, 128):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            for _ in range(passes):
                self.eviction.sum()
            start.record()
            run()
            end.record()
            is_hidden = not start.query()
            end.synchronize()
            if is_hidden:
                return float(start.elapsed_time(end)) * 1e3
        sys.exit("a call waits for the GPU, so its overhead can't be hidden")

    def check(self, ours: Callable[[], object], op: int, reference: c_void_p) -> None:
        wanted = ctypes.c_double()
        self.call("wf_accumulator_result", reference, op, byref(wanted), F64.code, None)
        self.result.fill_(-1.0)
        ours()
        self.call("wf_workspace_check", self.workspace, None)
        if float(self.result.item()).hex() != wanted.value.hex():
            sys.exit(f"the GPU gives {self.result.item()!r} and the CPU {wanted.value!r}")

    def race(self, ours: Callable[[], object], peer: Callable[[], object]) -> list[float]:
        """Medians. The two take turns, after a run that loads the peer's kernels."""
        peer()
        rounds = [(self.microseconds(ours), self.microseconds(peer)) for _ in range(ROUNDS)]
        return [statistics.median(times) for times in zip(*rounds)]

    def accumulate(
        self, op: int, x: ctypes.Array[Array], reference: c_void_p, peer: Callable[[], object]
    ) -> list[float]:
        """Checks, then times, an accumulator on the GPU that keeps what the reference does."""
        operations = self.library.wf_accumulator_operations(reference)
        state = self.make("wf_accumulator_create", operations, options(device=self.device))
        count, space, result = c_uint64(len(x)), self.workspace, self.result_address

        def ours() -> None:
            self.call("wf_accumulator_reset", state, None)
            self.call("wf_accumulator_add_async", state, x, None, count, space, None)
            self.call("wf_accumulator_result_async", state, op, result, F64.code, space, None)

        self.check(ours, op, reference)
        if self.saved(state) != self.saved(reference):
            sys.exit("the GPU's and the CPU's states differ")
        times = self.race(ours, peer)
        self.library.wf_accumulator_destroy(state)
        self.library.wf_accumulator_destroy(reference)
        return times


def start(usage: str | None) -> tuple[Bench, set[str]]:
    """Reads the command line, which is the library and then the words that choose rows."""
    if len(sys.argv) < 2:
        sys.exit(usage)
    torch.manual_seed(1)
    bench = Bench(sys.argv[1])
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    return bench, set(" ".join(sys.argv[2:]).split())
