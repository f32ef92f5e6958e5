"""The reductions have NumPy's types, shapes and errors, and the values of exact fractions."""

import itertools
import threading
import warnings
from fractions import Fraction
from typing import Any, cast

import numpy as np
import warpfold
from support import SHARED, TYPES, Case, fractions, small, wild


class LikeNumPy(Case):
    def compare(self, name, x, *arguments, **keywords):
        with self.subTest(name, x=np.shape(x), arguments=arguments, **keywords):
            got = getattr(warpfold, name)(x, *arguments, **keywords)
            want = getattr(np, name)(x, *arguments, **keywords)
            self.assertIs(type(got), type(want))
            self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
            rounds = name.endswith(("mean", "var", "std"))
            slack = 4 * np.finfo(want.dtype).resolution if rounds else 0
            np.testing.assert_allclose(got, want, rtol=slack)

    def test_types_and_axes(self):
        for dtype, name, prefix in itertools.product(TYPES, SHARED, ("", "nan")):
            for axis, keepdims in ((None, False), (None, True), (-1, False), (np.int8(1), True)):
                self.compare(prefix + name, small((2, 3, 4), dtype), axis, keepdims=keepdims)

    def test_sets_of_axes(self):
        for name, axis in itertools.product(SHARED[:6], ((), (2, 0), (-1,), (0, 1, 2))):
            for keepdims in (False, True):
                self.compare(name, small((2, 3, 4)), axis, keepdims=keepdims)

    def test_lists_and_scalars(self):
        for x in (3, 2.5, True, [1, 2], [[1.5], [2]], (True, False), range(5), np.float32(2)):
            for name in SHARED:
                self.compare(name, x)
        self.compare("sum", [])
        self.compare("max", np.zeros((0, 3)), 1)

    def test_nans(self):
        x = small((5, 6))
        x[[0, 2, 2], [0, 1, 4]] = np.nan
        for name, prefix, axis in itertools.product(SHARED, ("", "nan"), (None, 0)):
            self.compare(prefix + name, x, axis)
        self.assertEqual((warpfold.count(x), warpfold.nancount(x)), (30, 27))
        self.assertEqual(warpfold.nandot(x, x), np.nansum(x * x))
        self.assertEqual(warpfold.nansumsq(x), np.nansum(x * x))
        self.assertEqual(warpfold.nannorm2([3, np.nan, 4]), 5)
        self.assertEqual(warpfold.nanstats(x).argmax, np.nanargmax(x))

    def test_nothing_but_nans(self):
        x = np.array([[np.nan, np.nan], [np.inf, np.nan], [-np.inf, 1]], "f4")
        for name in ("nanmin", "nanmax"):
            with self.assertWarnsRegex(RuntimeWarning, "All-NaN") as caught:
                got = getattr(warpfold, name)(x, 1)
            self.assertEqual(caught.filename, __file__)
            with warnings.catch_warnings(action="ignore"):
                self.assert_same(got, getattr(np, name)(x, 1))
                self.compare(name, x[0])

    def test_where_initial_and_ddof(self):
        x = small((4, 5))
        for where, axis in itertools.product((x > 1, x[0] > 1, [1, 0, 1, 1, 0], False), (None, 1)):
            self.compare("sum", x, axis, where=where)
            for name in ("sum", "min", "max"):
                self.compare(name, x, axis, where=where, initial=2)
        self.compare("var", x, 0, ddof=1)
        self.compare("std", x, correction=2.0)
        self.assertEqual(warpfold.sum([1.0, 2], map="x * x", initial=3), 8)

    def test_dtype_and_out(self):
        x = small((4, 5), "i2")
        for dtype in (np.int8, "u4", float, np.dtype("f2")):
            self.compare("sum", x, 0, dtype)
        out = np.zeros(10, ">f4")[::2]
        self.assertIs(warpfold.mean(x, 0, out=out), out)
        self.assertEqual(out.tolist(), x.mean(0).tolist())
        self.assertEqual(warpfold.sum(x, 0, out=x[0].copy()).tolist(), x.sum(0).tolist())
        want = x.sum(0).tolist()
        self.assertEqual(warpfold.sum(x, 0, out=x[1]).tolist(), want)
        self.assertEqual(warpfold.sum([0.1], None, "f4", np.zeros(())), np.float32(0.1))

    def test_the_type_of_dot(self):
        for a, b in itertools.product(TYPES[1:], TYPES):
            x, y = small(4, a), small(4, b)
            self.assert_same(warpfold.dot(x, y), np.dot(x, y))

    def test_errors(self):
        x = small((2, 3))
        for name, arguments, keywords in [
            ("sum", (x, 2), {}),
            ("sum", (x, -3), {}),
            ("sum", (x, (0, 0)), {}),
            ("sum", (x, 1.0), {}),
            ("sum", (x, [0]), {}),
            ("sum", (x, True), {}),
            ("sum", (x,), {"where": x[:, 0] > 0}),
            ("sum", (x,), {"where": x}),
            ("sum", (x,), {"out": np.zeros(2)}),
            ("sum", (x,), {"out": [0]}),
            ("sum", (x,), {"wear": True}),
            ("sum", (["a"],), {}),
            ("sum", ([[1], [1, 2]],), {}),
            ("var", (x,), {"ddof": 1, "correction": 1}),
            ("min", ([],), {}),
            ("nanmax", ([],), {}),
            ("argmax", (x[:0], 0), {}),
            ("nanargmin", ([np.nan],), {}),
            ("dot", (x[0], x[0, :1]), {}),
        ]:
            with self.subTest(name, arguments=arguments, **keywords):
                with self.assertRaises((TypeError, ValueError)) as caught:
                    getattr(np, name)(*arguments, **keywords)
                kinds = (np.exceptions.AxisError, TypeError, ValueError)
                kind = next(each for each in kinds if isinstance(caught.exception, each))
                self.assertRaises(kind, getattr(warpfold, name), *arguments, **keywords)

    def test_masked_arrays(self):
        hidden = np.array([[1, 1, 1, 1], [0, 1, 0, 0], [1, 0, 0, 0]], bool)
        for dtype, name, axis in itertools.product(("f8", "i4"), SHARED, (None, 0, 1)):
            x = np.ma.masked_array(small((3, 4), dtype), hidden)
            got, want = getattr(warpfold, name)(x, axis), getattr(x, name)(axis)
            with self.subTest(name, dtype=dtype, axis=axis):
                np.testing.assert_allclose(np.ma.filled(got, 0), np.ma.filled(want, 0))
                self.assertEqual(np.ma.count_masked(got), axis == 1)
        self.assertIs(warpfold.max(x[0]), np.ma.masked)
        self.assertEqual(warpfold.count(x, 1).tolist(), [0, 3, 3])
        self.assertEqual(warpfold.count([[x[1]], [x[2]]]), 6)
        self.assertEqual(warpfold.dot(np.ones((3, 4)), x), x.sum())
        self.assertEqual(warpfold.sum(x, where=x > 1), x[x > 1].sum())
        self.assertEqual(warpfold.Accumulator().add_all([x, np.ones(2)]).result(), x.sum() + 2)
        self.assertRaises(ValueError, warpfold.sum, x, 1, out=np.zeros(3))

    def test_a_masked_dot_product_of_only_nans_is_masked(self):
        x, y = (
            np.ma.masked_array(np.ones((2, 2)), [[False, True], [False] * 2]),
            [[np.nan, 1], [np.nan, 2]],
        )
        for device in ("cpu", "emu"):
            self.assertEqual(warpfold.nandot(x, y, 1, device=device).tolist(), [None, 2])
            self.assertIs(warpfold.nandot(x[0], y[0], device=device), np.ma.masked)


