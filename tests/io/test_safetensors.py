""".safetensors files."""

import gzip
import json
import struct

from tests.cli.harness import TYPES, main, run
from tests.io.builders import Tensor, safetensors, with_header
from tests.io.listing import NOISE, Listing, row

TENSORS: list[Tensor] = [
    ("z", "F64", [50, 1000], NOISE),
    ("none", "F32", [0, 3], b""),
    ('é"', "BOOL", [3], b"\0\1\7"),
    ("step", "I64", [], NOISE[:8]),
]
ROWS = [
    row("z", "f64", (50, 1000), NOISE),
    row("none", "f32", (0, 3), b""),
    row('é"', "u8", (3,), b"\0\1\1"),
    row("step", "i64", (), NOISE[:8]),
]


def described(size, **tensors):
    fields = ["dtype", "shape", "data_offsets"]
    header = {name: dict(zip(fields, values)) for name, values in tensors.items()}
    return with_header(json.dumps(header).encode(), bytes(size))


class Read(Listing):
    def test_tensors_come_in_the_files_order_at_any_alignment(self):
        for misalign in 0, 1, 4:
            content = safetensors(TENSORS, misalign, {"thumbnail": "\0" + "x" * 100_000})
            self.assert_lists(content, ROWS)
            self.assert_lists(content, ROWS, "pieces")
        self.assert_lists(gzip.compress(content, 1), ROWS)
        self.assert_lists(content, ROWS[-1:], "last")
        self.assert_progress_ends_whole(content)

    def test_every_type(self):
        data = {name: NOISE[: int(name.lstrip("biuf")) // 4] for name in [*TYPES, "bf16"]}
        content = safetensors((name, name.upper(), [2], data[name]) for name in data)
        self.assert_lists(content, [row(name, name, (2,), data[name]) for name in data])

    def test_other_types_are_named(self):
        content = safetensors([("a\0b", "F8_E4M3", [2], b"12"), *TENSORS])
        reason = "the array holds F8_E4M3 elements, which can't be read"
        self.assert_lists(content, [["a\ufffdb", reason], *ROWS])

    def test_a_length_that_looks_like_another_format(self):
        text = b'{"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}'
        for start in b"\x1f\x8b\x08", b"\xff\xfe", b"\x80\x02":
            content = with_header(text.ljust(int.from_bytes(start, "little")), b"1")
            self.assert_lists(content, [row("a", "u8", (), b"1")])

    def test_only_a_file_can_be_read_backwards(self):
        self.assert_lists(safetensors(TENSORS), ROWS[::-1], "backwards", piped=False)
        self.assertIn(b"in the order", run("-", "backwards", input=safetensors(TENSORS)).stderr)


class Refused(Listing):
    def test_a_bad_file(self):
        whole = safetensors([*TENSORS, ("unread", "F8_E5M2", [2], b"12")])
        entry = b'"a":{"dtype":"U8","shape":[0],"data_offsets":[0,0]}'
        for cause, content in [
            ("cut short", whole[:30]),
            ("cut short", whole[:9000]),
            ("cut short", whole[:-1]),
            ("trailing", whole + b"\0"),
            ("no arrays", safetensors([])),
            ("limit is 33554432", struct.pack("<Q", 2**25 + 1) + b"{"),
            ("over 65536 bytes", described(1, a=("U8", [1] * 30000, [0, 1]))),
            ("twice", with_header(b"{" + entry + b"," + entry + b"}")),
            ("JSON", with_header(b"{" + entry + b",}")),
            ("JSON", with_header(b"{" + entry + b"}\0")),
            ("JSON", with_header(b'{"\xff":1}')),
            ("no dtype", with_header(b'{"a":1}')),
            ("valid shape", described(1, a=("U8", [-1], [0, 1]))),
            ("valid shape", described(1, a=("U8", [1.0], [0, 1]))),
            ("valid data_offsets", described(1, a=("U8", [1], [1, 0]))),
            ("don't fit", described(4, a=("F32", [2], [0, 4]))),
            ("don't fit", described(0, a=("U8", [2**32, 2**32], [0, 0]))),
            ("overlaps", described(3, a=("U8", [2], [0, 2]), b=("U8", [2], [1, 3]))),
            ("gap", described(2, a=("U8", [1], [1, 2]))),
            ("cut short", described(0, a=("U8", [2**63 - 1], [0, 2**63 - 1]))),
        ]:
            self.assert_fails(content, cause)

    def test_a_file_that_shrinks(self):
        for misalign in 0, 1:
            self.assert_fails(safetensors(TENSORS, misalign), "shrank", "cut", piped=False)


if __name__ == "__main__":
    main()
