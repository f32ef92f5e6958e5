"""The examples of the command line."""

import re
import struct
import subprocess
from pathlib import Path

from tests.cli.harness import main, raw
from tests.docs.files import write_files
from tests.docs.harness import SERVER, UNRUN, Example

HEADINGS = "name count sum mean var std ddof min max argmin argmax "
DEPTH = HEADINGS + "depth 2 4.0 2.0 0.25 0.5 0 1.5 2.5 0 1 "
MODEL = DEPTH + "bias 1 7.0 7.0 0.0 0.0 0 7.0 7.0 0 0"
BIG = "count 8 sum 40.0 mean 5.0 var 4.0 std 2.0 ddof 0 min 2.0 max 9.0 argmin 0 argmax 7"


class Commands(Example):
    def setUp(self):
        super().setUp()
        write_files()

    def means(self, *expected):
        def check(printed):
            self.assertEqual(printed, "")
            self.assertEqual(Path("mean.npy").read_bytes()[-17:], b"\n" + raw(expected, "f64"))

        return check

    def test_readme(self):
        self.run_commands("40.0", "40.0", DEPTH, self.means(2, 3))

    def test_tour(self):
        self.shell("warpfold stats tuesday.npy --save tuesday.state")
        self.run_commands(
            DEPTH,
            "0.3",
            MODEL,
            BIG,
            "40.0",
            repr(struct.unpack("<f", raw([32 / 7], "f32"))[0]),
            "4.0",
            "12.0",
            self.means(4, 6),
            re.compile(r"sum +14\.0\n"),
            BIG,
            "59999",
            re.compile(r"^cpu.*^emu", re.M | re.S),
            re.compile(r"one GPU thread.*warpfold GPU", re.S),
            re.compile(r"GB/s"),
            SERVER if Path("build/warpfold-serve").exists() else UNRUN,
            changes={"ladder": "ladder --size 64K", "bench": "bench --size 64K"},
        )

    def test_transcript(self):
        command, shown = self.block.text.removeprefix("$ ").split("\n", 1)
        self.assertEqual(self.shell(command, notes=subprocess.STDOUT), shown)

    def test_operands(self):
        masked = DEPTH + "valid 2 2 1.0 0.0 0.0 0 1 1 0 0"
        self.run_commands("9.5", "0.7", "1.25", masked, "weight 1.0 bias 0.25")

    def test_tables(self):
        self.run_commands(re.compile(r"^wind +3 +-9990 ", re.M), "4.5", "0.0", "21217.61")

    def test_groups(self):
        for example in self.block.text.split("$ ")[1:]:
            command, shown = example.split("\n", 1)
            self.assertEqual(self.shell(command), shown)

    def test_conditions(self):
        self.run_commands("5.31", "25.0", "North 5.21 South 19.99")

    def test_keys(self):
        self.run_commands("4.0 0.0 2.0", self.means(2, 3.5), re.compile(r"^ +3 +0 ", re.M))

    def test_archives(self):
        self.run_commands(MODEL, "4.0 7.0", DEPTH)

    def test_maps(self):
        self.run_commands("8.0", "0.75")

    def test_bad_map(self):
        printed = self.shell("warpfold sum a.npy --map '1 + sqtr(x)' 2>&1", status=2)
        self.assertIn(self.block.text, printed)


if __name__ == "__main__":
    main()
