"""However an array lies in memory, it gives the bits of a plain copy, and is not copied whole."""

import itertools
import tracemalloc
from unittest import mock

import numpy as np
import warpfold
from support import RANDOM, Case, small, wild
from warpfold import _call, _native
from warpfold._types import Axis


def layouts(x):
    record = np.zeros(x.shape, [("flag", "u1"), ("value", x.dtype)])
    record["value"] = x
    yield "a record's field", record["value"]
    yield "swapped", x.astype(x.dtype.newbyteorder())
    yield "unaligned", np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    yield "Fortran", x.copy("F")
    yield "reversed", np.flip(np.flip(x).copy()) if x.ndim else x


class Layouts(Case):
    def setUp(self):
        self.enterContext(mock.patch.multiple(_call, TILE=24, PER_OUTPUT=1, LONG_GROUP=6))

    def test_any_layout(self):
        for shape in ((), (70,), (3, 1, 30), (30, 2, 3), (2, 0, 3)):
            x, y, where = wild(shape), small(shape, "i4"), small(shape, "?")
            axes: list[Axis] = [None, (), 0, 2, (0, 2)] if len(shape) == 3 else [None, ()]
            for (label, a), (_, b), axis in (
                (*pair, axis)
                for pair in zip(layouts(np.array(x)), layouts(y), strict=True)
                for axis in axes
            ):
                with self.subTest(label, shape=shape, axis=axis):
                    want = warpfold.dot(x, y, axis, where=where)
                    self.assert_same(warpfold.dot(a, b, axis, where=where), want)
                    self.assert_same(warpfold.sum(b, axis), warpfold.sum(y, axis))
                    if y.size:
                        self.assert_same(warpfold.stats(b, axis), warpfold.stats(y, axis))

    def test_a_type_of_number_with_fields(self):
        halves = np.dtype((np.int32, {"low": ("i2", 0), "high": ("i2", 2)}))
        self.assertEqual(warpfold.sum(np.array([1, 70000], np.int32).view(halves)), 70001)

    def test_many_dimensions(self):
        x = small((2,) * 10, "i2")
        for view in (x, x.transpose(RANDOM.permutation(10)), x.T[..., None]):
            for axis in (None, 3, (0, 2, 4, 6, 8), tuple(range(1, 10))):
                self.assert_same(warpfold.sum(view, axis), view.sum(axis))
            for axis in (None, 4):
                self.assert_same(warpfold.argmax(view, axis), view.argmax(axis))
            self.assert_same(warpfold.max(view, 0, initial=3), view.max(0, initial=3))

    def test_segments(self):
        x, ends = wild(200), [3, 5, 5, 20, 90, 91, 199]
        for label, view in layouts(x):
            with self.subTest(label):
                want = warpfold.var(x, segments=ends)
                self.assert_same(warpfold.var(view, segments=ends), want)
                self.assert_same(
                    warpfold.Accumulator("var", 6).add(view, segments=ends).result(), want
                )
                self.assertRaises(ValueError, warpfold.sum, view, segments=[0, 201])

    def test_accumulators_save_the_same_bytes(self):
        x = small((5, 4, 9), "f4")
        places = (None, warpfold.Placement(7, (1, 500, 5)))
        for (axis, shape), place in itertools.product(
            ((None, ()), ((0, 2), 4), ((), x.shape)), places
        ):
            want = (
                warpfold.Accumulator("stats", shape).add(x, axis).add(x + 1, axis, placement=place)
            )
            for label, view in layouts(x + 1):
                got = (
                    warpfold.Accumulator("stats", shape)
                    .add(x, axis)
                    .add(view, axis, placement=place)
                )
                self.assertEqual(got.save(), want.save(), (label, axis, place))


class Growth(Case):
    def test_the_outputs_are_not_visited_for_each_small_tile(self):
        self.enterContext(mock.patch.object(_call, "TILE", 100))
        for outputs in (100, 1000):
            x = wild((outputs, 200))
            swapped, ends = x.astype(">f8"), np.arange(0, x.size + 1, 200)
            for data, keywords in ((swapped.ravel(), {"segments": ends}), (swapped, {"axis": 1})):
                with mock.patch.object(_native, "add", wraps=_native.add) as add:
                    state = warpfold.Accumulator("sum", outputs).add(data, **keywords)
                # The first two find that the library can't read it in place.
                self.assertEqual(add.call_count, 2 + 4)
                self.assert_same(state.result(), warpfold.sum(x, 1))


class Memory(Case):
    def test_no_whole_copy(self):
        x = np.ones((2000, 2000), ">f4")
        for view, axis in ((x, None), (x, 0), (x, 1), (x.view("<f4").T[::-1], None)):
            tracemalloc.start()
            warpfold.sum(view, axis)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, x.nbytes / 3)
