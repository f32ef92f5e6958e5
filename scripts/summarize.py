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
class Counts:
    """Cases are named by their program, but not by their suite."""

    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each with its reason
    ran: set[str] = field(default_factory=set)  # the programs that got as far as their cases

    def add(self, other: "Counts") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped |= other.skipped
        self.ran |= other.ran

    def reasons(self) -> Counter[str]:
        """A case that several suites skip counts once, and not at all if another ran it."""
        ran = self.ran.union(self.passed)
        return Counter(reason for case, reason in self.skipped.items() if case not in ran)

    def __str__(self) -> str:
        skipped = sum(self.reasons().values())
        return f"{len(self.passed)} passed, {len(self.failed)} failed, {skipped} skipped"


def skip_reason(output: str, name: str) -> str:
    reasons = SKIP_REASON.findall(output) or output.strip().splitlines()
    return str(reasons[-1]) if reasons else f"{name} gave no reason"


def count_program(program: ElementTree.Element, title: str) -> Counts:
    """A program that isn't cmocka's counts as one case, and so does a crash between cases."""
    counts = Counts()
    output = program.findtext("system-out", "")
    cases = CASE.findall(output)
    whole = program.get("name", "")
    seen: Counter[str] = Counter()
    for name, printed, outcome in cases:
        seen[name] += 1  # a program may run several cases under one name
        case = f"{whole}: {name} {seen[name]}"
        if outcome == "OK":
            counts.passed.append(case)
        elif outcome == "SKIPPED":
            counts.skipped[case] = skip_reason(printed, name)
        else:
            counts.failed.append(f"{title}: {name}")
    unfinished = Counter(STARTED.findall(output)) - Counter(name for name, _, _ in cases)
    if cases:
        counts.ran.add(whole)
    counts.failed += [f"{title}: {name} did not finish" for name in unfinished]
    if program.find("skipped[@message='SKIP_RETURN_CODE=77']") is not None:
        counts.skipped[whole] = skip_reason(output, title)
    elif program.get("status") != "run":
        counts.failed = counts.failed or [title]
    elif not cases and not unfinished:
        counts.passed.append(whole)
    return counts


def main(reports: list[Path]) -> int:
    total = Counts()
    print()
    for report in reports:
        programs = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
        if not programs:
            total.failed.append(f"{report.stem}: no tests ran")
        for program in programs:
            title = f"{report.stem}/{program.get('name')}"
            counts = count_program(program, title)
            print(f"{title:<40} {counts}")
            total.add(counts)
    if total.failed:
        print("\nFailed:", *total.failed, sep="\n  ")
    print("\nSkipped:" if total.reasons() else "\nNothing was skipped.")
    for reason, count in total.reasons().most_common():
        print(f"{count:5}  {reason}")
    print(f"\n{total}")
    return 1 if total.failed or not total.passed else 0


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
