"""The way that a GPU's arrays take, with a small framework on the emulator's memory."""

import contextlib
import ctypes
import gc
import itertools
import threading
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
from warpfold._types import F64

DEVICE = _native.open_device("emu")
STREAMS = [_native.create_stream(DEVICE) for _ in range(2)]
CAPTURES = itertools.count()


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
        self.waits = self.enterContext(mock.patch.object(_native, "check", wraps=_native.check))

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
        self.waits.assert_not_called()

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

    def test_out(self):
        x = wild((3, 4))
        for out in (put(np.zeros(4, "f4")), np.zeros(4, "f4")):
            self.assertIs(warpfold.sum(put(x), 0, out=out), out)
            self.assert_same(getattr(out, "array", out), warpfold.sum(x, 0, "f4"))

    def test_each_stream_has_a_workspace(self):
        with mock.patch.object(_native, "queue", wraps=_native.queue) as calls:
            for self.framework.current in STREAMS * 2:
                warpfold.sum(put([1.0]))
        used = [(call.args[0][0].location.stream, call.args[3]) for call in calls.call_args_list]
        self.assertEqual([stream for stream, _ in used], STREAMS * 2)
        self.assertEqual(used[:2], used[2:])
        self.assertNotEqual(used[0][1], used[1][1])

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


class Workspaces(Case):
    """However many streams come, they share a few workspaces."""

    def setUp(self):
        self.framework = _frameworks.known[Tensor] = Emulated()
        self.enterContext(mock.patch.multiple(_gpu, MOST_WORKSPACES=2, _workspaces={}))
        self.enterContext(mock.patch.object(_native, "is_graph_gone", lambda graph: graph.gone))
        self.streams = [_native.create_stream(DEVICE) for _ in range(5)]
        self.log = mock.Mock()
        for name in ("queue", "record", "wait"):
            setattr(self.log, name, mock.Mock(wraps=getattr(_native, name)))
            self.enterContext(mock.patch.object(_native, name, getattr(self.log, name)))

    def use(self, stream, values=(1.0, 2.0), **keywords):
        """The workspace that a sum on this stream gets."""
        self.framework.current = stream
        self.log.reset_mock()
        self.result = warpfold.sum(put(values), **keywords)
        return self.log.queue.call_args.args[3]

    def steps(self):
        return [name for name, _, _ in self.log.mock_calls]

    def test_a_new_stream_waits_for_the_oldest_and_takes_its_workspace(self):
        a, b, c, *_ = self.streams
        kept, oldest = self.use(a), self.use(b)
        idle, stream = self.log.record.call_args.args
        self.assertEqual((self.steps(), stream), (["wait", "queue", "record"], b))
        self.assertEqual(self.use(a), kept)
        self.assertEqual(self.use(c), oldest)
        self.assertEqual(self.steps(), ["wait", "queue", "record"])
        self.log.wait.assert_called_once_with(idle, c)
        self.assertEqual({self.use(each) for each in self.streams * 2}, {kept, oldest})
        _native.wait(_frameworks.record_event(DEVICE, self.streams[-1]))
        self.assertEqual(self.result.array, 3)

    def test_a_stream_with_a_reused_handle_waits_too(self):
        self.use(self.streams[0])
        idle, stream = self.log.record.call_args.args
        self.use(self.streams[0])
        self.log.wait.assert_called_once_with(idle, stream)

    @contextlib.contextmanager
    def capturing(self):
        """The graph stands in for the watch on it, and is gone once its `gone` is set."""
        graph = types.SimpleNamespace(gone=False)
        number = next(CAPTURES)
        with mock.patch.multiple(
            _native, capture_id=lambda *_: number, watch_graph=lambda *_: graph
        ):
            yield graph

    def test_a_graph_has_its_workspaces_to_itself(self):
        first, second, *_ = self.streams
        plain = {self.use(each) for each in self.streams}
        with self.capturing():
            captured = self.use(first)
            self.assertEqual((self.use(first), self.steps()), (captured, ["queue"]))
            branch = self.use(second)
        with self.capturing():
            later = self.use(first)
        self.assertEqual({self.use(each) for each in self.streams * 2}, plain)
        self.assertEqual(len({captured, branch, later} - plain), 3)

    def test_a_graph_that_is_gone_leaves_its_workspace_to_one_other(self):
        with self.capturing() as graph:
            captured = self.use(self.streams[0])
        graph.gone = True
        self.assertNotIn(captured, [self.use(each) for each in self.streams])
        for is_first in (True, False):
            with self.capturing():
                self.assertEqual(self.use(self.streams[1]) == captured, is_first)

    def test_a_graph_empties_its_state_at_each_replay(self):
        with self.capturing(), mock.patch.object(_native, "reset", wraps=_native.reset) as reset:
            self.assertEqual(get(warpfold.norm2([put([3.0]), put([4.0])])), 5)
        self.assertEqual(reset.call_args.args[1], self.framework.current)

    def test_a_graph_holds_what_its_stream_does_not_order(self):
        self.framework.orders_memory = False
        x = put([1.0])
        memory = weakref.ref(x.array)
        with self.capturing() as graph:
            warpfold.sum(x)
        del x
        self.log.reset_mock()
        gc.collect()
        self.assertIsNotNone(memory())
        graph.gone = True
        with self.capturing():
            warpfold.sum(put([1.0]))
        gc.collect()
        self.assertIsNone(memory())

    def test_every_check_covers_a_graphs_replays(self):
        with self.capturing() as graph:
            self.use(self.streams[0], [2**62] * 2, check=False)
        replay = self.log.queue.call_args.args
        for _ in range(2):
            self.assertRaises(OverflowError, warpfold.check)
            warpfold.check()
            _native.queue(*replay)
        graph.gone = True
        self.assertRaises(OverflowError, warpfold.check)
        with mock.patch.object(_native, "synchronize") as synchronize:
            warpfold.check()
        synchronize.assert_not_called()

    def test_a_workspace_in_use_is_not_taken(self):
        self.framework.current = self.streams[0]
        x = put([1.0])
        location = _frameworks.Location(x)
        location.view(x)
        with _gpu.taken(location, True) as workspace:
            self.assertNotIn(workspace.handle, [self.use(each) for each in self.streams[1:]])

    def test_an_unchecked_error_outlasts_its_streams_turn(self):
        self.use(self.streams[0], [2**62] * 2, check=False)
        for stream in self.streams[1:]:
            self.use(stream, [1, 2], check=False)
            self.use(stream, [1, 2])
        self.assertRaises(OverflowError, warpfold.check)
        warpfold.check()

    def test_the_per_thread_stream_is_another_in_a_later_thread(self):
        used = []
        for _ in range(2):
            thread = threading.Thread(target=lambda: used.append(self.use(2)))
            thread.start()
            thread.join()
        self.assertEqual(len(set(used)), 2)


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
