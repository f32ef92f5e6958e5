"""Times reductions by key beside NumPy's and, where they are installed, those of DuckDB, Polars and
PyTorch, on every core."""

import argparse
import ctypes
import importlib
import math
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import numpy.typing as npt
from arrays import TYPES, Floats, view
from harness import Library, Statistic, median_seconds, processor_name

Keys = npt.NDArray[np.int64]
Rival = Callable[[], object]

WF_SUM = 1
# The operations of `stats`, and whether each gives an integer.
STATS = {1: False, 2: True, 3: False, 4: False, 5: False, 9: False, 10: False, 11: True, 12: True}
KINDS = ("uniform", "power law", "sorted")
ROUNDS = 3
CHECKED_GROUPS = 4
IF_EMPTY = ctypes.c_int64(0)


def optional(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


duckdb, polars, torch = map(optional, ("duckdb", "polars", "torch"))


def make_keys(random: np.random.Generator, kind: str, count: int, groups: int) -> Keys:
    """Under the power law, a key's share falls as one over its rank. The ranks are shuffled."""
    if kind == "power law":
        ranks = np.exp(random.random(count) * math.log(groups + 1)).astype(np.int64) - 1
        return random.permutation(groups)[np.minimum(ranks, groups - 1)]
    if kind == "sorted":
        return np.repeat(np.arange(groups), random.multinomial(count, np.full(groups, 1 / groups)))
    return random.integers(0, groups, count)


def by_key(
    library: Library, ops: dict[int, bool], x: Floats, keys: Keys, groups: int
) -> Callable[[], Floats]:
    """A call that gives the first operation's results. Like its peers, it allocates them."""
    shape, types = (
        (groups, *x.shape[1:]),
        [np.dtype(np.int64) if i else x.dtype for i in ops.values()],
    )
    statistics = (Statistic * len(ops))(
        *(
            Statistic(op, TYPES[each.name], None, ctypes.addressof(IF_EMPTY))
            for op, each in zip(ops, types)
        )
    )
    inputs = statistics, len(ops), view(x), None, 1, view(keys), ctypes.c_uint64(groups)

    def call() -> Floats:
        results: list[npt.NDArray[Any]] = [np.empty(shape, each) for each in types]
        for statistic, each in zip(statistics, results):
            statistic.results = each.ctypes.data
        library.call("wf_reduce_by_key_many", *inputs, library.options)
        return results[0]

    return call


def checked_sum(library: Library, x: Floats, keys: Keys, groups: int) -> Rival:
    """Some of the sums must have the bits of the whole-array path."""
    ours = by_key(library, {WF_SUM: False}, x, keys, groups)
    results, alone = ours().reshape(groups, -1), np.empty(1, x.dtype)
    output = ctypes.c_void_p(alone.ctypes.data), TYPES[x.dtype.name]
    for key in keys[:: keys.size // CHECKED_GROUPS]:
        elements = x.reshape(keys.size, -1)[:, -1][keys == key]
        library.call("wf_reduce", WF_SUM, view(elements), None, *output, library.options)
        if alone.tobytes() != results[key, -1].tobytes():
            sys.exit(f"the sum of key {key} is {results[key, -1]}, but alone it is {alone[0]}")
    return ours


def race(ours: Rival, others: list[Rival | None], rounds: int = ROUNDS) -> str:
    """Our time, and each other's over it. A pause lets the last rival's threads sleep."""
    pause = 0.02 if rounds == ROUNDS else 0
    mine, *theirs = median_seconds([ours, *filter(None, others)], rounds, pause)
    ratios = (f"{theirs.pop(0) / mine:.2f}" if other else "" for other in others)
    return f"{mine * 1e3:.3g} | {' | '.join(ratios)}"


def group_bys(x: Floats, keys: Keys) -> list[Rival | None]:
    """DuckDB's and Polars', each on a table of its own."""
    rivals: list[Rival | None] = [None, None]
    if duckdb:
        database = duckdb.connect()
        database.register("arrays", {"k": keys, "x": x})
        database.execute("create table t as select * from arrays")
        rivals[0] = lambda: database.execute("select k, sum(x) from t group by k").fetchnumpy()
    if polars:
        frame = polars.DataFrame({"k": keys, "x": x})
        rivals[1] = lambda: frame.group_by("k").agg(polars.col("x").sum())
    return rivals


def scatter_adds(x: Floats, keys: Keys, groups: int, with_numpy: bool) -> list[Rival | None]:
    shape = (groups, *x.shape[1:])
    rivals: list[Rival | None] = [None, None]
    if torch:
        index, source = torch.from_numpy(keys), torch.from_numpy(x)
        rivals[0] = lambda: torch.zeros(shape, dtype=source.dtype).index_add_(0, index, source)
    if with_numpy:
        rivals[1] = lambda: np.add.at(np.zeros(shape, x.dtype), keys, x)
    return rivals


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def compare_vectors(library: Library, random: np.random.Generator, x: Floats) -> None:
    heading(
        "Groups", "Keys", "`sum`", "`np.bincount`", "DuckDB", "Polars", "`stats`", "Any exponent"
    )
    wild = random.integers(0, 0x7FF << 52, x.size).view(np.float64)
    np.copysign(wild, x, out=wild)
    for groups in (100, 10**6):
        for kind in KINDS:
            keys = make_keys(random, kind, x.size, groups)
            others = [
                partial(np.bincount, keys, x, groups),
                *group_bys(x, keys),
                by_key(library, STATS, x, keys, groups),
                checked_sum(library, wild, keys, groups),
            ]
            cells = race(checked_sum(library, x, keys, groups), others)
            print(f"| {groups:,} | {kind} | {cells} |", flush=True)


def compare_shapes(library: Library, random: np.random.Generator, x: Floats) -> None:
    heading("Data", "Groups", "Keys", "`sum`", "`index_add_`", "`np.add.at`")
    floats = np.resize(x.astype(np.float32), 3650 * 64800)
    cases = [
        (x, (10**3,), 100, "uniform"),
        (x, (10**4,), 1000, "uniform"),
        (x, (10**5,), 1000, "uniform"),
        (x, (10**5,), 10**5, "uniform"),
        (x, (10**3,), 10**6, "uniform"),
        (x, (10**5,), 10**7, "uniform"),
        (floats, (10**7, 3), 1000, "uniform"),
        (floats, (10**7, 3), 10**6, "uniform"),
        *((floats, (10**6, 128), 2**16, kind) for kind in KINDS),
        (floats, (3650, 64800), 12, "months"),
    ]
    for source, shape, groups, kind in cases:
        data = source[: math.prod(shape)].reshape(shape)
        months = np.arange(shape[0]) % 365 * 12 // 365
        keys = months if kind == "months" else make_keys(random, kind, shape[0], groups)
        # On rows, np.add.at takes seconds.
        others = scatter_adds(data, keys, groups, with_numpy=data.ndim == 1)
        rounds = 101 if data.size + groups < 10**7 else ROUNDS
        cells = race(checked_sum(library, data, keys, groups), others, rounds)
        name = f"{' by '.join(f'{extent:,}' for extent in shape)} `f{8 * data.itemsize}`"
        print(f"| {name} | {groups:,} | {kind} | {cells} |", flush=True)


def accumulate(library: Library, ops: int, x: Floats, keys: Keys, groups: int, piece: int) -> None:
    made, shape = ctypes.c_void_p(), ctypes.byref(ctypes.c_uint64(groups))
    library.call("wf_accumulator_create_shaped", ops, 1, shape, None, ctypes.byref(made))
    for first in range(0, x.size, piece):
        part = slice(first, first + piece)
        inputs = view(x[part]), None, 1, view(keys[part])
        library.call("wf_accumulator_add_by_key", made, *inputs, library.options)
    library.destroy(made)


def compare_accumulators(library: Library, random: np.random.Generator, x: Floats) -> None:
    heading("Accumulator of 10⁷ `f64`", "Groups", "One call", "Pieces of 10⁵")
    for name, ops in (("sum", 1 << WF_SUM), ("stats", sum(1 << op for op in STATS))):
        for groups in (100, 10**6):
            keys = make_keys(random, "uniform", x.size, groups)
            adding = partial(accumulate, library, ops, x, keys, groups)
            cells = race(partial(adding, x.size), [partial(adding, 10**5)])
            print(f"| `{name}` | {groups:,} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libwarpfold.so")
    library, random = Library(parser.parse_args().library, threads=0), np.random.default_rng(1)
    peers = (f"{each.__name__} {each.__version__}" for each in (np, duckdb, polars, torch) if each)
    print(f"{processor_name()}, {len(os.sched_getaffinity(0))} cores; {', '.join(peers)}.")
    print("Our time in ms, and then each other time over that; medians, with `i64` keys.")
    print("The first table is for 3 * 10⁷ normal `f64`, and its last two columns are our own.")
    print("Our calls go through `ctypes`, whose time is included.")
    x = random.standard_normal(3 * 10**7)
    compare_vectors(library, random, x)
    compare_shapes(library, random, x)
    compare_accumulators(library, random, x[: 10**7])


if __name__ == "__main__":
    main()
