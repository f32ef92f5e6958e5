"""The way that a GPU's arrays take, with a small framework on the emulator's memory."""

import contextlib
import ctypes
import functools
import gc
import itertools
import sys
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import numpy as np
import warpfold
from frameworks import Foreign
from support import LIBRARY, SHARED, Case, on_emulator, small, wild
from warpfold import _frameworks, _gpu, _native, _results
from warpfold._types import F64, type_of

DEVICE = _native.open_device("emu")
# With so many elements and as many keys, a call is not a small one.
NEEDS_SCRATCH = 100_000
STREAMS = [_native.create_stream(DEVICE) for _ in range(2)]


class Tensor:
    """`array` is NumPy's view of emulated device memory, which the host can read too."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.streams = []

    def __dlpack__(self, stream, **keywords):
        self.streams.append(stream)
        return self.array.__dlpack__(**keywords)


def put(values):
    return Tensor(on_emulator(values))


def get(tensor):
    for stream in STREAMS:
        _native.wait(_frameworks.record_event(DEVICE, stream))
    return tensor.array.copy()[()]


class Emulated(_frameworks.Framework):
    can_allocate = can_assign = orders_memory = True
    current = STREAMS[0]

    def device(self, x):
        return "emu"

    def stream(self, x, device):
        return self.current

    def empty(self, like, shape, result):
        return put(np.full(shape, 77, result.storage))

    def adopt(self, like, values, result):
        return put(values)

    def assign(self, out, result):
        out.array[...] = get(result)


class Queued(Case):
    def setUp(self):
        self.framework = _frameworks.known[Tensor] = Emulated()
        self.waits, queue = mock.Mock(), _native.queue

        def note_waits(*arguments):
            return queue(*arguments) and bool(self.waits())

        self.enterContext(mock.patch.object(_native, "queue", note_waits))

    def compare(self, name, x, **keywords):
        function = getattr(warpfold, name)
        with self.subTest(name, shape=x.shape, keywords=list(keywords)):
            moved = {k: put(v) for k, v in keywords.items() if isinstance(v, np.ndarray)}
            got, want = function(put(x), **keywords | moved), function(x, **keywords)
            self.assert_same(type(want)(*map(get, got)) if name == "stats" else get(got), want)

    def test_what_cannot_fail_does_not_wait(self):
        x = wild((5, 6), "f4")
        for name, axis in itertools.product([*SHARED, "count", "norm2", "stats"], (None, 0)):
            self.compare(name, x, axis=axis, keepdims=axis is None)
        self.compare("dot", x, y=wild((5, 6)), where=small(6, "?"))
        self.compare("sum", small(9, "i4"))
        self.compare("nanmax", small(9, "?"))
        self.compare("sum", x[:0])
        self.compare("max", x[:0], axis=1)
        self.compare("sum", small((2,) * 9), axis=(0, 1))
        self.compare("sum", x, axis=1, initial=0)
        self.waits.assert_not_called()

    def test_a_call_waits_just_if_an_integer_result_could_overflow(self):
        for name, dtype, result, most in (
            ("sum", "?", "i1", 127),
            ("sum", "u1", "u2", 257),
            ("sum", "i1", "i2", 256),
            ("sum", "i8", "i8", 1),
            ("sum", "i1", "u8", 0),
            ("sumsq", "i1", "u2", 3),
            ("sumsq", "u8", "u8", 0),
            ("dot", "i1", "i2", 1),
            ("dot", "u2", "u4", 1),
        ):
            limit = np.iinfo(dtype if dtype != "?" else "u1")
            for count in (most, most + 1):
                with self.subTest(name, dtype=dtype, result=result, count=count):
                    self.waits.reset_mock()
                    operands = [np.zeros(count, dtype)] * (2 if name == "dot" else 1)
                    getattr(warpfold, name)(*map(put, operands), dtype=result)
                    self.assertEqual(self.waits.called, count > most)
            worst = put(np.full(most + 1, limit.min or limit.max, dtype))
            with self.assertRaises(OverflowError):
                getattr(warpfold, name)(*[worst] * len(operands), dtype=result)

    def test_stats_of_a_long_array(self):
        x = np.broadcast_to(np.int8(3), 2**22)
        found = warpfold.stats(Tensor(np.broadcast_to(put(np.int8(3)).array, x.shape)), ddof=1)
        self.assert_same(type(found)(*map(get, found)), warpfold.stats(x, ddof=1))

    def test_stats_with_empty_groups_are_one_call_that_does_not_wait(self):
        x = np.array([[1, np.nan], [3, np.nan]], "f4")
        none = np.zeros(2, bool)
        cases: list[tuple[Any, Any]] = [
            (x, {"axis": 0}),
            (x[:, 1], {}),
            (x[:0], {"axis": 0}),
            (small((2, 2), "i2"), {"axis": 1, "where": none}),
            (small(2, "?"), {"where": none}),
        ]
        for data, keywords in cases:
            moved: Any = {k: put(v) for k, v in keywords.items() if k == "where"}
            with mock.patch.object(_native, "queue", wraps=_native.queue) as calls:
                got = warpfold.nanstats(put(data), **keywords | moved)
            calls.assert_called_once()
            want = warpfold.nanstats(Foreign(data, contextlib.nullcontext), **keywords)
            self.assert_same(type(got)(*map(get, got)), want)
        self.waits.assert_not_called()
        warpfold.nanstats(put(x), 0, check=False)
        warpfold.check()

    def test_stats_of_segments_are_one_call(self):
        with mock.patch.object(_native, "queue", wraps=_native.queue) as calls:
            self.compare("stats", wild(9), segments=np.array([0, 2, 9]))
        calls.assert_called_once()
        found = warpfold.stats(put([5, 6]), segments=put([0, 0, 2]))
        self.assertEqual([get(found.max).tolist(), get(found.argmax).tolist()], [[0, 6], [-1, 1]])

    def test_the_stream_reaches_the_library(self):
        """With a stream that is no longer there, it can only fail."""
        self.framework.current = _native.create_stream(DEVICE)
        x = put([1.0, 2.0])
        calls = [
            _native.prepare(x, None, {}, False),
            _native.prepare([1.0, 2.0], 0, {"y": x}, False),
        ]
        LIBRARY.wf_stream_destroy(ctypes.c_void_p(DEVICE), ctypes.c_void_p(self.framework.current))
        for call, operation in zip(calls, ("sum", "dot"), strict=True):
            assert call
            statistics = _results.request((operation,), (F64,), False).statistics
            self.assertRaises(
                (ValueError, warpfold.DeviceError), _native.reduce, [call], statistics
            )

    def test_what_can_fail_raises_at_once(self):
        x = put(wild(4))
        for error, call in [
            (OverflowError, lambda: warpfold.sum(put([2**62] * 2))),
            (OverflowError, lambda: warpfold.sum(put(np.array([-1], "i1")), dtype="u8")),
            (OverflowError, lambda: warpfold.sumsq(put(np.full(2, -(2**31), "i4")))),
            (OverflowError, lambda: warpfold.dot(put(np.int8(12)), put(np.int8(12)))),
            (warpfold.EmptyError, lambda: warpfold.min(put([]))),
            (warpfold.EmptyError, lambda: warpfold.min(x, where=put([False]))),
            (warpfold.EmptyError, lambda: warpfold.nanargmin(put([np.nan]))),
            (ValueError, lambda: warpfold.sum(x, segments=put([0, 5]))),
            (ValueError, lambda: warpfold.sum(Tensor(put(small((2,) * 9)).array.T))),
        ]:
            self.assertRaises(error, call)
            self.compare("sum", small(4, "i8"), segments=np.array([0, 1, 4]))

    def test_an_unchecked_error_comes_once_and_only_from_check(self):
        warpfold.sum(put([2**62] * 2), check=False)
        self.waits.assert_not_called()
        self.compare("sum", small(4, "i8"))
        self.assertRaises(OverflowError, warpfold.check)
        warpfold.check()

    def test_a_list_is_one_call_and_starts_afresh(self):
        for _ in range(2):
            arrays = [wild(shape, "f4") for shape in (0, 7, (3, 4), 1)]
            with mock.patch.object(_native, "queue", wraps=_native.queue) as calls:
                norm = warpfold.norm2([put(each) for each in arrays])
            calls.assert_called_once()
            self.assert_same(get(norm), warpfold.norm2(arrays))
        self.waits.assert_not_called()

    def test_calls_that_go_by_the_host(self):
        x = wild((3, 4))
        self.compare("sum", x, axis=0, device="cpu")
        self.compare("max", x, axis=0, initial=1)
        self.compare("sum", x[0], segments=[0, 2, 4])
        self.assert_same(get(warpfold.sum(put(x), where=x > 0)), warpfold.sum(x, where=x > 0))
        self.assert_same(warpfold.Accumulator().add(put(x)).result(), warpfold.sum(x))
        self.assertEqual(warpfold.sum(put([2**62] * 2), dtype=object), 2**63)
        with self.assertWarns(RuntimeWarning):
            self.assertTrue(np.isnan(get(warpfold.nanmin(put([np.nan])))))

    def test_a_list_on_two_streams_shares_no_workspace(self):
        first, second = put(np.array([3.0, 9.0])), put(np.array([4.0]))
        own = {id(second): STREAMS[1]}
        with (
            mock.patch.object(Emulated, "stream", lambda _, x, device: own.get(id(x), STREAMS[0])),
            mock.patch.object(_gpu, "reduce") as queued,
        ):
            norm = warpfold.norm2([first, second], where=[put(np.array([True, False])), None])
        queued.assert_not_called()
        self.assertEqual(get(norm), 5)

    def test_a_call_by_key_waits_just_if_a_key_could_be_out_of_range(self):
        x, by = wild(9, "f4"), small(9, "u1")
        for keywords, waits in (
            ({"groups": 256}, False),
            ({"groups": 256, "initial": wild(256, "f2")}, False),
            ({"groups": 255}, True),
            ({"groups": 255, "check": False}, False),
        ):
            self.waits.reset_mock()
            with mock.patch.object(_native, "queue", wraps=_native.queue) as calls:
                self.compare("sum", x, by=by, **keywords)
            self.assertEqual((calls.call_count, self.waits.called), (1, waits), keywords)
        warpfold.sum(put([1.0, 2.0]), by=put([0, -4]), groups=2, check=False)
        self.assertRaisesRegex(ValueError, "position 1 is -4", warpfold.check)

    def test_scratch_is_the_frameworks_and_shrinks_until_it_fits(self):
        x, by = wild(NEEDS_SCRATCH, "f4"), np.arange(NEEDS_SCRATCH) * 7 % NEEDS_SCRATCH
        call = _native.prepare(put(x), None, {"by": put(by)}, False)
        assert call
        statistics = _results.request(("sum",), (type_of("f4"),), False).statistics
        least, best, _ = _native.scratch_for([call], statistics)
        self.assertGreater(least, 0)
        asked, empty = [], self.framework.empty

        def within(limit, like, shape, result):
            if result.name == "uint8":
                asked.append(shape[0])
                if shape[0] > limit:
                    raise MemoryError("the pool is full")
            return empty(like, shape, result)

        with mock.patch.object(self.framework, "empty", functools.partial(within, least)):
            self.compare("sum", x, by=by)
        self.assertEqual((asked[0], asked[-1]), (best, least))
        with mock.patch.object(self.framework, "empty", functools.partial(within, least - 1)):
            self.assertRaisesRegex(MemoryError, "pool", warpfold.sum, put(x), by=put(by))

    def test_out(self):
        x = wild((3, 4))
        for out in (put(np.zeros(4, "f4")), np.zeros(4, "f4")):
            self.assertIs(warpfold.sum(put(x), 0, out=out), out)
            self.assert_same(getattr(out, "array", out), warpfold.sum(x, 0, "f4"))

    def test_threads_share_a_stream(self):
        lists = [[wild(9), wild(5)] for _ in range(16)]
        with ThreadPoolExecutor(4) as pool:
            norms = pool.map(lambda arrays: warpfold.norm2([*map(put, arrays)]), lists)
        for norm, arrays in zip(norms, lists, strict=True):
            self.assert_same(get(norm), warpfold.norm2(arrays))

    def test_memory_that_the_stream_does_not_order_is_held_until_the_work_ends(self):
        self.framework.orders_memory = False
        x = put([1.0, 2.0])
        memory, streams = weakref.ref(x.array), x.streams
        with mock.patch.object(_gpu, "_releaser") as releaser:
            total = warpfold.sum(x)
        del x
        gc.collect()
        self.assertEqual(streams, [STREAMS[0]])
        self.assertIsNotNone(memory())
        _gpu._releaser().submit(*releaser().submit.call_args.args).result()
        self.assertIsNone(memory())
        self.assertEqual(get(total), 3)

    def test_a_graph_holds_what_its_stream_does_not_order(self):
        self.framework.orders_memory = False
        x, watch = put([1.0]), mock.Mock(is_gone=False)
        memory = weakref.ref(x.array)
        with mock.patch.multiple(
            _native, watch_graph=lambda *_: watch, is_graph_gone=lambda each: each.is_gone
        ):
            warpfold.sum(x)
            del x
            for watch.is_gone in (False, True):
                warpfold.check()
                gc.collect()
                self.assertEqual(memory() is None, watch.is_gone)


class LikeCuPy(Tensor):
    def __init__(self, array, ordinal=0):
        super().__init__(array)
        self.strides = array.strides
        self.data = types.SimpleNamespace(ptr=array.ctypes.data, device_id=ordinal)


class Attributes(Case):
    """A Reader for arrays that have CuPy's attributes, on either of two GPUs."""

    def setUp(self):
        self.framework, self.asked = Emulated(), []
        self.device = self.enterContext(mock.patch.object(Emulated, "device", return_value="emu"))
        _frameworks.known[LikeCuPy] = _frameworks.known[Tensor] = self.framework
        _frameworks.readers[LikeCuPy] = _frameworks.Reader(
            self.framework,
            ("emu", "emu:t4"),
            lambda gpu, result, shape: lambda: self.put(np.full(shape, 77, result.storage)),
            current_stream=self.current_stream,
            type_code=lambda dtype: type_of(dtype).code,
        )

    def current_stream(self, ordinal):
        self.asked.append(ordinal)
        return types.SimpleNamespace(ptr=STREAMS[1])

    def put(self, values):
        return LikeCuPy(on_emulator(values))

    def test_views_of_any_strides(self):
        x = wild((6, 9))
        moved = self.put(x).array
        for index in (np.s_[...], np.s_[::-1, 1::2], np.s_[:0], np.s_[2, 3, ...]):
            view = LikeCuPy(moved[index])
            self.assert_same(get(warpfold.dot(view, view)), warpfold.dot(x[index], x[index]))
        self.assert_same(get(warpfold.argmax(LikeCuPy(moved.T), 1)), x.argmax(0))
        self.assertEqual(self.asked, [0] * 5)
        self.device.assert_not_called()
        call = _native.prepare(view, None, {}, False)
        assert call
        assert call.location
        self.assertEqual(call.location.stream, STREAMS[1])

    def test_what_is_odd_gets_pythons_error(self):
        x = self.put(np.zeros(4))
        self.assertRaisesRegex(
            TypeError, "not supported", warpfold.sum, self.put(np.zeros(4, "c8"))
        )
        self.device.return_value = "emu:t4"
        self.assertRaisesRegex(ValueError, "different GPUs", warpfold.dot, x, LikeCuPy(x.array, 1))

    def test_another_frameworks_operand_is_ordered_and_held(self):
        x, y = self.put([1.0, 2.0]), self.put([3.0, 4.0])
        _frameworks.known[Tensor] = other = Emulated()
        other.current = STREAMS[1]
        with mock.patch.object(_gpu, "_hold") as hold:
            self.assertEqual(get(warpfold.dot(Tensor(x.array), y)), 11)
        self.assertEqual(y.streams, [STREAMS[1]])
        hold.assert_called_once()

    def test_no_reference_is_kept(self):
        x = self.put(np.full(4, 2**62))
        before = sys.getrefcount(x), sys.getrefcount(x.data), sys.getrefcount(self.framework)
        result = warpfold.max(x)
        self.assertRaises(OverflowError, warpfold.dot, x, x)
        after = sys.getrefcount(x), sys.getrefcount(x.data), sys.getrefcount(self.framework)
        self.assertEqual((after, sys.getrefcount(result)), (before, 2))


