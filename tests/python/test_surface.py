"""What surface.txt records is permanent. A release may add to it, but not change it.

To record additions: PYTHONPATH=build/python python3 tests/python/test_surface.py
"""

import doctest
import inspect
import pickle
import unittest
from pathlib import Path

import warpfold
import warpfold.torch

PUBLIC = vars(warpfold)["__all__"]
RECORD = Path(__file__).with_name("surface.txt")
# Accumulator("stats", 2).add([[1e100, 1.0], [1.0, 4.0], [-1e100, 1.0]], 0), from release 0.1.0.
PICKLE = bytes.fromhex(
    "800495fb000000000000008c086275696c74696e73948c07676574617474729493948c0877617270666f6c64948c"
    "0b416363756d756c61746f729493948c046c6f6164948694529443b6895746530d0a1a0a01000000b60000000000"
    "0000fe1e000000000000010102000000000000000303000000020001a80100010000000000000000000000000000"
    "00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000"
    "00000000000000000012569f7fcdaf4b4becfa1ae39c02010fb0047dc39425ad491202010eb0047dc39425ad4912"
    "00030300000002020302020901020001000102040101a7ecd5f594859452942e"
)


def signature(name, function):
    """A line for each parameter: its place if it has one, and its default if it has one."""
    yield f"{name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:
            (options,) = each.annotation.__args__
            yield from (f"{name}(*, {key}=...)" for key in sorted(options.__optional_keys__))
        else:
            where = "*" if each.kind is each.KEYWORD_ONLY else f"#{place}"
            default = "" if each.default is each.empty else f"={each.default!r}"
            only = ", /" if each.kind is each.POSITIONAL_ONLY else ""
            yield f"{name}({where}, {each.name}{default}{only})"


def members(name, kind):
    yield from (f"{name} is a {base.__name__}" for base in kind.__mro__[1:])
    if issubclass(kind, tuple):
        yield f"{name} unpacks to {' '.join(vars(kind)['_fields'])}"
    elif issubclass(kind, dict):
        yield from (f"{name}[{key}]" for key in sorted(vars(kind)["__optional_keys__"]))
    else:
        for key, member in vars(kind).items():
            if isinstance(member, property):
                yield f"{name}.{key}"
            elif key == "__init__" or not key.startswith("_"):
                yield from signature(f"{name}.{key}", getattr(kind, key))


def surface():
    for name in PUBLIC:
        value = getattr(warpfold, name)
        yield from (members if isinstance(value, type) else signature)(name, value)
    for name in warpfold.torch.__all__:
        value = getattr(warpfold.torch, name)
        yield from signature(f"torch.{name}", value)


def is_required(line):
    return "(" in line and "()" not in line and "=" not in line


class Surface(unittest.TestCase):
    def test_nothing_recorded_has_changed(self):
        self.assertEqual(set(RECORD.read_text().splitlines()) - set(surface()), set())

    def test_no_recorded_function_needs_more_arguments(self):
        recorded = set(RECORD.read_text().splitlines())
        added = [line for line in surface() if line not in recorded and is_required(line)]
        self.assertEqual([line for line in added if line.split("(")[0] + "()" in recorded], [])

    def test_nothing_else_looks_public(self):
        names = [name for name in dir(warpfold) if name[0] != "_" and name != "torch"]
        self.assertCountEqual(names, PUBLIC)
        self.assertRegex(warpfold.__version__, r"^\d+\.\d+\.\d+$")

    def test_the_device_header_comes_with_the_package(self):
        header = Path(warpfold.get_include(), "warpfold_device.cuh")
        self.assertIn("wf_atomic_add", header.read_text())

    def test_a_pickle_of_the_first_release_opens(self):
        state = pickle.loads(PICKLE).add([[2.0, 9.0]], 0)
        self.assertEqual(state.result("sum").tolist(), [3, 15])
        self.assertEqual(state.result("argmax").tolist(), [0, 3])
        self.assertEqual(state.result("var")[1], 10.6875)

    def test_pickles_name_no_private_module(self):
        values = [warpfold.Accumulator(), warpfold.stats([1]), warpfold.Placement(0, ())]
        for value in [*values, warpfold.sum, warpfold.EmptyError()]:
            self.assertNotIn(b"warpfold._", pickle.dumps(value))

    def test_help_describes_each_argument(self):
        for line in surface():
            name, _, parameter = line.partition("(")
            if name.islower() and "." not in name and ", " in parameter:
                key = parameter.split(", ")[1].split("=")[0].rstrip(")")
                self.assertIn(f"    {key}: ", getattr(warpfold, name).__doc__)

    def test_the_examples_in_docstrings(self):
        for owner in (warpfold, warpfold.Accumulator, warpfold.torch):
            test = doctest.DocTestParser().get_doctest(
                str(owner.__doc__), vars(warpfold), "", None, 0
            )
            failed, attempted = doctest.DocTestRunner().run(test)
            self.assertEqual((failed, attempted > 0), (0, True))


if __name__ == "__main__":
    known = RECORD.read_text().splitlines()
    RECORD.write_text("\n".join(known + [line for line in surface() if line not in known]) + "\n")
