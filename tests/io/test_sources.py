"""Gzip, and the formats that are known but not read."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile

from tests.cli.harness import main, run
from tests.io.builders import zipped
from tests.io.listing import LARGE, NOISE, Listing, row

ROWS = [row("", "u32", (100, 1000), NOISE)]
PACKED = gzip.compress(LARGE, 1)


class Gzip(Listing):
    def test_members_are_joined_wherever_they_are_split(self):
        parts = [LARGE[:3], b"", LARGE[3:512], LARGE[512:70001], LARGE[70001:], b""]
        for content in PACKED, b"".join(map(gzip.compress, parts)), PACKED + bytes(70000):
            self.assert_lists(content, ROWS)
        self.assert_lists(PACKED, ROWS, "pieces")

    def test_cuts_and_damage_are_named(self):
        for length in 3, 200, len(PACKED) // 2, len(PACKED) - 8, len(PACKED) - 1:
            self.assert_fails(PACKED[:length], "gzip data is cut short")
        for place in len(PACKED) // 2, len(PACKED) - 5, len(PACKED) - 1:
            damaged = bytearray(PACKED)
            damaged[place] ^= 1
            self.assert_fails(damaged, "gzip data is damaged")
        self.assert_fails(PACKED[:-1], "gzip data is cut short", "pieces")
        self.assert_fails(PACKED + b"\x1f", "gzip data is cut short")
        self.assert_fails(PACKED + b"\0more", "trailing bytes after its gzip data")
        self.assert_fails(PACKED, "shrank", "cut", piped=False)

    def test_with_a_stated_type_only_the_name_makes_it_gzip(self):
        self.assert_lists(PACKED, [row("", "u8", (len(PACKED),), PACKED)], "u8", piped=False)
        (listed, _), *_ = map(self.lines, self.ways(gzip.compress(NOISE), ["u8"], "x.GZ", False))
        self.assertEqual(listed[3], ROWS[0][3])

    def test_progress_counts_stored_bytes(self):
        for content in LARGE, PACKED:
            self.assert_progress_ends_whole(content)
            self.assertEqual(self.lines(run("-", input=content))[-1], [str(len(content)), "0"])


class Foreign(Listing):
    def test_each_is_named(self):
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.addfile(tarfile.TarInfo("a.npy"))
        for cause, content in [
            ("bzcat", bz2.compress(b"1")),
            ("xzcat", lzma.compress(b"1")),
            ("zstdcat", b"\x28\xb5\x2f\xfd\0"),
            ("is a tar archive", tar.getvalue()),
            ("gzip file holds a tar archive", gzip.compress(tar.getvalue())),
            ("gzip file holds a gzip file", gzip.compress(gzip.compress(b"1"))),
            ("Parquet", b"PAR1\x15\4"),
            ("is text", b"PAR1,PAR2\n1,2\n"),
            ("HDF5", b"\x89HDF\r\n\x1a\n"),
            ("pickle", pickle.dumps([1])),
            ("PyTorch", pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)),
            ("PyTorch", zipped([("model/data.pkl", b""), ("model/data/0", b"")])),
            ("Excel", zipped([("[Content_Types].xml", b""), ("xl/workbook.xml", b"")])),
            ("'a.csv'; unzip", zipped([("a.csv", b"1\n")])),
            ("git lfs pull", b"version https://git-lfs.github.com/spec/v1\n"),
        ]:
            self.assert_fails(content, cause)


if __name__ == "__main__":
    main()
