"""Times `warpfold sum --by` on a cached CSV file, beside DuckDB.

Needs `pip install duckdb numpy`. Each writes the sorted keys and their sums as text. DuckDB is also
timed with no sorting and no output, into a table of its own. It runs in this process, already
imported; warpfold's time includes starting its own.
"""

import argparse
import importlib
import math
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from compare import CSV_BYTES, median_seconds, peak_memory, processor_name

KEY_COUNTS = (1_000, 1_000_000)
BLOCK_ROWS = 200_000


def write_csv(path: Path, keys: int) -> None:
    """A date, a text key drawn evenly, and an amount with two decimals."""
    random = np.random.default_rng(1)
    days = [str(np.datetime64("2026-01-01") + day) for day in range(365)]
    with path.open("w") as file:
        size = file.write("date,customer,amount\n")
        while size < CSV_BYTES:
            columns = (
                random.integers(0, len(days), BLOCK_ROWS).tolist(),
                random.integers(0, keys, BLOCK_ROWS).tolist(),
                random.lognormal(4, 1.5, BLOCK_ROWS).tolist(),
            )
            block = "".join(f"{days[d]},cust{k:07},{x:.2f}\n" for d, k, x in zip(*columns))
            size += file.write(block[: block.find("\n", CSV_BYTES - size) + 1 or None])
        os.fsync(file.fileno())


def check_agreement(ours: Path, theirs: Path) -> None:
    lines = [path.read_text().splitlines() for path in (ours, theirs)]
    if len(lines[0]) != len(lines[1]):
        sys.exit(f"warpfold finds {len(lines[0])} groups, but DuckDB {len(lines[1])}")
    for mine, other in zip(*lines):
        (key, total), (other_key, other_total) = mine.split("\t"), other.split("\t")
        if key != other_key or not math.isclose(float(total), float(other_total)):
            sys.exit(f"DuckDB gives {other!r}, but warpfold gives {mine!r}")


def compare(warpfold: Path, folder: Path, keys: int, rounds: int) -> None:
    duckdb = importlib.import_module("duckdb")
    database = duckdb.connect(config={"threads": len(os.sched_getaffinity(0))})
    database.execute("set enable_progress_bar = false")
    path, ours, theirs = (folder / name for name in ("data.csv", "ours.tsv", "theirs.tsv"))
    write_csv(path, keys)
    command = [str(warpfold), "sum", str(path), "--column", "amount", "--by", "customer"]
    query = f"select customer, sum(amount) from read_csv('{path}') group by customer"
    statements = {
        "sorted, as text": f"copy ({query} order by 1) to '{theirs}' (sep '\t', header false)",
        "unsorted, in memory": f"create or replace table sums as {query}",
    }

    def by_warpfold() -> None:
        with ours.open("wb") as file:
            subprocess.run(command, check=True, stdout=file)

    rivals = [by_warpfold, *(partial(database.execute, each) for each in statements.values())]
    mine, *peers = median_seconds(rivals, rounds)
    check_agreement(ours, theirs)
    own = f"{keys} | {path.stat().st_size / 1e6:.0f} | {peak_memory(command)} | {mine:.3f}"
    for name, seconds in zip(statements, peers):
        peer = f"DuckDB {duckdb.__version__}, {name}"
        print(f"| {own} | {peer} | {seconds:.3f} | {seconds / mine:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold", type=Path, help="the path of the command")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--folder", type=Path, help="where to put the files for a while")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    cores = len(os.sched_getaffinity(0))
    print(f"{processor_name()}, {cores} cores; medians of {options.rounds}.\n")
    print("| Keys | MB | Peak memory | Seconds | Peer | Peer's seconds | Ratio |")
    print("|---" * 7 + "|")
    for keys in KEY_COUNTS:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            compare(options.warpfold.resolve(), Path(folder), keys, options.rounds)


if __name__ == "__main__":
    main()
