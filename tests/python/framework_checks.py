"""The tests that the frameworks share. test_frameworks.py has a class for each, on each device."""

import contextlib
import itertools
import os
import pickle
import unittest
import warnings
from typing import Any
from unittest import mock

import numpy as np
import warpfold
from frameworks import Foreign, Jax, Missing, Torch
from support import SHARED, TYPES, small, wild
from warpfold import _frameworks, _reduce

# As the manual has it, for one GPU.
MOST_WORKSPACES = 16


def values(shape=(100_003,), dtype="f4"):
    """Never the same twice, so a stale buffer can't hold the right answer."""
    return np.asarray((wild if np.dtype(dtype).kind == "f" else small)(shape, dtype))


def usual_calls_need_only_the_reader(self):
    """A test for the frameworks that have one."""
    x, y = values((30, 7)), values(7)
    warpfold.sum(self.f.put(x))
    framework = _frameworks.of(self.f.put(x))
    with (
        mock.patch.object(framework, "device", side_effect=AssertionError("read by Python")),
        mock.patch.object(_reduce, "_run", side_effect=AssertionError("finished by Python")),
    ):
        for name in [*SHARED, "nansum", "nanstd", "norm2", "count", "stats"]:
            self.compare(name, x)
            self.compare(name, x, axis=(-1,), keepdims=True)
        self.compare("var", x, axis=0, ddof=1, dtype=np.float64)
        self.compare("dot", x, y=x, axis=1, check=False)
        self.compare("sumsq", x, axis=1, map="x - y", y=y, where=y > 0)
        for dtype in ("?", "u1", "i4", "i8"):
            self.compare("sum", values(9, dtype))
            self.compare("max", values(9, dtype))
        by = np.arange(30) % 4
        self.compare("var", x, axis=0, by=by, groups=4)
        found = warpfold.stats(self.f.put(x), 0, by=self.f.put(by))
        self.assert_same(found.mean, warpfold.mean(x, 0, by=by))
        self.compare("sum", values(30), by=by)
        total, same = self.f.put(x[:5]), x[:5].copy()
        warpfold.sum(self.f.put(x), 0, out=total, initial=total, by=self.f.put(by))
        self.assert_same(total, warpfold.sum(x, 0, out=same, initial=same, by=by))
        wide = self.f.broadcast(self.f.put(y), x.shape)
        want = warpfold.dot(x[::2].T, np.broadcast_to(y, x.shape)[::2].T, 0)
        self.assert_same(warpfold.dot(self.f.put(x)[::2].T, wide[::2].T, 0), want)
    warpfold.check()


