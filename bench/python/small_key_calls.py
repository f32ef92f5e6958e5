"""Times a small sum by key on the GPU from Python, beside PyTorch's index_add_.

A time is the mean of many calls in a row, with one wait at their end. By default warpfold also
waits in each call, to learn of a bad key; with check=False it doesn't, and nor does PyTorch.

Usage: PYTHONPATH=build/python python3 bench/python/small_key_calls.py
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

import torch
import warpfold

ELEMENTS, GROUPS = 100_000, 1000
CALLS, ROUNDS = 300, 9


def microseconds(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / CALLS * 1e6


def race(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    turns = [(microseconds(ours), microseconds(peer)) for _ in range(ROUNDS)]
    own, theirs = (statistics.median(times) for times in zip(*turns))
    print(f"| {name} | {own:.1f} | {theirs:.1f} | {theirs / own:.2f} |", flush=True)


def compare(name: str, dtype: torch.dtype, check: bool) -> None:
    x = torch.randn(ELEMENTS, dtype=dtype, device="cuda")
    keys = torch.randint(GROUPS, (ELEMENTS,), device="cuda")
    sums = warpfold.sum(x, by=keys, groups=GROUPS)
    if not torch.equal(sums.cpu(), warpfold.sum(x.cpu(), by=keys.cpu(), groups=GROUPS)):
        raise SystemExit("the GPU and the CPU disagree")
    race(
        f"{name} | New results | {check}",
        lambda: warpfold.sum(x, by=keys, groups=GROUPS, check=check),
        lambda: x.new_zeros(GROUPS).index_add_(0, keys, x),
    )
    race(
        f"{name} | In place | {check}",
        lambda: warpfold.sum(x, by=keys, initial=sums, out=sums, check=check),
        lambda: sums.index_add_(0, keys, x),
    )


def main() -> None:
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Type | Call | check | µs | index_add_, µs | vs index_add_ |\n" + "|---" * 6 + "|")
    for name, dtype in (("f32", torch.float32), ("f64", torch.float64)):
        for check in (True, False):
            compare(name, dtype, check)


if __name__ == "__main__":
    main()
