"""A Dask array gives the bits of the NumPy array that it stands for, however it is chunked."""

import unittest
import warnings
import weakref
from typing import Any

import dask
import dask.array as da
import numpy as np
import warpfold
from dask.distributed import Client, LocalCluster
from support import SHARED, TYPES, small, wild

PLAIN = [*SHARED, "sumsq", "norm2", "count", "dot", "stats"]
NAMES = [prefix + name for name in PLAIN for prefix in ("", "nan")]


def values(shape, dtype):
    return (wild if np.dtype(dtype).kind == "f" else small)(shape, dtype)


def chunked(random, array):
    """Uneven chunks, some of them empty."""
    cuts = [np.sort(random.integers(0, n + 1, random.integers(0, 4))) for n in array.shape]
    chunks = [tuple(np.diff([0, *at, n]).tolist()) for at, n in zip(cuts, array.shape, strict=True)]
    return da.from_array(array, chunks=tuple(chunks))


def any_array(random):
    shape = tuple(random.integers(1, 8, random.integers(1, 4)).tolist())
    x = values(shape, random.choice([*TYPES, ">f8", "f8", "f4"]))
    if x.dtype.kind == "f" and random.random() < 0.5:
        x[random.random(shape) < 0.2] = np.nan
    return x


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Case(unittest.TestCase):
    def setUp(self):
        self.random = np.random.default_rng(7)
        self.enterContext(dask.config.set(scheduler="synchronous"))

    def assert_same(self, lazy, expected):
        if not isinstance(expected, warpfold.Stats):
            lazy, expected = [lazy], [expected]
        for promise, got, want in zip(lazy, dask.compute(*lazy), expected, strict=True):
            self.assertIsInstance(promise, da.Array)
            self.assertEqual((promise.dtype, promise.ndim), (want.dtype, want.ndim))
            if not np.isnan(promise.size):
                self.assertEqual(promise.shape, want.shape)
            self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
            self.assertTrue(got.tobytes() == want.tobytes(), f"{got!r} is not {want!r}")

    def compare(self, name, x, **keywords):
        """Each array gets its own chunking. If NumPy's arrays give an error, Dask's must too."""
        function = getattr(warpfold, name)
        lazy = {
            key: chunked(self.random, value) if isinstance(value, np.ndarray) else value
            for key, value in {"x": x, **keywords}.items()
        }
        with self.subTest(name, axis=keywords.get("axis"), x=lazy["x"], chunks=lazy["x"].chunks):
            try:
                expected = function(x, **keywords)
            except warpfold.EmptyError:
                with self.assertRaises(warpfold.EmptyError):
                    dask.compute(function(**lazy))
            else:
                self.assert_same(function(**lazy), expected)


