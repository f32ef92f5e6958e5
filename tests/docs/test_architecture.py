"""The architecture page names real files, and its new operation works as it says."""

import re
import shutil
from pathlib import Path

from tests.cli.harness import main
from tests.docs.harness import Example
from tests.docs.pages import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()

# The root mean square of 1 and 7, by the table and the exact evaluation alone.
PROGRAM = r"""
#include <stdio.h>
#include <string.h>
#include "core/ops.h"
#include "exact/finish.h"
int main(void) {
    wf_aggregate aggregate = {.count = 2};
    wf_aggregate_add_product(&aggregate, 1 * 1 + 7 * 7, 0);
    const wf_result_spec spec = wf_spec_for(wf_op_named("rms"), WF_F64, 0);
    wf_finish_scratch scratch;
    wf_result_bits bits;
    if (wf_finish(&aggregate, &spec, &scratch, &bits) != WF_FINISHED) return 1;
    double value;
    memcpy(&value, &bits, sizeof value);
    printf("%s %g %d", wf_op_name(WF_RMS), value, wf_parts_for(WF_KEEP(WF_RMS)) == WF_PART_SQUARES);
    return 0;
}
"""


def change(path, pattern, replacement):
    text, places = re.subn(pattern, replacement, Path(path).read_text())
    assert places == 1, f"{path} has {pattern} {places} times"
    Path(path).write_text(text)


class Architecture(Example):
    def test_diagram(self):
        tops = "include|src|apps|bindings|tests|bench|docs"
        named = re.findall(rf"(?<![\w/])(?:{tops})/[\w/.]*[\w/]", self.block.text + PAGE)
        self.assertEqual([path for path in named if not (ROOT / path).exists()], [])
        layers = {f"src/{each.name}/" for each in (ROOT / "src").iterdir() if each.is_dir()}
        self.assertEqual(set(re.findall(r"^\| `(src/\w+/)` \| [^|]*\|$", PAGE, re.M)), layers)

    def test_operation(self):
        for folder in ("include", "src/core"):
            shutil.copytree(ROOT / folder, folder)
        Path("main.c").write_text(PROGRAM)
        compile = (
            f'"${{CC:-cc}}" -std=gnu11 -Werror=switch -Iinclude -Isrc -I"{ROOT}/src" '
            "main.c src/core/tables.c build/libwarpfold.a -lpthread -ldl -lm 2>&1"
        )
        operations = r"(enum wf_op_constant \{[^}]*?)\s*\}"
        change("include/warpfold.h", operations, r"\1, WF_RMS }")
        self.assertRegex(self.shell(compile, status=1), "WF_RMS.* not handled in switch")
        row = self.block.text.strip()
        change("src/core/ops.h", r"#define WF_OP_TABLE\(X\)", rf"\g<0> {row}")
        self.shell(compile)
        self.assertEqual(self.shell("./a.out"), "rms 5 1")


if __name__ == "__main__":
    main()
