"""Times reductions by key beside PyTorch's index_add_, and beside one reading of the input.

Each result is first compared, bit for bit, with that of segments of the sorted data.

Usage: compare_torch_keys.py LIBWARPFOLD [vectors] [rows] [slower]
"""

from __future__ import annotations

import ctypes
import statistics
import sys
from collections.abc import Callable
from ctypes import byref, c_int32, c_uint64, c_void_p

import torch
from torch import Tensor
from torch_harness import BF16, F32, F64, I32, I64, SUM, Bench, Type, options, sample, start, views

ELEMENTS = 1 << 28
GROUPS = (100, 4096, 100_000, 1_000_000, 16_000_000)
ORDERS = ("uniform", "power law", "sorted")
COUNT, ARGMIN, ARGMAX = 2, 11, 12
STATS = (SUM, COUNT, 3, 4, 5, 9, 10, ARGMIN, ARGMAX)
ROUNDS = 3


class Statistic(ctypes.Structure):
    _fields_ = (("op", c_int32), ("type", c_int32), ("results", c_void_p), ("if_empty", c_void_p))


def make_keys(order: str, count: int, groups: int) -> Tensor:
    """In the power law, a key's share falls as 1 over its rank, and the ranks are shuffled."""
    if order == "power law":
        ranks = ((groups + 1) ** torch.rand(count, device="cuda", dtype=torch.float64)).long() - 1
        return torch.randperm(groups, device="cuda", dtype=torch.int32)[ranks.clamp(0, groups - 1)]
    keys = torch.randint(groups, (count,), device="cuda", dtype=torch.int32)
    return keys.sort().values if order == "sorted" else keys


class Reduction:
    """An asynchronous call by key along axis 0, with its results and its best scratch."""

    zero = c_uint64(0)

    def __init__(
        self,
        bench: Bench,
        ops: tuple[int, ...],
        x: Tensor,
        element: Type,
        keys: Tensor,
        groups: int,
    ) -> None:
        self.bench, self.ops, self.x, self.element, self.keys = bench, ops, x, element, keys
        self.types = [I64 if op in (COUNT, ARGMIN, ARGMAX) else element for op in ops]
        self.results, wanted = self.describe((groups, *x.shape[1:]))
        self.arguments = (wanted, len(ops), views([x], element), None, 1, views([keys], I32))
        self.groups, best = c_uint64(groups), c_uint64()
        on_gpu = options(device=bench.device)
        bench.call("wf_scratch_by_key", *self.arguments, self.groups, on_gpu, None, byref(best))
        self.scratch = torch.empty(best.value, dtype=torch.uint8, device="cuda")
        self.options = options(scratch=self.scratch.data_ptr(), scratch_bytes=best.value)

    def describe(self, shape: tuple[int, ...]) -> tuple[list[Tensor], ctypes.Array[Statistic]]:
        results = [torch.ones(shape, dtype=each.dtype, device="cuda") for each in self.types]
        rows = [
            Statistic(op, each.code, result.data_ptr(), ctypes.addressof(self.zero))
            for op, each, result in zip(self.ops, self.types, results)
        ]
        return results, (Statistic * len(rows))(*rows)

    def __call__(self) -> None:
        more = (self.groups, self.bench.workspace, self.options)
        self.bench.call("wf_reduce_by_key_many_async", *self.arguments, *more)

    def check(self) -> None:
        """Of rows, only the last column is compared."""
        self()
        self.bench.call("wf_workspace_check", self.bench.workspace, None)
        groups = self.groups.value
        keys, order = self.keys.sort(stable=True)
        ends = torch.searchsorted(keys, torch.arange(groups + 1, device="cuda", dtype=keys.dtype))
        column = self.x.view(len(keys), -1)[:, -1][order]
        results, wanted = self.describe((groups,))
        segments = (views([column], self.element), None, views([ends], I64), None)
        self.bench.call("wf_reduce_segments_many", wanted, len(self.ops), *segments)
        for op, got, truth in zip(self.ops, self.results, results):
            if op in (ARGMIN, ARGMAX):
                truth.copy_(order[(ends[:-1] + truth).clamp(max=len(keys) - 1)] * (ends.diff() > 0))
            last = got.view(groups, -1)[:, -1].contiguous()
            if not torch.equal(last.view(torch.uint8), truth.view(torch.uint8)):
                sys.exit(f"operation {op} by key differs from that of the sorted data")


def milliseconds(bench: Bench, *runs: Callable[[], object]) -> list[float]:
    """Medians. The runs take turns. One that takes over 20 ms is timed only once."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(ROUNDS):
        for run, own in zip(runs, times):
            if not own or own[0] < 20:
                own.append(bench.microseconds(run) / 1e3)
    return [statistics.median(own) for own in times]


def race(bench: Bench, x: Tensor, element: Type, order: str, groups: int) -> None:
    keys = make_keys(order, len(x), groups)
    ours = Reduction(bench, (SUM,), x, element, keys, groups)
    ours.check()
    sums = torch.zeros_like(ours.results[0])
    sums.index_add_(0, keys[:1], x[:1])

    def read() -> None:
        x.sum()
        keys.view(torch.float32).sum()

    read()
    time, peer, reading = milliseconds(bench, ours, lambda: sums.index_add_(0, keys, x), read)
    figures = f"{time:.2f} | {peer:.2f} | {peer / time:.2f} | {reading / time:.2f}"
    print(f"| {element.name} | {groups:,} | {order} | {figures} |", flush=True)


def print_heading(title: str) -> None:
    print(f"| {title} | Groups | Keys | ms | index_add_, ms | vs index_add_ | vs reading |")
    print("|---" * 7 + "|")


def vectors(bench: Bench) -> None:
    print_heading("Vector")
    for element in (F32, F64):
        x = sample("normal", ELEMENTS, element)
        for groups in GROUPS:
            for order in ORDERS:
                race(bench, x, element, order, groups)


def rows(bench: Bench) -> None:
    print_heading("Rows of 128")
    for element in (F32, BF16):
        x = sample("normal", 1 << 30, element).view(-1, 128)
        for order in ORDERS:
            race(bench, x, element, order, 1 << 19)


def slower(bench: Bench) -> None:
    print("| Slower work | Groups | Keys | sum, ms | stats: time | Any exponent: time | Both |")
    print("|---" * 7 + "|")
    for element in (F32, F64):
        normal, anything = (sample(kind, ELEMENTS, element) for kind in ("normal", "any"))
        for groups in GROUPS:
            for order in ORDERS if groups in (4096, 1_000_000) else ORDERS[:1]:
                keys = make_keys(order, ELEMENTS, groups)
                calls = [
                    Reduction(bench, ops, x, element, keys, groups)
                    for x in (normal, anything)
                    for ops in ((SUM,), STATS)
                ]
                for call in calls:
                    call.check()
                base, *others = milliseconds(bench, *calls)
                ratios = " | ".join(f"{time / base:.2f}" for time in others)
                print(
                    f"| {element.name} | {groups:,} | {order} | {base:.2f} | {ratios} |", flush=True
                )


def main() -> None:
    bench, words = start(__doc__)
    for table in (vectors, rows, slower):
        if not words or table.__name__ in words:
            table(bench)
            print()


if __name__ == "__main__":
    main()
