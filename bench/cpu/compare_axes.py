"""Times reductions along axes and over segments beside NumPy's, on every core. Needs numpy."""

import ctypes
import os
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt
from arrays import TYPES, Floats, view
from harness import WF_F64, Library, median_seconds, parse_command_line, processor_name

OPERATIONS = {"sum": 1, "mean": 3, "var": 4, "max": 10}
# The length of a row, and the axis to reduce.
TABLES = {
    "rows of 4096": (4096, 1),
    "4096 columns": (4096, 0),
    "4 columns": (4, 0),
    "rows of 16": (16, 1),
}
ROUNDS = 3
SUM_ROUNDS = 15
WF_U64 = 8
CHECKED_GROUPS = 32

Offsets = npt.NDArray[np.int64]


def reduce_groups(library: Library, operation: str, x: Floats, groups: int | Offsets) -> Floats:
    """Along an axis, or over segments. Like NumPy, it allocates its results."""
    if isinstance(groups, int):
        name, count, how = "wf_reduce_axes", x.shape[1 - groups], 1 << groups
    else:
        name, count = "wf_reduce_segments", groups.size - 1
    results: Floats = np.empty(count, x.dtype)
    inputs = OPERATIONS[operation], view(x), None, how if isinstance(groups, int) else view(groups)
    library.call(
        name, *inputs, ctypes.c_void_p(results.ctypes.data), TYPES[x.dtype.name], library.options
    )
    return results


def check(
    library: Library, operation: str, results: Floats, group: Callable[[int], Floats]
) -> None:
    """Some of the results, spread evenly, must have the bits of the whole-array path."""
    alone: Floats = np.empty(1, results.dtype)
    output = ctypes.c_void_p(alone.ctypes.data), TYPES[alone.dtype.name]
    for i in np.unique(np.linspace(0, results.size - 1, CHECKED_GROUPS, dtype=int)):
        library.call(
            "wf_reduce", OPERATIONS[operation], view(group(i)), None, *output, library.options
        )
        if alone.tobytes() != results[i].tobytes():
            sys.exit(f"{operation} of group {i} is {results[i]}, but alone it is {alone[0]}")


def race(rivals: list[Callable[[], object]], size: int, rounds: int = ROUNDS) -> str:
    """A cell for each rival but the last, which is NumPy."""
    *mine, peer = median_seconds(rivals, rounds)
    return " | ".join(f"{size / each / 1e9:.1f} ({peer / each:.2f})" for each in mine)


def read_all(library: Library, x: Floats) -> None:
    """Adds the bytes as 64-bit integers, in order, which takes as long as the memory does."""
    data, count = ctypes.c_void_p(x.ctypes.data), ctypes.c_uint64(x.nbytes // 8)
    result = ctypes.byref(ctypes.c_double())
    library.call("wf_sum", data, count, WF_U64, result, WF_F64, library.options)


def checked_rivals(
    library: Library, operation: str, table: Floats, axis: int
) -> list[Callable[[], object]]:
    ours = partial(reduce_groups, library, operation, table, axis)
    check(library, operation, ours(), (table if axis else table.T).__getitem__)
    return [ours, partial(getattr(table, operation), axis)]


def measure_table(library: Library, operation: str, table: Floats, axis: int) -> str:
    rivals = checked_rivals(library, operation, table, axis)
    if operation != "sum":
        return race(rivals, table.nbytes)
    return race([partial(read_all, library, table), *rivals], table.nbytes, SUM_ROUNDS)


def measure_redone(library: Library, table: Floats, axis: int) -> str:
    """Two huge elements that cancel leave every group's sum undecided."""
    groups = table if axis else table.T
    kept = groups[:, :2].copy()
    groups[:, :2] = 1e35, -1e35
    cell = race(checked_rivals(library, "sum", table, axis), table.nbytes)
    groups[:, :2] = kept
    return cell


def uneven_offsets(random: np.random.Generator, count: int) -> Offsets:
    """Four huge segments hold half of the elements, and the others have from 1 to 31."""
    lengths = random.integers(1, 32, count // 32)
    lengths[:: lengths.size // 4] = count // 8
    ends = np.cumsum(lengths)
    offsets: Offsets = np.concatenate(([0], ends[ends < count], [count]))
    return offsets


def measure_segments(library: Library, x: Floats, offsets: Offsets) -> str:
    ours = partial(reduce_groups, library, "sum", x, offsets)
    check(library, "sum", ours(), lambda i: x[offsets[i] : offsets[i + 1]])
    return race([ours, partial(np.add.reduceat, x, offsets[:-1])], x.nbytes)


def main() -> None:
    path, mib = parse_command_line(__doc__)
    library, random = Library(path, threads=0), np.random.default_rng(1)
    cores = len(os.sched_getaffinity(0))
    print(f"{processor_name()}, {cores} cores, NumPy {np.__version__}, {mib} MiB of normal data.")
    print(f"GB/s, then NumPy's time over ours; medians of {ROUNDS}, or {SUM_ROUNDS} for `sum`.\n")
    print(f"| Type | Groups | reading alone | {' | '.join(OPERATIONS)} | sum, all redone |")
    print("|---" * (len(OPERATIONS) + 4) + "|")
    for name, dtype in (("f32", np.dtype(np.float32)), ("f64", np.dtype(np.float64))):
        x: Floats = np.empty((mib << 20) // dtype.itemsize, dtype)
        x[:] = random.standard_normal(x.size)
        for shape, (length, axis) in TABLES.items():
            table = x.reshape(-1, length)
            cells = [measure_table(library, operation, table, axis) for operation in OPERATIONS]
            cells.append(measure_redone(library, table, axis))
            print(f"| `{name}` | {shape} | {' | '.join(cells)} |", flush=True)
        cell = measure_segments(library, x, uneven_offsets(random, x.size))
        print(f"| `{name}` | uneven segments | | {cell} |" + " |" * len(OPERATIONS), flush=True)


if __name__ == "__main__":
    main()
