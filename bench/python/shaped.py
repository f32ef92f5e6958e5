"""Times accumulators with many outputs, and Dask's mean over one-row chunks beside Dask's own.

Each answer is checked first.

Usage: PYTHONPATH=build/python python3 bench/python/shaped.py
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

import dask.array as da
import numpy as np
import warpfold
from warpfold import Accumulator

OUTPUTS, CHUNKS, CHUNK_LENGTH, ROUNDS = 1_000_000, 64, 500_000, 5


def medians(*calls: Callable[[], object]) -> list[float]:
    """In milliseconds. The calls take turns, so that a slow spell falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, own in zip(calls, times):
            start = time.perf_counter()
            call()
            own.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(own) for own in times]


def steps(operation: str, result: str) -> dict[str, float]:
    rows = np.random.default_rng(0).normal(size=(8, OUTPUTS))
    total = Accumulator(operation, OUTPUTS).add(rows, 0)
    other = Accumulator(operation, OUTPUTS).add(rows[:1], 0)
    if not np.allclose(total.result(result), getattr(rows, result)(0)):
        raise SystemExit(f"the {result} is wrong")
    saved = total.save()
    offsets = (np.arange(OUTPUTS + 1) > OUTPUTS // 2).astype(np.int64)
    calls: dict[str, Callable[[], object]] = {
        "Add one value to one output": lambda: total.add(rows[0, :1], segments=offsets),
        "Add a row to a new accumulator": lambda: Accumulator(operation, OUTPUTS).add(rows[:1], 0),
        "Add a row": lambda: total.add(rows[:1], 0),
        "Add 8 rows": lambda: total.add(rows, 0),
        "Merge": lambda: total.merge(other),
        "Round": lambda: total.result(result),
        "Save": total.save,
        "Load": lambda: Accumulator.load(saved),
    }
    return dict(zip(calls, medians(*calls.values())))


def main() -> None:
    mean, stats = steps("mean", "mean"), steps("stats", "var")
    print(f"| {OUTPUTS:,} outputs of `f64` | `mean`, ms | `stats`, ms |\n|---|---|---|")
    for name in mean:
        print(f"| {name} | {mean[name]:.3g} | {stats[name]:.3g} |")

    rows = np.random.default_rng(1).normal(size=(CHUNKS, CHUNK_LENGTH))
    x = da.from_array(rows, chunks=(1, CHUNK_LENGTH), name=False)
    ours, theirs = warpfold.mean(x, axis=0), x.mean(axis=0)
    if not np.array_equal(ours.compute(), warpfold.mean(rows, axis=0)):
        raise SystemExit("the mean of the chunks is not that of the whole")
    our_time, their_time = medians(ours.compute, theirs.compute)
    print(
        f"\nmean(axis=0) of {CHUNKS} Dask chunks of 1 x {CHUNK_LENGTH:,}: {our_time:.0f} ms, "
        f"{our_time / their_time:.1f} times Dask's own {their_time:.0f} ms"
    )


if __name__ == "__main__":
    main()