class Values(unittest.TestCase):
    """What holds on any device. Each framework's class names its `kind`."""

    gpu = True
    kind: Any
    f: Any
    missing = ""

    @classmethod
    def setUpClass(cls):
        """Only what needs a GPU may be missing."""
        cls.missing = ""
        try:
            cls.f = cls.kind(cls.gpu)
        except Missing as reason:
            if not cls.gpu or os.environ.get("WARPFOLD_REQUIRE_GPU") == "1":
                raise
            cls.missing = str(reason)

    def setUp(self):
        if self.missing:  # Skipping the class would count all its tests as one.
            self.skipTest(self.missing)

    def assert_bits(self, got, want):
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        self.assertTrue(got.tobytes() == want.tobytes(), f"{got!r} is not {want!r}")

    def assert_same(self, result, expected):
        if not isinstance(expected, warpfold.Stats):
            result, expected = [result], [expected]
        for got, want in zip(result, expected, strict=True):
            self.assertTrue(self.f.owns(got), f"a {type(got)} on {getattr(got, 'device', None)}")
            self.assert_bits(self.f.get(got), want)

    def compare(self, name, x, **keywords):
        function = getattr(warpfold, name)
        shown = {key: getattr(value, "shape", value) for key, value in keywords.items()}
        with self.subTest(name, type=x.dtype.name, shape=x.shape, **shown):
            moved = {k: self.f.put(v) for k, v in keywords.items() if isinstance(v, np.ndarray)}
            self.assert_same(function(self.f.put(x), **keywords | moved), function(x, **keywords))

    def test_operations(self):
        x = values()
        holed = np.where(values(x.shape, "?"), x, np.nan)
        for prefix, data in (("", x), ("", holed), ("nan", holed)):
            for name in [*SHARED, "sumsq", "norm2", "count", "stats"]:
                self.compare(prefix + name, data)
            self.compare(prefix + "dot", data, y=values(dtype="f8"))
        self.compare("std", x, ddof=1, dtype=np.float64)
        self.compare("sum", x, initial=0.5)

    def test_initial_for_many_results(self):
        for shape, dtype in itertools.product(((500, 3), (3, 500)), ("f4", "f8", "i4")):
            for name, initial in (("sum", 3), ("sum", 0), ("max", 1), ("nanmin", 2)):
                self.compare(name, values(shape, dtype), axis=1, initial=initial)

    def test_types(self):
        for dtype in TYPES:
            for name in ("sum", "mean", "max"):
                self.compare(name, values(1001, dtype))

    def test_a_bool_is_1_whatever_its_byte_holds(self):
        raw = values((301, 67), "u1") * np.uint8(63)
        flags, plain = self.f.as_bools(self.f.put(raw)), raw != 0
        for axis in (None, 0, 1):
            self.assert_same(warpfold.stats(flags, axis), warpfold.stats(plain, axis))
            self.assert_same(warpfold.sum(flags, axis), warpfold.sum(plain, axis))
            self.assert_same(
                warpfold.dot(flags, self.f.put(raw), axis, dtype="i8"),
                warpfold.dot(plain, raw, axis, dtype="i8"),
            )
            self.assert_same(
                warpfold.sum(flags, axis, map="x + 1"), warpfold.sum(plain, axis, map="x + 1")
            )
        self.assert_same(warpfold.norm2([flags, flags]), warpfold.norm2([plain, plain]))

    def test_stats_of_an_empty_group(self):
        x = np.array([[1, np.nan], [3, np.nan]], "f4")
        found = warpfold.nanstats(self.f.put(x), 0)
        self.assertEqual(self.f.get(found.count).tolist(), [2, 0])
        self.assertEqual(self.f.get(found.argmax).tolist(), [1, -1])
        self.assert_same(found.max, x[1])

    def test_the_extreme_of_only_nans(self):
        x = np.array([[1, np.nan], [3, np.nan]], "f4")
        with self.assertWarnsRegex(RuntimeWarning, "All-NaN"):
            self.assert_same(warpfold.nanmax(self.f.put(x), 0), x[1])
        with warnings.catch_warnings(action="error"):
            self.compare("nanmax", x, axis=1)
            self.compare("nanmax", x[:0], axis=1)

    def test_python_integers_and_a_numpy_out(self):
        huge, out = self.f.put(np.full((4, 2), 2**62)), np.zeros(2)
        self.assertEqual(warpfold.sum(huge, dtype=object), 2**65)
        self.assertEqual(warpfold.sum(huge, 0, out=out).tolist(), [2.0**64] * 2)

    def test_bfloat16_gives_float32(self):
        x = (values().view("u4") & 0xFFFF0000).view("f4")
        try:
            short = self.f.bfloat16(x)
        except Missing as reason:
            self.skipTest(str(reason))
        self.assert_same(warpfold.stats(short), warpfold.stats(x))

    def test_no_elements_and_no_axes(self):
        self.compare("sum", values(()))
        self.compare("sum", values(0))
        self.compare("mean", values((0, 3)), axis=0)
        self.compare("max", values((0, 3)), axis=1)

    def test_views(self):
        x = values((301, 67))
        moved = self.f.put(x)
        views = {
            "transposed": (moved.T, x.T),
            "stepped": (moved[1::3, 2::5], x[1::3, 2::5]),
            "offset": (moved[3, 1:], x[3, 1:]),
            "broadcast": (self.f.broadcast(moved[1], (9, 67)), np.broadcast_to(x[1], (9, 67))),
        }
        if not issubclass(self.kind, Torch):
            views["reversed"] = (moved[::-1, ::-2], x[::-1, ::-2])
        for label, (view, same) in views.items():
            for name, axis in (("sum", None), ("argmax", None), ("var", 0)):
                with self.subTest(label, name=name):
                    function = getattr(warpfold, name)
                    self.assert_same(function(view, axis), function(same, axis))

    def test_axes_and_segments(self):
        x = values((7, 130, 33))
        for axis in (0, -1, (0, 2), (0, 1, 2), ()):
            self.compare("sum", x, axis=axis)
            self.compare("stats", x, axis=axis, keepdims=True)
        self.compare("dot", x, y=values(x.shape), axis=1)
        self.compare("sum", values(), segments=np.array([0, 3, 3, 70_000]))

    def test_keys(self):
        x, by = values(20_011), np.arange(20_011) * 7 % 300
        for name in [*SHARED, "nansum", "count", "stats"]:
            self.compare(name, x, by=by)
        self.compare("dot", x, y=values(x.shape, "f8"), by=by.astype("i4"), groups=400)
        self.compare("sum", x, by=by, where=x > 0, map="x * p0", scalars=[0.1])
        self.compare("sum", values(by.shape, "i2"), by=by.astype("u1"), groups=256)
        with self.subTest("NumPy's keys"):
            self.assert_same(warpfold.sum(self.f.put(x), by=by), warpfold.sum(x, by=by))
        state = warpfold.Accumulator("stats", 300).add(self.f.put(x), by=self.f.put(by))
        self.assert_bits(state.result("argmax"), warpfold.argmax(x, by=by))

    def test_keys_that_need_scratch(self):
        count = 3_000_017 if self.gpu else 100_003
        x, by = values(count), np.arange(count) * 7 % (count // 3)
        self.compare("sum", x, by=by)
        if self.gpu:
            self.compare("stats", x, by=by)
            self.compare("sum", x[:-17].reshape(-1, 100), axis=0, by=by[:30_000] % 9_000)

    def test_keys_along_axes(self):
        x = values((7, 130, 33))
        for axis, shape in ((1, 130), ((0, 2), (7, 33)), (None, (130, 1))):
            by = np.arange(np.prod(shape)).reshape(shape) % 5
            self.compare("sum", x, axis=axis, by=by)
            self.compare("argmax", x, axis=axis, by=by, keepdims=True)
        by = values((33, 130), "u1")
        self.assert_same(
            warpfold.sum(self.f.put(x[0]), by=self.f.put(by).T), warpfold.sum(x[0], by=by.T)
        )

    def test_keys_and_initial_values(self):
        x, by = values((500, 3)), np.arange(500) % 9
        for initial in (0.5, 0.1, values((11, 3)), values(3, "f2")):
            self.compare("sum", x, axis=0, by=by, groups=11, initial=initial)
        self.compare("sum", x, axis=0, by=by, initial=values((11, 3), "f8"), dtype="f4")
        self.compare("sum", values(500, "i4"), by=by, initial=values(11, "i4"))
        self.compare("max", x, axis=0, by=by, initial=values((11, 3)))

    def test_keys_that_are_wrong_or_unused(self):
        x, by = self.f.put(values(3)), self.f.put([0, 5, 2])
        self.assertRaisesRegex(ValueError, "position 1 is 5", warpfold.sum, x, by=by, groups=3)
        self.assertRaisesRegex(TypeError, "integers", warpfold.sum, x, by=x)
        for function in (warpfold.max, warpfold.nanmax):
            self.assertRaisesRegex(warpfold.EmptyError, "a group", function, x, by=by)
        self.assertEqual(
            self.f.get(warpfold.stats(x, by=by).argmin).tolist(), [0, -1, 2, -1, -1, 1]
        )

    def test_adding_by_key_in_place(self):
        if self.kind is Jax:
            self.skipTest("JAX's arrays are constant")
        x, by = values((500, 3)), np.arange(500) % 9
        for old, turn in ((values((11, 3)), False), (values((3, 11), "f8"), True)):
            total = self.f.put(old).T if turn else self.f.put(old)
            keywords: Any = {"axis": 0, "initial": total, "out": total}
            with self.assertRaisesRegex(ValueError, "position 8 is 11"):
                warpfold.sum(self.f.put(x), by=self.f.put(by + 3), **keywords)
            self.assertIs(warpfold.sum(self.f.put(x), by=self.f.put(by), **keywords), total)
            self.assert_same(total, warpfold.sum(x, 0, by=by, initial=old.T if turn else old))

    def test_masks(self):
        x = values((130, 33))
        for mask in (values(x.shape, "?"), values(33, "?")):
            self.compare("stats", x, where=mask)
            self.compare("sum", x, axis=0, where=mask)
        with self.subTest("a NumPy mask"):
            self.assert_same(warpfold.sum(self.f.put(x), where=x > 0), warpfold.sum(x, where=x > 0))

    def test_maps(self):
        for scale in (0.1, 3):
            self.compare("sum", values(), map="abs(x - y) * p0", y=values(), scalars=[scale])

    def test_out(self):
        x = values((130, 33))
        moved, out = self.f.put(x), self.f.put(np.zeros(33, "f8"))
        if self.kind is Jax:
            with self.assertRaises((TypeError, ValueError)):
                warpfold.sum(moved, 0, out=out)
            return
        for label, target in (("whole", out), ("stepped", self.f.put(np.zeros(66, "f8"))[::2])):
            with self.subTest(label):
                self.assertIs(warpfold.sum(moved, 0, out=target), target)
                self.assert_same(target, warpfold.sum(x, 0, np.float64))

    def test_norm_of_a_list(self):
        arrays = [values(n) for n in (0, 1, 5000, (30, 7), *[9] * 600)] + [values(77, "f2")]
        moved = [self.f.put(array) for array in arrays]
        moved[3] = moved[3].T
        self.assert_same(warpfold.norm2(moved), warpfold.norm2(arrays))

    def test_accumulators(self):
        x = values((130, 33))
        for axis, shape in ((None, ()), (0, 33)):
            with self.subTest(axis=axis):
                state = warpfold.Accumulator("stats", shape).add(self.f.put(x[:50]), axis)
                state = pickle.loads(pickle.dumps(state)).add(x[50:60], axis)
                state.add(self.f.put(x[60:]), axis)
                whole = warpfold.Accumulator("stats", shape).add(x, axis)
                self.assertEqual(state.save(), whole.save())
        state = warpfold.Accumulator("norm2").add_all([self.f.put(row) for row in x])
        self.assert_bits(state.export_words(), warpfold.Accumulator("norm2").add(x).export_words())

    def test_an_unknown_library(self):
        x = values()
        foreign = Foreign(self.f.put(x), contextlib.nullcontext)
        self.assert_bits(warpfold.sum(foreign), warpfold.sum(x))
        self.assert_bits(warpfold.dot(foreign, foreign), warpfold.dot(x, x))

    def test_errors_leave_it_usable(self):
        x, huge = self.f.put(values(10)), self.f.put(np.full(4, 2**62))
        nothing = self.f.put(np.zeros(10, bool))
        for label, error, call in [
            ("overflow", OverflowError, lambda: warpfold.sum(huge)),
            ("overflow by axis", OverflowError, lambda: warpfold.sum(huge.reshape(2, 2), 0)),
            ("empty", warpfold.EmptyError, lambda: warpfold.max(x[:0])),
            ("all masked", warpfold.EmptyError, lambda: warpfold.argmin(x, where=nothing)),
            ("shapes", ValueError, lambda: warpfold.dot(x, x[:3])),
            ("map", ValueError, lambda: warpfold.sum(x, map="x +")),
            ("complex", TypeError, lambda: warpfold.sum(self.f.put(np.ones(3, "c8")))),
        ]:
            with self.subTest(label):
                self.assertRaises(error, call)
            self.compare("sum", values(10, "i4"))


class Unchecked(Values):
    """What holds wherever results stay on the device."""

    def test_an_unchecked_error_is_reported_once(self):
        huge = self.f.put(np.full(4, 2**62))
        warpfold.sum(huge, check=False)
        self.assertRaises(OverflowError, warpfold.check)
        warpfold.check()


class Late(Values):
    """What holds for arrays whose values have not arrived yet."""

    def tearDown(self):
        self.f.synchronize()

    def twice(self, scenario):
        """The first run loads kernels and fills pools, which may wait, and so hide a race."""
        for warm in (False, True):
            scenario(warm)
            self.f.synchronize()

    def test_an_accumulator_waits_for_its_data(self):
        def scenario(_):
            x = values()
            state = warpfold.Accumulator("sum").add(self.f.late(x)[0])
            self.assert_bits(state.result(), warpfold.sum(x, dtype=np.float64))

        self.twice(scenario)

    def test_temporaries_may_be_freed_while_work_is_queued(self):
        def scenario(_):
            x = values()
            junk = self.f.put(np.ones_like(x))
            moved, _ = self.f.late(x)
            warpfold.sum(moved * 2, ())  # A large result that is freed before it is written.
            total, norm = warpfold.sum(moved * 2), warpfold.norm2([moved * 2, moved * 4])
            overwritten = [junk * 3 for _ in range(8)]
            self.assert_same(total, warpfold.sum(x * 2))
            self.assert_same(norm, warpfold.norm2([x * 2, x * 4]))
            for array in overwritten:
                self.assert_bits(self.f.get(array), np.full_like(x, 3))

        self.twice(scenario)


class Queued(Late, Unchecked):
    """What holds for work that a GPU has not done yet."""

    def assert_queued(self, call, shape=(300, 70), dtype="f4"):
        def scenario(warm):
            x = values(shape, dtype)
            moved, pending = self.f.late(x)
            self.assertTrue(pending() or not warm, "the test's own long kernel ended too soon")
            result = call(moved)
            waited = not pending()
            self.assert_same(result, call(x))
            self.assertFalse(warm and waited, "the result is right, but the call waited for it")

        self.twice(scenario)

    def test_a_sum_does_not_wait(self):
        self.assert_queued(warpfold.sum)

    def test_axes_do_not_wait(self):
        self.assert_queued(lambda x: warpfold.argmax(x, axis=0))

    def test_a_list_does_not_wait(self):
        self.assert_queued(lambda x: warpfold.norm2([x, x]))

    def test_integers_that_cannot_overflow_do_not_wait(self):
        for call in (warpfold.sum, warpfold.nanmax, warpfold.stats):
            self.assert_queued(call, dtype="i4")

    def test_unchecked_integers_do_not_wait(self):
        self.assert_queued(lambda x: warpfold.sum(x, check=False), dtype="i8")

    def test_unchecked_keys_do_not_wait(self):
        for groups in (5, 1_000_000):
            by = np.arange(2_000_000) * 7 % groups
            moved = self.f.put(by)

            def call(x, by=by, moved=moved, groups=groups):
                keys = by if isinstance(x, np.ndarray) else moved
                return warpfold.sum(x, by=keys, groups=groups, check=False)

            self.assert_queued(call, by.shape)


class Streams(Queued):
    """For frameworks whose users choose streams. These don't wait for the default stream."""

    def test_the_current_stream_is_used(self):
        with self.f.using(self.f.new_stream()):
            self.assert_queued(warpfold.sum)
            self.assert_queued(lambda x: warpfold.norm2([x, x]))

    def test_an_accumulator_uses_the_current_stream(self):
        with self.f.using(self.f.new_stream()):
            self.test_an_accumulator_waits_for_its_data()

    def test_a_busy_stream_holds_up_no_other(self):
        busy, free = self.f.new_stream(), self.f.new_stream()

        def scenario(warm):
            x, y = values(), values()
            with self.f.using(busy):
                moved, pending = self.f.late(x)
                slow = warpfold.norm2([moved, moved])
            with self.f.using(free):
                self.assert_same(warpfold.norm2([self.f.put(y)]), warpfold.norm2(y))
            self.assertTrue(pending() or not warm, "one stream waited for the other")
            with self.f.using(busy):
                self.assert_same(slow, warpfold.norm2([x, x]))

        self.twice(scenario)

    def test_more_streams_than_workspaces(self):
        def scenario(_):
            x, busy = values(), self.f.new_stream()
            with self.f.using(busy):
                moved, _ = self.f.late(x)
                slow = warpfold.norm2([moved, moved])
            queued = []
            for stream in [self.f.new_stream() for _ in range(MOST_WORKSPACES + 4)]:
                y = values()
                with self.f.using(stream):
                    queued.append((stream, warpfold.norm2([self.f.put(y)] * 2), y))
            for stream, norm, y in [*queued, (busy, slow, x)]:
                with self.f.using(stream):
                    self.assert_same(norm, warpfold.norm2([y, y]))

        self.twice(scenario)

    def while_another_stream_writes(self, reduce):
        writer = self.f.new_stream()

        def scenario(warm):
            x = values()
            with self.f.using(writer):
                moved, pending = self.f.late(x)
            self.assertTrue(pending() or not warm, "the test's own long kernel ended too soon")
            self.assert_bits(reduce(moved, writer), warpfold.sum(x))

        self.twice(scenario)

    def test_a_writer_that_the_current_stream_waits_for(self):
        def reduce(x, writer):
            self.f.wait_for(writer)
            return self.f.get(warpfold.sum(x))

        self.while_another_stream_writes(reduce)

    def test_a_writer_that_only_dlpack_knows_of(self):
        self.while_another_stream_writes(
            lambda x, writer: warpfold.sum(Foreign(x, lambda: self.f.using(writer)))
        )

    def test_a_second_operand_that_only_dlpack_knows_of(self):
        def reduce(x, writer):
            y = Foreign(x, lambda: self.f.using(writer))
            return self.f.get(warpfold.dot(self.f.put(np.ones(x.shape, "f4")), y))

        self.while_another_stream_writes(reduce)