class Exact(Case):
    def test_each_result_is_rounded_once(self):
        for dtype, to in itertools.product(("f2", "f4", "f8"), (None, "f8")):
            x, y = wild(200, dtype), wild(200, dtype)
            exact = fractions(x)
            total, squares = sum(exact), sum(v * v for v in exact)
            spread = (squares - total * total / 200) / 199
            self.assert_nearest(warpfold.sum(x, dtype=to), total)
            self.assert_nearest(warpfold.mean(x, dtype=to), total / 200)
            self.assert_nearest(warpfold.sumsq(x, dtype=to), squares)
            self.assert_nearest(warpfold.norm2(x, dtype=to), squares, 2)
            self.assert_nearest(warpfold.var(x, dtype=to, ddof=1), spread)
            self.assert_nearest(warpfold.std(x, dtype=to, ddof=1), spread, 2)
            products = sum(map(Fraction.__mul__, exact, fractions(y)))
            self.assert_nearest(warpfold.dot(x, y, dtype=to), products)

    def test_out_is_rounded_to_directly(self):
        x = [1, 2.0**-24, 2.0**-80]
        for dtype in (None, "f8"):
            self.assertEqual(warpfold.sum(x, None, dtype, np.zeros((), "f4")), 1 + 2.0**-23)

    def test_integers_never_wrap(self):
        x = np.full((3, 2), 2**62)
        self.assertRaises(OverflowError, warpfold.sum, x)
        self.assertRaises(OverflowError, warpfold.sum, x, 0)
        self.assertRaises(OverflowError, warpfold.sum, [-1], dtype="u1")
        self.assertEqual(warpfold.sum([*x[:, 0], *-x[:, 0], 1]), 1)
        self.assertEqual(warpfold.sum(-x, dtype=object), -6 * 2**62)
        self.assertEqual(warpfold.sumsq(x, 0, object).tolist(), [3 * 2**124] * 2)

    def test_stats_are_the_single_results(self):
        for shape, axis in (((50,), None), ((3, 5), 1), ((2, 2000), -1)):
            x = wild(shape, "f4")
            for name, got in warpfold.stats(x, axis, keepdims=True)._asdict().items():
                self.assert_same(got, getattr(warpfold, name)(x, axis, keepdims=True))

    def test_maps(self):
        x, y = wild((6, 7), "f4"), wild(7, "f4")
        got = warpfold.sum(x, 1, map="abs(x - y) * p1", y=y, scalars=[0, 0.1])
        self.assert_same(got, warpfold.sum(abs(x - y) * np.float32(0.1), 1))
        self.assert_same(
            warpfold.sum(x, map="x * y + p0", y=x, scalars=[2]), warpfold.sum(x * x + 2)
        )
        self.assert_same(warpfold.max([1, -3], map="-x"), np.float64(3))

    def test_segments_and_lists(self):
        x, ends = wild(100), [2, 9, 9, 100]
        want = np.array([warpfold.sum(x[a:b]) for a, b in itertools.pairwise(ends)])
        for segments in (ends, np.array(ends, "u1"), np.repeat(ends, 2)[::2]):
            self.assert_same(warpfold.sum(x, segments=segments), want)
        self.assert_same(warpfold.norm2([x[:40].reshape(5, 8), x[40:]]), warpfold.norm2(x))

    def test_devices_and_threads(self):
        x = wild((30, 40))
        for device, threads in (("emu", None), ("cpu", 1), (None, 3)):
            self.assert_same(warpfold.var(x, 0, device=device, threads=threads), warpfold.var(x, 0))

    def test_refusals_name_their_cause(self):
        x = wild(4)
        for error, text, keywords in [
            (ValueError, "column", {"map": "x +"}),
            (ValueError, "second array", {"map": "x * y"}),
            (ValueError, "p1", {"map": "p1", "scalars": [1]}),
            (ValueError, "scalars", {"map": "x", "scalars": [1] * 17}),
            (ValueError, "threads", {"threads": 0}),
            (ValueError, "ddof", {"ddof": 0.5}),
            (ValueError, "offsets", {"segments": [2, 1]}),
            (ValueError, "offsets", {"segments": [-1, 1]}),
            (TypeError, "integers", {"segments": [0.0, 1.0]}),
            (TypeError, "p0", {"map": "p0", "scalars": 2}),
            (TypeError, "map is a string", {"map": abs}),
            (ValueError, "threads", {"threads": 1.5}),
            (ValueError, "ddof", {"ddof": 2**70}),
            (ValueError, "n \\+ 1", {"segments": []}),
            (TypeError, "tuple", {"axis": [0]}),
            (TypeError, "nan form", {"skipna": True}),
            (TypeError, "generator", {"map": "y", "y": (value for value in x)}),
            (TypeError, "not str", {"map": "y", "y": ["1"]}),
            (TypeError, "int32", {"dtype": "i4"}),
            (TypeError, "complex", {"dtype": complex}),
            (warpfold.DeviceError, "cuda", {"device": "cuda:99"}),
        ]:
            with self.subTest(text), self.assertRaisesRegex(error, text):
                warpfold.var(x, **cast(Any, keywords))

    def test_other_threads_run_meanwhile(self):
        """Only a thread that runs during the call can make it see both zeros and ones."""
        cell = np.zeros(1)
        x, done = np.broadcast_to(cell, 2_000_000), threading.Event()

        def flip():
            while not done.is_set():
                cell[0] = 1 - cell[0]

        thread = threading.Thread(target=flip)
        thread.start()
        try:
            self.assertTrue(any(0 < warpfold.mean(x, threads=1) < 1 for _ in range(500)))
        finally:
            done.set()
            thread.join()
