"""Each fuzz target's first inputs, and the words that its mutations may insert."""

import gzip
import itertools
import struct
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.io.builders import Tensor, safetensors, zipped


def array(descr: str, shape: tuple[int, ...], size: int, version: int = 1) -> bytes:
    text = f"{{'descr': {descr}, 'fortran_order': {version == 2}, 'shape': {shape}}}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(text))
    return b"\x93NUMPY" + bytes([version, 0]) + length + text + bytes(i % 7 for i in range(size))


ARRAYS = [
    array("'<f8'", (2, 3), 48),
    array("'>i2'", (3, 1, 2), 12, version=2),
    array("'|b1'", (700,), 700, version=3),
    array("'|V2'", (), 2),
    array("'<u4'", (0, 5), 0),
    array("[('a', '<f4')]", (1,), 4),
]
TENSORS: list[Tensor] = [
    ("w", "F32", [2, 2], bytes(range(16))),
    ("é", "BOOL", [3], b"\0\1\2"),
    ("none", "BF16", [0], b""),
    ("small", "F8_E4M3", [1], b"\1"),
    ("step", "I64", [], bytes(8)),
]


def npy_seeds() -> Iterator[bytes]:
    for content in ARRAYS:
        yield content
        yield content[content.index(b"{") : content.index(b"}") + 1]


def npz_seeds() -> Iterator[bytes]:
    members = [("a.npy", ARRAYS[0]), ("d/é.npy", ARRAYS[1]), ("d/", b""), ("a.npy", ARRAYS[5])]
    methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
    for method, zip64, streamed in itertools.product(methods, [False, True], [False, True]):
        yield zipped(members, method, zip64, streamed)
        yield zipped([("b.npy", ARRAYS[2])], method, zip64, streamed, comment=b"note")
    yield zipped([("m/data.pkl", b"\x80\2"), ("__MACOSX/._a", b"\0\5\26\7")])


def safetensors_seeds() -> Iterator[bytes]:
    for count in range(len(TENSORS) + 1):
        content = safetensors(TENSORS[:count], count, {"format": "pt"} if count % 2 else None)
        end = 8 + int.from_bytes(content[:8], "little")
        yield content
        yield content[8:end] + b"\0" + content[end:]


def gzip_seeds() -> Iterator[bytes]:
    for content in [*ARRAYS[:3], safetensors(TENSORS), zipped([("a.npy", ARRAYS[0])]), b"1,2\n"]:
        for level in 0, 9:
            halves = [gzip.compress(half, level, mtime=0) for half in (content[:40], content[40:])]
            yield gzip.compress(content, level, mtime=0)
            yield b"".join(halves) + bytes(level)


def map_seeds() -> Iterator[bytes]:
    yield b"where(x >= p0, sqrt(abs(x - y)), -min(1.5e-3, max(.5, y / 2))) * (x != 1e400)"
    yield b"(" * 255 + b"x" + b")" * 255
    yield b"-" * 255 + b"p15"
    yield b"+".join([b"x*y"] * 1023)
    balanced = b"x"
    for _ in range(5):
        balanced = b"where(%s,%s,%s)" % ((balanced,) * 3)
        yield balanced


def state_seeds() -> Iterator[bytes]:
    for path in sorted(Path(__file__).parents[1].glob("exact/*/*.wfs")):
        yield path.read_bytes()


def state_file_seeds() -> Iterator[bytes]:
    """The target fills in the size and the checksum."""
    entries = b""
    for number, state in enumerate(state_seeds()):
        name = b"" if number % 2 else b"depth\0"
        entries += struct.pack("<IIQ", number, len(name), len(state)) + name + state
        yield b"\x89WFT\r\n\x1a\n" + struct.pack("<IQI", 1, 0, number + 1) + entries + bytes(4)


def text_seeds() -> Iterator[bytes]:
    tables = [
        "1\n-2.5\n3e-400\nnan\n",
        'Title\n\n# note\nname,"a ""b""",c\r\n"x\ny",0.1,NA\r\nz,1e5,\r\n',
        "é;b\n1,5;1.234,5\n-2;inf\n",
        "a\tb\n1\t" + "9" * 45 + "\n",
        " 1  2 3\r 4  5 six\r",
    ]
    for table, encoding in itertools.product(tables, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]):
        yield table.encode(encoding)


EXTREMES = [b"4294967296", b"9223372036854775807", b"18446744073709551616"]
ALL_ONES = [b"\xff" * 2, b"\xff" * 4, b"\xff" * 8]
NPY_WORDS = b"\x93NUMPY 'descr' 'fortran_order' 'shape' True False <f2 >u8 |O <c8 L u'".split()
ZIP_WORDS = b"PK\1\2 PK\3\4 PK\5\6 PK\6\6 PK\6\7 \1\0 up .npy __MACOSX/ .DS_Store \x82".split()
JSON_WORDS = rb'"dtype" "shape" "data_offsets" "__metadata__" "F16" "U8" \u0000 null -1 {}'.split()
MAP_WORDS = b"abs( sqrt( min( max( where( <= >= == != ** && p0 p16 1e-46 3.4028236e38 0x1".split()
TEXT_WORDS = [*b'"" N/A null -inf e+400 sep=; \xef\xbb\xbf \xff\xfe \xfe\xff'.split(), b"\r\n"]

MATERIAL: dict[str, tuple[Callable[[], Iterator[bytes]], list[bytes]]] = {
    "npy": (npy_seeds, NPY_WORDS + EXTREMES),
    "npz": (npz_seeds, ZIP_WORDS + NPY_WORDS + ALL_ONES),
    "safetensors": (safetensors_seeds, JSON_WORDS + EXTREMES),
    "gzip": (gzip_seeds, [b"\x1f\x8b\x08", bytes(8)]),
    "map": (map_seeds, MAP_WORDS),
    "state": (state_seeds, ALL_ONES),
    "state_file": (state_file_seeds, ALL_ONES),
    "text": (text_seeds, TEXT_WORDS + EXTREMES),
}
