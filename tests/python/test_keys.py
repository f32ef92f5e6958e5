"""A reduction by key gives, for each key, the bits of the reduction of that key's elements."""

import itertools
import pickle
import unittest
import warnings
from decimal import Decimal
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import warpfold
from support import RANDOM, SHARED, TYPES, Case, fractions, small, wild
from warpfold import _call, _reduce

NAMES = [*SHARED, "sumsq", "norm2", "count"]


def values(shape, dtype="f8"):
    return (wild if np.dtype(dtype).kind == "f" else small)(shape, dtype)


def keys_for(shape, groups, dtype="i8"):
    """Every key occurs."""
    keys = RANDOM.permutation(np.arange(np.prod(shape, dtype=int)) % groups)
    return keys.reshape(shape).astype(dtype)


def one_by_one(name, x, by, axis=None, groups=None, where=True, **keywords):
    """With a mask for each key, so that indices count in the whole array."""
    axes = range(x.ndim) if axis is None else sorted(np.atleast_1d(axis) % x.ndim)
    if axis is not None:
        by = by.reshape([n if d in axes else 1 for d, n in enumerate(x.shape)])
    function, count = getattr(warpfold, name), int(by.max()) + 1 if groups is None else groups
    found = [function(x, axis=axis, where=where & (by == g), **keywords) for g in range(count)]
    return (np.concatenate if keywords.get("keepdims") else np.stack)(found, axes[0])


class Keyed(Case):
    def compare(self, name, x, by, **keywords):
        with self.subTest(name, type=x.dtype.str, shape=x.shape, axis=keywords.get("axis")):
            got = getattr(warpfold, name)(x, by=by, **keywords)
            keywords.pop("device", None)
            self.assert_same(got, one_by_one(name, x, by, **keywords))


