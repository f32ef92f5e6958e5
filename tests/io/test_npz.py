""".npz files."""

import gzip
import itertools
import os
import struct
import zlib
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipInfo

from tests.cli.harness import header, main, npy, raw, run
from tests.io.builders import zipped
from tests.io.listing import LARGE, NOISE, Listing, row

SMALL = npy([1, 2, 3], "i16", ">")
CENTRAL, END = b"PK\1\2", b"PK\5\6"


def small(name):
    return row(name, "i16", (3,), raw([1, 2, 3], "i16"))


def patched(content, record, offset, layout, value):
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.rindex(record) + offset, value)
    return changed


class Read(Listing):
    def test_every_way_of_writing_one(self):
        members = [("z.npy", LARGE), ("a.npy", SMALL), ("none.npy", npy([], "f64"))]
        rows = [row("z", "u32", (100, 1000), NOISE), small("a"), row("none", "f64", (0,), b"")]
        both = [False, True]
        for method, zip64, streamed in itertools.product([ZIP_STORED, ZIP_DEFLATED], both, both):
            content = zipped(members, method, zip64, streamed, comment=b"note" * streamed)
            self.assert_lists(content, rows)
            self.assert_lists(content, rows[::-1], "backwards", "pieces", piped=False)
        self.assert_lists(gzip.compress(content, 1), rows)
        self.assert_progress_ends_whole(content)

    def test_a_stored_member_at_each_alignment(self):
        for name in "a", "ab", "abc", "abcd":
            content = zipped([(f"{name}.npy", LARGE)])
            self.assert_lists(content, [row(name, "u32", (100, 1000), NOISE)], piped=False)

    def test_names(self):
        content = zipped([("é.npy", SMALL), ("@@.npy", SMALL), ("$$.npy", SMALL), ("bare", SMALL)])
        content = content.replace(b"@@", "ü░".encode("cp437")).replace(b"$$", "ñ".encode())
        self.assert_lists(content, [small("é"), small("ü░"), small("ñ"), small("bare")])
        info = ZipInfo("x.npy")
        info.extra = struct.pack("<HHBI6s", 0x7075, 11, 1, zlib.crc32(b"x.npy"), "ж.npy".encode())
        self.assert_lists(zipped([(info, SMALL)]), [small("ж")])

    def test_what_is_not_an_array_is_named_and_clutter_is_not(self):
        content = zipped(
            [
                ("a.npy", LARGE),
                ("d/", b""),
                ("__MACOSX/._a.npy", b"\0\5\26\7"),
                ("._a.npy", b"\0\5\26\7"),
                ("notes.txt", b"1\n"),
                ("objects.npy", header("|O", (1,)) + b"\x80\4"),
                ("a.npy", SMALL),
            ]
        )
        for done in self.ways(content, []):
            *unusable, last, _ = self.lines(done)
            self.assertEqual([name for name, _ in unusable], ["a", "._a", "notes.txt", "objects"])
            for (_, reason), cause in zip(unusable, ["same name", ".npy", ".npy", "objects"]):
                self.assertIn(cause, reason)
            self.assertEqual(last, small("a"))

    def test_opaque_pairs_are_bf16_if_stated(self):
        content = zipped([("w.npy", header("|V2", (1,)) + b"\x80\x3f")])
        rows = [row("w", "bf16", (1,), b"\x80\x3f")]
        self.assert_lists(content, rows, "bf16", name="x.npz", piped=False)


class Refused(Listing):
    def test_a_changed_bit_in_the_elements_or_the_header(self):
        content = zipped([("ab.npy", LARGE)])
        swapped = content.replace(b"<u4", b"<i4")
        for damaged in patched(content, CENTRAL, -1, "B", NOISE[-1] ^ 1), swapped:
            self.assert_fails(damaged, "CRC")
            self.assert_fails(damaged, "CRC", "pieces")
        deflated = zipped([("a.npy", LARGE)], ZIP_DEFLATED)
        self.assert_fails(patched(deflated, CENTRAL, 16, "<I", 1), "CRC")
        self.assert_fails(patched(deflated, CENTRAL, 24, "<I", 1000), "its size")
        self.assert_fails(patched(deflated, CENTRAL, 20, "<I", 1000), "cut short")

    def test_a_bad_container(self):
        content = zipped([("a.npy", SMALL), ("b.npy", SMALL)])
        wide = zipped([("a.npy", SMALL)], zip64=True)
        for cause, damaged in [
            ("cut short", content[:-1]),
            ("cut short", content[:100]),
            ("no arrays", zipped([])),
            ("encrypted", patched(content, CENTRAL, 8, "<H", 1)),
            ("bzip2", zipped([("a.npy", SMALL)], ZIP_BZIP2)),
            ("overlap", patched(content, CENTRAL, 42, "<I", 0)),
            ("two sizes", patched(content, CENTRAL, 24, "<I", 0)),
            ("two names", content.replace(b"a.npy", b"c.npy", 1)),
            ("wrong number", patched(content, END, 10, "<H", 3)),
            ("split", patched(content, END, 4, "<H", 1)),
            ("outside", patched(wide, b"PK\6\6", 48, "<Q", 2**64 - 1)),
            ("limit is 500000", patched(wide, b"PK\6\6", 32, "<Q", 500_001)),
            ("limit is 33554432", patched(wide, b"PK\6\6", 40, "<Q", 2**25 + 1)),
            ("not an .npy", zipped([("a.npy", b"1,2")])),
            ("cut short", zipped([("a.npy", SMALL[:-1])], ZIP_DEFLATED)),
            ("trailing", zipped([("a.npy", SMALL + b"\0")])),
        ]:
            self.assert_fails(damaged, cause)

    def test_a_file_that_shrinks(self):
        for name, method in ("ab", ZIP_STORED), ("a", ZIP_STORED), ("a", ZIP_DEFLATED):
            self.assert_fails(
                zipped([(f"{name}.npy", LARGE)], method), "shrank", "cut", piped=False
            )

    def test_a_pipe_with_nowhere_to_be_copied(self):
        done = run("-", input=zipped([("a.npy", SMALL)]), env={**os.environ, "TMPDIR": "absent"})
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"copying it to absent for that failed", done.stderr)


if __name__ == "__main__":
    main()