class Chunkings(Case):
    def test_random_calls(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=RuntimeWarning))
        random = self.random
        for name in NAMES * 8:
            x = any_array(random)
            shape = x.shape
            axes = tuple(d - x.ndim for d in range(x.ndim) if random.random() < 0.6)
            keywords: dict[str, Any] = {"axis": [None, 0, axes, axes[::-1]][random.integers(4)]}
            keywords["keepdims"] = random.random() < 0.3
            if random.random() < 0.4:
                extents = [n if random.random() < 0.7 else 1 for n in shape]
                keywords["where"] = random.random(extents[random.integers(x.ndim) :]) < 0.85
            if name.endswith("dot"):
                keywords["y"] = values(shape, random.choice(TYPES))
            elif random.random() < 0.2:
                keywords.update(map="abs(x - y) * p0", y=wild(shape[-1:]), scalars=[0.1])
            if name.endswith(("var", "std", "stats")):
                keywords["ddof"] = int(random.integers(2))
            self.compare(name, x, **keywords)

    def test_random_calls_by_key(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=RuntimeWarning))
        random = self.random
        for name in NAMES * 4:
            x = any_array(random)
            shape = x.shape
            axes = tuple(d for d in range(x.ndim) if random.random() < 0.6) or None
            along = [shape[d] for d in axes or range(x.ndim)]
            if not axes and random.random() < 0.3:
                along[0] = 1
            keywords: dict[str, Any] = {"axis": axes, "by": random.integers(0, 3, along)}
            keywords |= {"keepdims": random.random() < 0.3, "groups": [3, None][random.integers(2)]}
            if name.endswith("dot"):
                keywords["y"] = values(shape, random.choice(TYPES))
            if name.removeprefix("nan") in ("sum", "min") and keywords["groups"]:
                results = warpfold.count(x, **keywords).shape
                keywords["initial"] = [1, small(results), small(results[-1:])][random.integers(3)]
            self.compare(name, x, **keywords)

    def test_keys_in_memory_say_how_many_groups_there_are(self):
        x, by = wild((9, 4)), np.arange(9) % 3
        lazy = warpfold.sum(da.from_array(x, 2), 0, by=by.tolist())
        self.assertEqual(lazy.shape, (3, 4))
        self.assert_same(lazy, warpfold.sum(x, 0, by=by))
        self.assert_same(warpfold.sum(x, 0, by=da.from_array(by, 4)), warpfold.sum(x, 0, by=by))

    def test_lazy_keys_are_not_computed_early_or_kept(self):
        alive = weakref.WeakValueDictionary[int, Any]()
        most: list[int] = []

        def make(block_id=None):
            alive[len(most)] = chunk = np.arange(10) % 3
            most.append(len(alive))
            return chunk

        by = da.map_blocks(make, chunks=((10,) * 64,), meta=np.empty(0, int))
        lazy = warpfold.sum(by * 2, by=by)
        self.assertEqual(most, [])
        self.assertEqual(lazy.compute().tolist(), [0, 384, 768])
        self.assertLess(max(most), 8)

    def test_chunks_with_different_largest_keys(self):
        x, by = small((2, 24, 3)), np.array([0] * 8 + [1, 2, 3, 4] * 2 + [1] * 8)
        for keys in (by, by[::-1]):
            found = warpfold.stats(da.from_array(x, (2, 2, 2)), 1, by=da.from_array(keys, 5))
            self.assert_same(found, warpfold.stats(x, 1, by=keys))

    def test_keys_beside_an_axis_of_1_with_an_empty_chunk(self):
        x, by = small((3, 1)), np.array([1, 0, 1])
        lazy = da.from_array(x, ((2, 1), (0, 1)))
        self.assert_same(warpfold.sum(lazy, 0, by=by), warpfold.sum(x, 0, by=by))

    def test_keys_of_unknown_sizes(self):
        x, by = small(30), np.arange(30) % 2
        lazy, keys = da.from_array(x, 7), da.from_array(by, 7)
        found = warpfold.argmax(lazy[lazy > 0], by=keys[lazy > 0], groups=2)
        self.assert_same(found, warpfold.argmax(x[x > 0], by=by[x > 0]))

    def test_mistakes_in_keys(self):
        x, by = da.ones((4, 6), chunks=2), np.zeros((4, 6), int)
        by[3, 3] = 7
        with self.assertRaisesRegex(ValueError, "position 21 is 7"):
            warpfold.sum(x, by=da.from_array(by, 3), groups=2).compute()
        with self.assertRaisesRegex(ValueError, "largest key"):
            warpfold.sum(x, by=da.from_array(by << 40, 3)).compute()
        self.assertRaisesRegex(TypeError, "integers", warpfold.sum, x, by=x)
        self.assertRaisesRegex(ValueError, r"\(4,\) along", warpfold.sum, x, 0, by=by[0])
        self.assertRaisesRegex(ValueError, "groups", warpfold.sum, x, by=by, groups=-1)
        self.assertRaisesRegex(ValueError, "only for by", warpfold.sum, x, groups=1)

    def test_cancellation_across_chunks(self):
        x = da.from_array(np.array([1e100, 1.0, -1e100]), chunks=1)
        self.assert_same(warpfold.sum(x), np.float64(1))

    def test_first_index_wins_though_its_chunk_comes_later(self):
        x = np.zeros((4, 12))
        x[1, 0] = x[0, 11] = 1
        self.assert_same(warpfold.argmax(da.from_array(x, chunks=2)), np.int64(11))

    def test_chunks_that_are_not_aligned(self):
        """As those that come to a worker in a message may be."""
        x = wild((60, 50))
        lazy = da.from_array(x, (40, 30)).map_blocks(unaligned, meta=x[:0, :0])
        for axis in (None, 0, 1):
            self.assert_same(warpfold.stats(lazy, axis), warpfold.stats(x, axis))

    def test_deep_trees(self):
        x = small((37, 5), "i4")
        for fan_in in (2, 16):
            for chunks in ((1, 5), (2, 2)):
                with dask.config.set(split_every=fan_in):
                    self.assert_same(warpfold.stats(da.from_array(x, chunks)), warpfold.stats(x))

    def test_no_elements_and_no_axes(self):
        for name in ("sum", "mean", "max", "argmin", "count"):
            self.compare(name, np.array(2.5))
            for axis in (None, 0, 1):
                self.compare(name, np.zeros((0, 3), "f4"), axis=axis, where=np.ones((0, 3), bool))
        self.compare("nanmin", np.zeros(0))

    def test_dtype_and_initial(self):
        x = wild((9, 4))
        self.compare("sum", x, axis=0, dtype=np.float32)
        self.compare("sum", x, axis=0, initial=0.1)
        self.compare("sum", wild(9, "f4"), dtype=np.float64, initial=0.1)
        self.compare("min", x, axis=1, where=x > 0, initial=3)
        huge = da.full(9, 2**62, chunks=2)
        self.assertEqual(warpfold.sum(huge, dtype=object, initial=1).compute(), 9 * 2**62 + 1)

    def test_nanmax_of_only_nans_warns(self):
        x = da.from_array(np.array([[np.nan, 1], [np.nan, np.nan]]), chunks=1)
        with self.assertWarnsRegex(RuntimeWarning, "NaN"):
            self.assert_same(warpfold.nanmax(x, axis=0), np.array([np.nan, 1]))

    def test_unknown_chunk_sizes(self):
        x = small((40, 3), "i4")
        rows = self.random.random(40) < 0.6
        rows[5:10] = False
        lazy, x = da.from_array(x, (5, 3))[da.from_array(rows, 5)], x[rows]
        for axis in (None, 0, 1):
            self.assert_same(warpfold.stats(lazy, axis), warpfold.stats(x, axis))
            self.assert_same(
                warpfold.dot(lazy, lazy, axis, where=lazy > 1),
                warpfold.dot(x, x, axis, where=x > 1),
            )
        self.assert_same(warpfold.sum(lazy.T), warpfold.sum(x))
        with self.assertRaisesRegex(ValueError, "compute_chunk_sizes"):
            warpfold.argmax(lazy.T)
        with self.assertRaisesRegex(ValueError, "compute_chunk_sizes"):
            warpfold.dot(lazy, x)

    def test_numpy_operands(self):
        x, y = wild((2, 6, 5))
        lazy = chunked(self.random, x)
        self.assert_same(warpfold.dot(lazy, y, where=y[0] > 0), warpfold.dot(x, y, where=y[0] > 0))
        self.assert_same(warpfold.dot(y, lazy), warpfold.dot(x, y))
        self.assert_same(warpfold.sum(lazy, where=True), warpfold.sum(x))

    def test_results_in_one_graph_stay_apart(self):
        x = da.from_array(np.array([1.0, 2.0, 6.0]), chunks=1)
        results = [warpfold.sum(x, map="x * p0", scalars=[p]) for p in (1, 2)]
        results += [warpfold.sum(x, initial=1), warpfold.sum(x), warpfold.var(x, ddof=1)]
        self.assertEqual(dask.compute(*results), (9, 18, 10, 9, 7))