class Arrays(Keyed):
    def test_cancellation_and_an_unused_key(self):
        x, by = [1e100, 2.0, 1.0, -1e100, 3.0], [0, 2, 0, 0, 2]
        self.assertEqual(warpfold.sum(x, by=by).tolist(), [1, 0, 5])
        self.assertEqual(warpfold.count(x, by=by, groups=np.int8(4)).tolist(), [3, 0, 2, 0])

    def test_every_function(self):
        x, by = wild(500, "f4"), keys_for(500, 7)
        holed = np.where(RANDOM.random(500) < 0.02, np.nan, x)
        for (prefix, data), device in itertools.product(
            (("", x), ("", holed), ("nan", holed)), ("cpu", "emu")
        ):
            for name in NAMES:
                self.compare(prefix + name, data, by, device=device)
            self.compare(prefix + "dot", data, by, y=wild(500), device=device)
            found = getattr(warpfold, prefix + "stats")(data, by=by, ddof=1, device=device)
            self.assert_same(found.std, one_by_one(prefix + "std", data, by, ddof=1))
            self.assert_same(found.argmax, one_by_one(prefix + "argmax", data, by))

    def test_every_type_of_data_and_of_keys(self):
        for dtype, name in itertools.product(TYPES, ("sum", "var", "max")):
            self.compare(name, values(60, dtype), keys_for(60, 5))
        for dtype in [*TYPES[:-3], ">i4"]:
            self.compare("sum", wild(60), keys_for(60, 2, dtype))
        self.assertEqual(warpfold.sum([1, 2, 4], by=[True, False, True]).tolist(), [2, 5])

    def test_axes(self):
        x = wild((4, 5, 6))
        for axis, keepdims in itertools.product((None, 0, 1, -1, (0, 2), (2, 1)), (False, True)):
            along = np.sum(x, axis, keepdims=True).shape
            by = keys_for([n for n, left in zip(x.shape, along, strict=True) if left == 1], 3)
            for name in ("sum", "argmin"):
                self.compare(name, x, by, axis=axis, keepdims=keepdims)
        self.compare("sum", x, keys_for((1, 5, 1), 3), axis=1)

    def test_keys_that_are_broadcast_or_strided(self):
        x = wild((6, 8))
        for by in (keys_for(8, 3), keys_for((6, 1), 3), keys_for((8, 6), 3).T, np.array(0)):
            self.compare("argmax", x, by)
        self.compare("sum", x, np.repeat(keys_for(6, 3), 2)[::-2], axis=0)
        self.assertEqual(warpfold.sum(2.5, by=1).tolist(), [0, 2.5])

    def test_masks_maps_and_types_of_results(self):
        x, by = wild((40, 3), "f4"), keys_for(40, 4)
        self.compare("mean", x, by, axis=0, where=x > 0)
        self.compare("sum", x, by, axis=0, map="abs(x - y) * p0", y=wild(3), scalars=[0.1])
        self.compare("sum", x, by, axis=0, dtype="f8", threads=2)
        self.assertEqual(warpfold.sum([2**62] * 4, by=[1] * 4, dtype=object).tolist(), [0, 2**64])
        self.assertRaisesRegex(OverflowError, "sum", warpfold.stats, [2**62] * 4, by=[1] * 4)

    def test_out_says_how_many_groups_there_are(self):
        out = np.full((3, 2), 9.0)
        self.assertIs(warpfold.sum([[1, 2], [3, 4]], 0, out=out, by=[1, 1]), out)
        self.assertEqual(out.tolist(), [[0, 0], [4, 6], [0, 0]])

    def test_data_that_must_be_copied(self):
        self.enterContext(mock.patch.object(_call, "TILE", 16))
        x = wild((5, 4, 6)).astype(">f8")
        for name in ("sum", "argmax"):
            self.compare(name, x, keys_for(4, 2), axis=1, where=x != x[0, 0, 0])
            self.compare(name, x, keys_for((5, 6), 3), axis=(0, 2))
        self.compare("sum", x[:, :0], np.zeros(0, int), axis=1, groups=2)
        with self.assertRaisesRegex(ValueError, "position 39 is 2"):
            warpfold.sum(x.ravel()[:40], by=[0] * 39 + [2], groups=2)

    def test_many_dimensions(self):
        x = wild((2,) * 10)
        for data, axis in itertools.product((x, x.T), (3, (1, 8), (4, 5, 6))):
            self.compare("argmin", data, keys_for((2,) * np.size(axis), 2), axis=axis)
        self.compare("sum", x[..., :1], np.zeros(1, int), axis=-1)
        self.compare("sum", x.T, keys_for(x.shape, 5))

    def test_no_elements(self):
        self.assertEqual(warpfold.sum([], by=[]).shape, (0,))
        self.assertEqual(warpfold.sum([], by=[], groups=2).tolist(), [0, 0])
        self.assertEqual(warpfold.sum(np.ones((3, 0)), 0, by=[0, 1, 1]).shape, (2, 0))

    def test_a_group_with_no_elements(self):
        x, by = np.array([1, np.nan, 3]), [0, 1, 3]
        for name in ("min", "nanmax", "argmax", "nanargmin"):
            with self.assertRaisesRegex(warpfold.EmptyError, "a group has no elements.*stats"):
                getattr(warpfold, name)(x, by=by)
        with self.assertWarnsRegex(RuntimeWarning, "All-NaN"):
            self.assert_same(warpfold.nanmax(x, by=[0, 1, 2]), x)
        self.assertEqual(warpfold.stats(x, by=by).argmax.tolist(), [0, 1, None, 2])
        self.assertTrue(np.isnan(warpfold.mean(x, by=by)[2]))

    def test_masked_arrays(self):
        x = np.ma.array([1, 2, 4, 8], mask=[False, True, False, True])
        for name, want in (("sum", 5), ("max", 4), ("argmax", 2)):
            found = getattr(warpfold, name)(x, by=np.ma.array([0, 0, 0, 2]))
            self.assertEqual(found.tolist(), [want, None, None])

    def test_the_usual_call_is_finished_in_c(self):
        x, by, total = wild(50), keys_for(50, 5), np.zeros(5)
        with mock.patch.object(_reduce, "_run", side_effect=AssertionError("finished by Python")):
            warpfold.sum(x, by=by, initial=total, out=total)
            self.assert_same(warpfold.sum(x, by=by), total)


