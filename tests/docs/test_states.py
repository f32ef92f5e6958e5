"""The saved states that the manual spells out: those values save to those bytes."""

import re
from pathlib import Path

from tests.cli.harness import main, npy
from tests.docs.fragments import AGAINST_THE_BUILD, HELPERS, STRICT
from tests.docs.harness import Example
from tests.docs.pages import ROOT

SHAPED = """
int main(void) {
    const double pairs[] = {1.5, -4, NAN, NAN, NAN, INFINITY, 3, 4};
    const wf_array x = {pairs, WF_F64, 3, {2, 2, 2}, {4, 2, 1}};
    const wf_options options = {.size = sizeof options, .flags = WF_SKIP_NAN};
    wf_accumulator *state;
    char bytes[1000];
    uint64_t size;
    const uint32_t kept = WF_KEEP(WF_SUM) | WF_KEEP(WF_ARGMAX);
    OK(wf_accumulator_create_shaped(kept, 2, x.shape, NULL, &state));
    OK(wf_accumulator_add_axes(state, &x, NULL, WF_AXIS(2), &options));
    OK(wf_accumulator_save(state, bytes, sizeof bytes, &size, NULL));
    return fwrite(bytes, size, 1, stdout) != 1;
}
"""


class States(Example):
    def assert_saved(self, name):
        # The notes beside the bytes may start with a number too, as in "55 bytes".
        digits = re.findall(r"^(?:[0-9a-f]{2} (?!bytes) *)+", self.block.text, re.M)
        shown = bytes.fromhex("".join(digits)).hex(" ")
        self.assertEqual(Path("saved").read_bytes().hex(" "), shown)
        self.assertEqual((ROOT / "tests/state/version1" / name).read_bytes().hex(" "), shown)

    def test_floats(self):
        self.write(npy([1.5, -4, 3], "f64"))
        self.shell("warpfold stats x.npy --save saved")
        self.assert_saved("floats.wfs")

    def test_decimals(self):
        self.write(b"19.99\nNA\n-25.00\n0.1\n", "cells.txt")
        self.shell("warpfold stats cells.txt --save saved")
        self.assert_saved("decimals.wfs")

    def test_shaped(self):
        Path("save.c").write_text(HELPERS + SHAPED)
        self.shell(f'"${{CC:-cc}}" {STRICT} save.c {AGAINST_THE_BUILD} && ./a.out >saved')
        self.assert_saved("shaped.wfs")


if __name__ == "__main__":
    main()
