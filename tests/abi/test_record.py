"""The build against what has been released. docs/compatibility.md has the rules."""

import functools
import re
from pathlib import Path

from tests.abi import surface
from tests.abi.fortran import module_facts
from tests.abi.record import FOLDER, recorded
from tests.cli.harness import PROGRAM, Case, main

BUILD = Path(PROGRAM[0]).parent
all_facts = functools.cache(surface.all_facts)


class Record(Case):
    def test_nothing_that_was_released_is_gone_or_changed(self):
        found = all_facts(BUILD)
        gone = [fact for name in found for fact in recorded(name) if fact not in found[name]]
        if gone:
            self.fail("\n".join(["programs rely on these, so put them back:", *gone]))

    def test_all_that_is_offered_is_recorded(self):
        found = all_facts(BUILD)
        known = {fact for name in found for fact in recorded(name)}
        new = [fact for facts in found.values() for fact in facts if fact not in known]
        if new:
            advice = f"if these are meant to last, run: python3 -m tests.abi.record {BUILD}"
            self.fail("\n".join([advice, *new]))

    def test_the_library_exports_just_what_its_headers_declare(self):
        exported = surface.exports(BUILD / "libwarpfold.so")
        self.assertCountEqual(exported, surface.Headers.read().functions())

    def test_released_states_of_columns_still_merge_and_are_still_written(self):
        saved = FOLDER / "columns.state"
        self.write(b"depth,fish\n0.1,7\n0.2,-9\n", "t.csv")
        table = self.output("stats", "t.csv", "--save", "s")
        self.assertRegex(table, r"\ndepth +2 +0\.3 .*\nfish +2 +-2 ")
        self.assertEqual(self.output("merge", saved), table)
        self.assertEqual(self.read("s"), saved.read_bytes())


class Constants(Case):
    """Fortran and C# can't include warpfold.h, so they repeat its constants. Those of the
    operations and types are the rows of the tables: neither compiles without the other."""

    def setUp(self):
        super().setUp()
        headers = surface.Headers.read()
        self.values = surface.evaluate(headers.constants())
        self.operations = headers.enums()["wf_op_constant"]
        self.types = headers.enums()["wf_type_constant"]
        self.statuses = [name for name in self.values if re.fullmatch(r"WF_OK|WF_ERROR_\w+", name)]

    def test_fortran_has_every_operation_and_status(self):
        place = "bindings/fortran/warpfold.f90"
        facts = module_facts(surface.ROOT / place)
        names = {name: name.replace("WF_", "WF_OP_") for name in self.operations}
        for in_c, name in (names | {name: name for name in self.statuses}).items():
            line = f"integer(c_int), parameter :: {name} = {self.values[in_c]}"
            if line not in facts:
                self.fail(f"{place} lacks this line: {line}")

    def test_dotnet_has_every_operation_type_and_status(self):
        """bindings/dotnet/Tests checks that each has the right name, but needs the SDK."""
        place = "bindings/dotnet/Warpfold/Enums.cs"
        enums = dict(
            re.findall(r"enum (\w+)\n\{(.*?)\n\}", (surface.ROOT / place).read_text(), re.S)
        )
        wanted = {"Operation": self.operations, "ElementType": self.types, "Status": self.statuses}
        for enum, names in wanted.items():
            for name in names:
                if not re.search(rf"^ +\w+ = {self.values[name]},$", enums[enum], re.M):
                    self.fail(f"{enum} in {place} lacks a member for {name} = {self.values[name]}")


if __name__ == "__main__":
    main()