class Mistakes(Case):
    def test_a_key_out_of_range_is_named(self):
        for bad, device in itertools.product((-1, 3, 2**40), ("cpu", "emu")):
            with self.assertRaisesRegex(ValueError, f"position 2 is {bad},"):
                warpfold.sum([1.0] * 4, by=[0, 1, bad, bad], groups=3, device=device)
        self.assertRaisesRegex(ValueError, "position 0 is -5", warpfold.sum, [1.0], by=[-5])

    def test_a_huge_key_needs_groups(self):
        for key in (2**28, np.uint64(2**64 - 1)):
            self.assertRaisesRegex(ValueError, f"key is {key}.*unique", warpfold.sum, [1], by=[key])

    def test_keys_that_are_not_integers(self):
        text = ["a", "b"]
        for by in (
            [0.0, 1.0],
            np.array([0, np.nan]),
            text,
            "name",
            np.array(text),
            np.array([0, 1], "M8[D]"),
            [Decimal(0), Decimal(1)],
            [0, 2**70],
            pd.Series(text),
            pd.Categorical(text),
            pl.Series(text),
        ):
            with self.subTest(by), self.assertRaisesRegex(TypeError, "by is .* integers.*unique"):
                warpfold.sum([1, 2], by=by)

    def test_missing_keys(self):
        gap = [0, None]
        for by in (gap, pa.array(gap), pd.array(gap), np.ma.array([0, 1], mask=[False, True])):
            self.assertRaisesRegex(ValueError, "keys.*position 1", warpfold.sum, [1, 2], by=by)

    def test_wrong_arguments(self):
        x = np.ones((3, 2))
        wrong: list[tuple[str, Any]] = [
            (r"shape \(3,\).*axis=0", {"by": [0, 0, 0]}),
            (r"shape \(1,\).*\(3,\) along", {"by": [0], "axis": 0}),
            (r"shape \(3, 2\)", {"by": np.zeros((3, 2), int), "axis": 0}),
            ("at least one axis", {"by": 0, "axis": ()}),
            ("only for by", {"groups": 2}),
            ("segments", {"by": 0, "segments": [0, 1]}),
            ("no groups", {"by": 0, "groups": 0}),
            (r"initial has the shape \(3,\)", {"by": 0, "groups": 2, "initial": [1, 2, 3]}),
            ("labels", {"by": 0, "initial": pd.Series({1: 5, 0: 6})}),
            ("null", {"by": 0, "initial": [None]}),
            *(("groups is a whole", {"by": 0, "groups": each}) for each in (-1, 2.0, True, "2")),
        ]
        for words, keywords in wrong:
            self.assertRaisesRegex(ValueError, words, warpfold.sum, x, **keywords)
        self.assertRaisesRegex(ValueError, "keys", warpfold.Accumulator().add_all, [x], by=[0])


class Initial(Case):
    def test_it_is_rounded_with_the_elements(self):
        """The sum alone is a tie, which the initial value decides."""
        x, by = np.array([2**24, 1, 2**24, 1], "f4"), [0, 0, 1, 1]
        for device in ("cpu", "emu"):
            for tiny in (2.0**-100, 2.0**-200):
                found = warpfold.sum(x, by=by, initial=tiny, device=device)
                self.assert_same(found, np.full(2, 2**24 + 2, "f4"))
            for dtype in ("f2", "f4", "f8"):
                start = np.array([2.0**-20, 0, 5], dtype)
                found = warpfold.sum(x, by=by, initial=start, dtype="f4", device=device)
                self.assert_same(found, np.array([2**24 + 2, 2**24, 5], "f4"))

    def test_every_pair_of_types(self):
        by = keys_for(20, 4)
        for own, result in itertools.product(TYPES, ("f2", "f4", "f8", "i4", "u8")):
            if own[0] == "f" and result[0] != "f":
                continue
            x = small(20, "u1")
            start = (
                RANDOM.random(4).astype(own) if own[0] == "f" else RANDOM.integers(0, 5000, 4)
            ).astype(own)
            start = start if own[0] == "f" else np.maximum(start, start.dtype.type(0))
            want = [warpfold.sum(x[by == g], dtype=result, initial=start[g]) for g in range(4)]
            self.assert_same(warpfold.sum(x, by=by, dtype=result, initial=start), np.array(want))

    def test_an_initial_value_that_only_the_sum_brings_into_range(self):
        self.assertEqual(warpfold.sum([5], by=[0], initial=[-3], dtype="u8").tolist(), [2])
        self.assertEqual(warpfold.sum([-1], by=[0], initial=[128], dtype="i1").tolist(), [127])

    def test_its_type_counts(self):
        for data, start, want in (
            ("f4", "f8", "f8"),
            ("i1", "i1", "i8"),
            ("i1", "f4", "f4"),
            ("u8", "i8", "u8"),
        ):
            found = warpfold.sum(np.ones(2, data), by=[0, 0], initial=np.ones(2, start))
            self.assert_same(found, np.array([3, 1], want))
        with self.assertRaisesRegex(TypeError, "floating"):
            warpfold.sum([1], by=[0], initial=[0.5], dtype="i8")

    def test_in_place(self):
        x, by = wild((50, 3), "f4"), keys_for(50, 4)
        for total in (
            wild((6, 3), "f4"),
            wild((3, 6)).T,
            wild((6, 3)).astype(">f8"),
            wild((6, 3), "f4").view(type("Subclass", (np.ndarray,), {})),
        ):
            old = np.array(total)
            self.assertIs(warpfold.sum(x, 0, by=by, initial=total, out=total), total)
            for g, c in np.ndindex(total.shape):
                self.assert_nearest(
                    total[g, c], sum(fractions(x[by == g, c]) + fractions(old[g, c]))
                )

    def test_in_place_onto_the_data_itself(self):
        x = np.arange(1.0, 2001)
        want = x + x[::-1]
        self.assert_same(warpfold.sum(x, by=np.arange(2000)[::-1], initial=x, out=x), want)

    def test_a_failure_leaves_the_old_values(self):
        total = np.array([1.0, 2.0])
        with self.assertRaisesRegex(ValueError, "position 1 is 2"):
            warpfold.sum([5.0, 5.0], by=[0, 2], initial=total, out=total)
        counts = np.array([1, 2**63 - 1])
        with self.assertRaises(OverflowError):
            warpfold.sum([5, 5], by=[0, 1], initial=counts, out=counts)
        total.flags.writeable = False
        with self.assertRaisesRegex(ValueError, "read-only"):
            warpfold.sum([5.0], by=[0], initial=total, out=total)
        self.assertEqual((total.tolist(), counts.tolist()), ([1, 2], [1, 2**63 - 1]))

    def test_it_is_broadcast(self):
        x, by = np.ones((2, 3, 2)), np.zeros((2, 2), int)
        for data, dtype in itertools.product((x, x.astype(">f8")), ("f8", "f4")):
            start = np.array([[[0.0], [1], [2]]])
            found = warpfold.sum(data, (0, 2), dtype, None, True, start, by=by, groups=2)
            self.assertEqual(found.tolist(), [[[4], [5], [6]], [[0], [1], [2]]])

    def test_extremes(self):
        x, by = np.array([1, 7, np.nan, 3], "f4"), [0, 0, 1, 3]
        self.assertEqual(warpfold.nanmax(x, by=by, initial=2).tolist(), [7, 2, 2, 3])
        best = np.array([np.nan, 5, -1, 2], "f4")
        warpfold.nanmin(x, by=by, initial=best, out=best)
        self.assertEqual(best.tolist(), [1, 5, -1, 2])

    def test_no_map_mask_or_skipping_applies_to_an_array(self):
        for dtype in ("f8", "f4"):
            found = warpfold.nansum(
                [1.0, np.nan, 3.0],
                dtype=dtype,
                by=[0, 0, 1],
                initial=[5, 6, np.nan],
                map="2 * x",
                where=[True, True, False],
            )
            self.assert_same(found, np.array([7, 6, np.nan], dtype))


