"""Sums up CTest's JUnit reports by test case: the totals, what failed, and what was skipped.

Usage: summarize.py REPORT.xml...    The exit status is 1 unless tests ran and none failed.
"""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

# cmocka starts a case with RUN and ends it with its outcome, then lists some outcomes again.
CASE = re.compile(r"\[ RUN +\] ([^\n]*)\n(.*?)\[ +(OK|SKIPPED|FAILED|ERROR) +\] \1$", re.S | re.M)
STARTED = re.compile(r"\[ RUN +\] (.*)")
SKIP_REASON = re.compile(r"^skipped: (.*)$", re.M)


@dataclass
class Aggregate:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Aggregate") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped

    def __str__(self) -> str:
        skipped = sum(self.skipped.values())
        return f"{self.passed} passed, {len(self.failed)} failed, {skipped} skipped"


def skip_reason(output: str, name: str) -> str:
    reasons = SKIP_REASON.findall(output) or output.strip().splitlines()
    return str(reasons[-1]) if reasons else f"{name} gave no reason"


def aggregate_program(program: ElementTree.Element, title: str) -> Aggregate:
    """A program that isn't cmocka's counts as one case, and so does a crash between cases."""
    aggregate = Aggregate()
    output = program.findtext("system-out", "")
    cases = CASE.findall(output)
    for name, printed, outcome in cases:
        if outcome == "OK":
            aggregate.passed += 1
        elif outcome == "SKIPPED":
            aggregate.skipped[skip_reason(printed, name)] += 1
        else:
            aggregate.failed.append(f"{title}: {name}")
    unfinished = Counter(STARTED.findall(output)) - Counter(name for name, _, _ in cases)
    aggregate.failed += [f"{title}: {name} did not finish" for name in unfinished]
    if program.find("skipped[@message='SKIP_RETURN_CODE=77']") is not None:
        aggregate.skipped[skip_reason(output, title)] += 1
    elif program.get("status") != "run":
        aggregate.failed = aggregate.failed or [title]
    elif not cases and not unfinished:
        aggregate.passed += 1
    return aggregate


def main(reports: list[Path]) -> int:
    total = Aggregate()
    print()
    for report in reports:
        programs = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
        if not programs:
            total.failed.append(f"{report.stem}: no tests ran")
        for program in programs:
            title = f"{report.stem}/{program.get('name')}"
            aggregate = aggregate_program(program, title)
            print(f"{title:<40} {aggregate}")
            total.add(aggregate)
    if total.failed:
        print("\nFailed:", *total.failed, sep="\n  ")
    print("\nSkipped:" if total.skipped else "\nNothing was skipped.")
    for reason, count in total.skipped.most_common():
        print(f"{count:5}  {reason}")
    print(f"\n{total}")
    return 1 if total.failed or not total.passed else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
