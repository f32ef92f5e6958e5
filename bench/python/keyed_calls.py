"""Times the ways of reducing by key on which the Python layer has work of its own to do, each
beside NumPy's or Dask's inexact way to the same answer.

Each answer is checked first.

Usage: PYTHONPATH=build/python python3 bench/python/keyed_calls.py
"""

from __future__ import annotations

import statistics
import timeit
from typing import Any

import dask.array as da
import numpy as np
import warpfold
from numpy.typing import NDArray

# Each call of warpfold's, and the peer's.
CALLS = {
    "sum(x, by=by)": "bincount(by, x)",
    "sum(x, by=by, groups=groups)": "bincount(by, x, groups)",
    "sum(x, by=by, initial=zeros)": "at(add, zeros.copy())",
    "sum(x, by=by, initial=totals, out=totals)": "at(add, totals)",
    "max(x, by=by, groups=groups, initial=0)": "at(maximum, zeros.copy())",
    "sum(lazy, by=lazy_by, groups=groups).compute()": (
        "da.bincount(lazy_by, lazy, groups).compute()"
    ),
}
SIZES = ((100, 10), (4_000_000, 1_000), (4_000_000, 500_000))
CHUNKS, ROUNDS = 4, 5


def operands(count: int, groups: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    x, by = random.normal(size=count), random.permutation(count) % groups

    def at(operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        operation.at(values, by, x)
        return values

    lazy, lazy_by = (da.from_array(each, count // CHUNKS, name=False) for each in (x, by))
    arrays = {"x": x, "by": by, "zeros": np.zeros(groups), "totals": np.zeros(groups)}
    return arrays | {"lazy": lazy, "lazy_by": lazy_by, "groups": groups, "at": at, "da": da}


def main() -> None:
    print("| Call | Elements | Groups | µs | The peer's µs |\n|---|---|---|---|---|")
    for count, groups in SIZES:
        for ours, theirs in CALLS.items():
            if "lazy" in ours and count == SIZES[0][0]:
                continue
            sides = [
                (text, vars(module) | operands(count, groups))
                for text, module in ((ours, warpfold), (theirs, np))
            ]
            if not np.allclose(*(eval(text, names) for text, names in sides)):
                raise SystemExit(f"{ours} is not near {theirs}")
            number = max(1, 100_000 // count)
            turns = [
                [timeit.timeit(text, globals=names, number=number) for text, names in sides]
                for _ in range(ROUNDS)
            ]
            times = [statistics.median(own) / number * 1e6 for own in zip(*turns)]
            print(f"| `{ours}` | {count:,} | {groups:,} | {times[0]:,.1f} | {times[1]:,.1f} |")


if __name__ == "__main__":
    main()