class Columns(Case):
    def test_nulls_are_left_out(self):
        x, by = [2**53 + 1, None, -(2**53), None], [0, 0, 0, 1]
        for column in (list, pl.Series, pd.array, lambda v: pa.chunked_array([v[:1], v[1:]])):
            self.assertEqual(warpfold.sum(column(x), by=column(by)).tolist(), [1, 0])
            self.assertEqual(warpfold.stats(column(x), by=column(by)).argmin.tolist(), [2, None])

    def test_keys_are_matched_by_label(self):
        x, by = pd.Series({"a": 1, "b": 2, "c": 4}), pd.Series({"c": 0, "a": 1, "b": 1})
        self.assertEqual(warpfold.sum(x, by=by).tolist(), [4, 3])
        frame = pd.DataFrame({"p": x, "q": 10 * x})
        self.assertEqual(warpfold.sum(frame, 0, by=by).tolist(), [[4, 40], [3, 30]])
        self.assertEqual(warpfold.sum(frame.T, -1, by=by).tolist(), [[4, 3], [40, 30]])
        self.assertEqual(warpfold.sum(frame, by=by).tolist(), [44, 33])
        other = by.rename({"a": "z"})
        for data in (x, frame):
            self.assertRaisesRegex(ValueError, "other labels", warpfold.sum, data, 0, by=other)

    def test_a_frame_of_several_types(self):
        frame = pl.DataFrame({"n": [1, None, 4], "w": [0.5, 0.25, None]})
        by = pl.Series([0, 1, 0])
        self.assert_same(warpfold.sum(frame, 0, by=by), np.array([[5, 0.5], [0, 0.25]]))
        self.assertEqual(warpfold.stats(frame, 0, by=by).argmax.tolist(), [[2, 0], [None, 1]])
        found = warpfold.sum(frame, 0, by=by, initial=np.array([[1, 2], [3, 4], [5, 6]]))
        self.assertEqual(found.tolist(), [[6, 2.5], [3, 4.25], [5, 6]])
        state = warpfold.Accumulator("argmax", (1, 2)).add(frame[:1], 0, by=[0])
        self.assertEqual(state.add(frame[1:], 0, by=[0, 0]).result().tolist(), [[2, 0]])
        wide = pl.DataFrame({"n": [2**53, 1], "w": [0.5, 1.0]})
        self.assertEqual(warpfold.sum(wide, 0, by=[0, 0]).tolist(), [[2**53 + 1, 1.5]])

    def test_decimals_and_big_integers(self):
        by = keys_for(60, 4)
        cents: list[Any] = [Decimal(int(n)).scaleb(-2) for n in RANDOM.integers(-9, 9, 60)]
        huge = [int(n) * 10**25 + int(n) % 3 for n in RANDOM.integers(-9, 9, 60)]
        cents[7] = None
        columns: Any = (list, lambda v: pa.array(v, pa.decimal128(38, 2)))
        for numbers, column in itertools.product((cents, huge), columns):
            for name in NAMES:
                function, x = getattr(warpfold, name), column(numbers)
                want = [function(x, where=by == g) for g in range(4)]
                self.assertEqual(function(x, by=by).tolist(), want, name)
            found = warpfold.stats(column(numbers), by=by, groups=5)
            self.assertEqual((found.count[4], found.max.tolist()[4]), (0, None))
            self.assertRaisesRegex(
                ValueError, "position 59 is 4", warpfold.sum, x, by=[0] * 59 + [4], groups=4
            )
            self.assertRaises(warpfold.EmptyError, warpfold.max, x, by=by, groups=5)

    def test_decimals_along_an_axis(self):
        x, by = small((2, 6, 3), "i8"), keys_for(6, 2)
        decimals = np.vectorize(Decimal)(x.astype(object))
        for name in ("sum", "argmax"):
            function = getattr(warpfold, name)
            self.assertEqual(function(decimals, 1, by=by).tolist(), function(x, 1, by=by).tolist())

    def test_decimals_as_initial_values(self):
        opening = [Decimal("0.10"), Decimal("7")]
        for x, total in (([Decimal("0.20")], "0.30"), ([2], "2.10")):
            found = warpfold.sum(x, by=[0], initial=opening)
            self.assertEqual(list(map(str, found)), [total, "7"])
        self.assertEqual(warpfold.sum([1], by=[1], initial=10**30, dtype=object)[1], 10**30 + 1)


