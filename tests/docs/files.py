"""The small files that the manual's commands name."""

import gzip
import json
import struct
import zipfile
from pathlib import Path

from tests.cli.harness import npy, raw

# Their mean is 5 and their variance 4.
EIGHT = [2, 4, 4, 4, 5, 5, 7, 9]


def safetensors(**tensors):
    entries, data = {}, b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + 4 * len(values)]
        entries[name] = {"dtype": "F32", "shape": [len(values)], "data_offsets": offsets}
        data += raw(values, "f32")
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + data


def write_files() -> None:
    measurements = b"site,depth\nreef,1.5\nwreck,2.5\n"
    contents = {
        "a.npy": npy([1, -2, 3, 4], "f64"),
        "b.npy": npy([2, 2, 2, 2], "f64"),
        "big.npy": npy(EIGHT, "f32"),
        "huge.npy": npy(EIGHT * 10_000, "f32"),
        "part-1.npy": npy(EIGHT[:4], "f32"),
        "part-2.npy": npy(EIGHT[4:], "f32"),
        "monday.npy": npy(EIGHT[:4], "f32"),
        "tuesday.npy": npy(EIGHT[4:], "f32"),
        "days.npy": npy([1, 3, 3, 4], "f32", shape=(2, 2)),
        "day-1.npy": npy([1, 3, 3, 4], "f32", shape=(2, 2)),
        "day-2.npy": npy([5, 9, 7, 8], "f32", shape=(2, 2)),
        "sea.npy": npy([1, 1, 1, 0], "u8", shape=(2, 2)),
        "amounts.npy": npy([3, 2], "i32"),
        "samples.bin.gz": gzip.compress(raw([30000, 30000, -1], "i16")),
        "measurements.csv": measurements,
        "measurements.csv.gz": gzip.compress(measurements),
        "ledger-1.csv.gz": gzip.compress(b"item,amount\ntea,0.1\n"),
        "ledger-2.csv.gz": gzip.compress(b"item,amount\nbun,0.2\n"),
        "sales.csv": b"date,region,amount\n31/01/2026,North,0.10\n02/02/2026,South,19.99\n"
        b"03/02/2026,North,0.20\n09/02/2026,North,5.01\n",
        "cells.npy": npy([0, 2, 0, 2], "i32"),
        "rows.npy": npy([0, 0], "u8"),
        "dives.csv": b"site,depth,fish\nreef,1.5,\nwreck,2.5,7\n",
        "weather.csv": b"day,wind\nmon,3\ntue,-9999\nwed,6\n",
        "orders.csv": b"price,amount,cost\n1.5,3,1\n2.5,2,0.5\n",
        "prices.csv": b"item,price\ntea,0.1\nbun,0.2\n",
        "samples.csv": b"depth,valid\n1.5,1\n2.5,1\n99.5,0\n",
        "model.safetensors": safetensors(depth=[1.5, 2.5], bias=[7]),
        "old.safetensors": safetensors(weight=[1, 2], bias=[7]),
        "new.safetensors": safetensors(weight=[1.5, 1], bias=[7.25]),
    }
    for name, content in contents.items():
        Path(name).write_bytes(content)
    with zipfile.ZipFile("results.npz", "w") as archive:
        archive.writestr("loss.npy", contents["days.npy"])
        archive.writestr("step.npy", contents["a.npy"])