class Errors(Case):
    def test_nothing_is_computed_until_asked(self):
        x = da.ones(4, chunks=2).map_blocks(lambda _: 1 / 0, meta=np.empty(0))
        total = warpfold.sum(x)
        self.assertRaises(ZeroDivisionError, total.compute)

    def test_wrong_arguments_fail_at_once(self):
        x = da.ones((4, 3), chunks=2)
        cases: list[tuple[type[Exception], str, Any]] = [
            (np.exceptions.AxisError, "axis 2", {"axis": 2}),
            (ValueError, "column", {"map": "x +"}),
            (ValueError, r"where has the shape \(4,\)", {"where": np.ones(4, bool)}),
            (TypeError, "out=", {"out": np.empty(())}),
            (TypeError, "segments=", {"segments": [0, 1]}),
            (TypeError, "were", {"were": True}),
        ]
        for error, message, keywords in cases:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                warpfold.sum(x, **keywords)

    def test_only_the_final_integer_must_fit(self):
        x = da.from_array(np.array([2**62] * 4 + [-(2**62)] * 3), chunks=4)
        self.assert_same(warpfold.sum(x), np.int64(2**62))
        self.assertRaises(OverflowError, warpfold.sum(x[:4]).compute)


class Cluster(Case):
    def test_worker_processes(self):
        cluster = LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=2,
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        )
        with cluster, Client(cluster) as client:
            x, y = wild((2, 60, 50))
            self.compare("stats", x)
            self.compare("nanstats", x, axis=0, ddof=1)
            self.compare("dot", x, y=y, axis=1, where=y[0] > 0)
            self.compare("norm2", x, map="x - y", y=y)

            # Halves that are pinned to different workers make a state cross between processes.
            halves = [
                client.scatter(half, workers=[worker])
                for half, worker in zip(np.split(x, 2), client.nthreads(), strict=True)
            ]
            whole = da.concatenate([da.from_delayed(half, (30, 50), float) for half in halves])
            self.assert_same(warpfold.var(whole, axis=0), warpfold.var(x, axis=0))


if __name__ == "__main__":
    unittest.main()