class Accumulators(Keyed):
    def test_any_split_gives_the_same_bits(self):
        x, by = np.round(wild((90, 3)), 1), keys_for(90, 6)
        want = warpfold.stats(x, 0, by=by)
        for cuts in ([], [1, 1, 40], range(5, 90, 5)):
            running, merged = (warpfold.Accumulator("stats", (6, 3)) for _ in range(2))
            for i, (rows, keys) in enumerate(
                zip(np.split(x, cuts), np.split(by, cuts), strict=True)
            ):
                running.add(rows, 0, by=keys, device="emu" if i == 1 else None)
                own = warpfold.Accumulator("stats", (6, 3)).add(rows, -2, by=keys.tolist())
                merged.merge(pickle.loads(pickle.dumps(own)))
            self.assert_same(running.stats(), want)
            self.assert_same(merged.stats(), want)
            self.assertEqual(merged.save(), running.save())

    def test_placed_tiles_in_any_order(self):
        x, by = small((6, 10)), keys_for((6, 10), 4)
        for height, width in ((3, 5), (6, 2), (2, 10)):
            state = warpfold.Accumulator("argmax", 4)
            for i, j in reversed(list(itertools.product(range(0, 6, height), range(0, 10, width)))):
                tile = np.s_[i : i + height, j : j + width]
                state.add(x[tile], by=by[tile], placement=warpfold.Placement(10 * i + j, (10, 1)))
            self.assert_same(state.result(), one_by_one("argmax", x, by))

    def test_a_failure_leaves_it_as_it_was(self):
        state = warpfold.Accumulator("sum", 2).add([1.0], by=[1])
        saved = state.save()
        for words, x, keywords in (
            ("position 1 is 2", [1.0, 1.0], {"by": [0, 2]}),
            ("position 1 is 2", np.ones(2, ">f8"), {"by": [0, 2]}),
            (r"shape \(3\)", [1.0], {"by": [0], "groups": 3}),
            (r"shape \(2, 1\)", [[1.0]], {"by": [0], "axis": 0}),
        ):
            self.assertRaisesRegex(ValueError, words, state.add, x, **keywords)
        self.assertEqual(state.save(), saved)
        self.assertRaisesRegex(ValueError, "groups", warpfold.Accumulator().add, [1], by=[0])


def setUpModule():
    unittest.enterModuleContext(warnings.catch_warnings(action="error"))


if __name__ == "__main__":
    unittest.main()