def note_the_lock(notes):
    notes.append(_frameworks._jax_capsules._is_owned())  # type: ignore[attr-defined]


class Watched(Tensor):
    """Notes whether the lock was held as each of its capsules was made and released."""

    def __init__(self, tensor):
        super().__init__(tensor.array)
        self.made, self.released = [], []

    def __dlpack__(self, stream, **keywords):
        view = self.array[...]
        note_the_lock(self.made)
        weakref.finalize(view, note_the_lock, self.released)
        return view.__dlpack__(**keywords)


class LikeJax(Emulated):
    orders_memory, publishing_joins = False, True

    def __init__(self):
        # Viewing uses nothing of the module.
        self.jax, self.capsules_when_published = _frameworks.Jax(np), []

    def view(self, x, stream, gpu):
        return self.jax.view(x, stream, gpu)

    def empty(self, like, shape, result):
        return Watched(super().empty(like, shape, result))

    def publish(self, result, view, stream):
        self.capsules_when_published.append(len(result.made) - len(result.released))
        return result


class JaxCapsules(Case):
    """JAX corrupts its heap if two threads make or release one buffer's capsules at once."""

    def setUp(self):
        self.framework = _frameworks.known[Watched] = LikeJax()
        _frameworks.known[Tensor] = Emulated()

    def test_a_result_has_no_other_capsule_when_it_is_published(self):
        found = warpfold.stats(Watched(put([1.0, 2.0])))
        self.assertEqual(get(found.sum), 3)
        self.assertEqual(self.framework.capsules_when_published, [0] * len(found))

    def test_capsules_come_and_go_under_the_lock(self):
        first, second = Watched(put([1.0, 2.0])), Watched(put([3.0, 4.0]))
        self.assertEqual(get(warpfold.sum(first)), 3)
        self.assertEqual(get(warpfold.dot(put([1.0, 2.0]), second)), 11)
        _gpu._releaser().submit(gc.collect).result()
        for each in first, second:
            self.assertEqual((each.made, each.released), ([True], [True]))
