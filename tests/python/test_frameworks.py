"""PyTorch, CuPy and JAX arrays give the bits that NumPy's give on the CPU.

PyTorch and JAX must be installed. A test that needs a GPU is skipped without one, but fails with
WARPFOLD_REQUIRE_GPU=1.
"""

import subprocess
import sys
import time
import unittest
from pathlib import Path
from unittest import mock

import framework_checks as checks
import numpy as np
import warpfold
from framework_checks import values
from frameworks import CuPy, EmulatedTorch, Foreign, Jax, Torch
from warpfold import _call, _frameworks, _native
from warpfold._types import F32, OPERATIONS


class TorchOnCpu(checks.Values):
    kind, gpu = Torch, False

    test_usual_calls_need_only_the_reader = checks.usual_calls_need_only_the_reader

    def test_results_are_like_its_own(self):
        torch, x = self.f.torch, self.f.put(values((3, 1, 4)))
        for axis, keepdims in ((0, False), (2, True), ((0, 1, 2), False)):
            got, want = warpfold.sum(x, axis, keepdims=keepdims), x.sum(axis, keepdims)
            self.assertEqual((type(got), got.stride()), (torch.Tensor, want.stride()))
        with torch.inference_mode():
            self.assertEqual(warpfold.sum(x).is_inference(), x.sum().is_inference())
        self.assertFalse(warpfold.sum(x).is_inference())

    def test_very_many_results(self):
        self.compare("max", values((2**19, 2), "u1"), axis=1)

    def test_a_subclass_is_read_through_its_methods(self):
        x = values()
        kind = type("Subclass", (self.f.torch.Tensor,), {})
        own = self.f.put(x).as_subclass(kind)
        self.assert_same(warpfold.dot(own, self.f.put(x)), warpfold.dot(x, x))
        self.assert_same(warpfold.dot(self.f.put(x), own), warpfold.dot(x, x))
        self.assertNotIn(kind, _frameworks.readers)

    def test_requires_grad(self):
        x = values()
        leaf = self.f.torch.nn.Parameter(self.f.put(x))
        self.assert_same(warpfold.sum(leaf).detach(), warpfold.sum(x))
        self.assert_same(warpfold.norm2([leaf, leaf * 2]).detach(), warpfold.norm2([x, x * 2]))
        self.assertTrue(leaf.requires_grad)

    def test_autograd_learns_of_a_sum_in_place(self):
        leaf, total = self.f.torch.nn.Parameter(self.f.put(values(3))), self.f.put(values(3))
        loss = (leaf * total).sum()
        warpfold.sum(self.f.put(values(2)), by=self.f.put([0, 1]), initial=total, out=total)
        self.assertRaisesRegex(RuntimeError, "inplace", loss.backward)

    def test_a_lazily_negated_view(self):
        x = values()
        view = self.f.put(x * 1j).conj().imag
        self.assertTrue(view.is_neg())
        self.assert_same(warpfold.sum(view), warpfold.sum(-x))

    def test_a_torch_dtype(self):
        x = values()
        total = warpfold.sum(self.f.put(x), dtype=self.f.torch.float64)
        self.assert_same(total, warpfold.sum(x, dtype=np.float64))

    def test_a_bfloat16_result(self):
        torch = self.f.torch
        for axis, want in ((None, 0x3F81), (1, [0x3F81])):
            total = warpfold.sum(self.f.put([[1, 2.0**-8, 2.0**-60]]), axis, torch.bfloat16)
            self.assertEqual(total.dtype, torch.bfloat16)
            self.assertEqual(self.f.get(total.view(torch.int16)).tolist(), want)

    def test_a_sparse_tensor_is_refused(self):
        self.assertRaisesRegex(TypeError, "layout", warpfold.sum, self.f.put([1.0]).to_sparse())

    def test_a_tensor_with_no_memory_is_refused(self):
        torch = self.f.torch
        zeros = torch._efficientzerotensor(3, device=self.f.device)
        whole = self.f.put(values((8,))).clone()
        part = whole[2:]
        whole.untyped_storage().resize_(0)
        for x in (zeros, zeros[1:], part):
            self.assertRaisesRegex(TypeError, "no plain memory", warpfold.sum, x)


class TorchWithNoExchangeTable(checks.Values):
    """As an older PyTorch is read."""

    kind, gpu = Torch, False

    def setUp(self):
        super().setUp()
        _frameworks.of(self.f.torch.zeros(1))
        self.enterContext(mock.patch.dict(_frameworks.readers, clear=True))


class TorchOnEmulator(checks.Unchecked):
    """The emulator stands in for a GPU, but PyTorch takes its memory for the CPU's."""

    kind, gpu = EmulatedTorch, False

    def setUp(self):
        known = {self.f.torch.Tensor: self.f.framework}
        self.enterContext(mock.patch.dict(_frameworks.known, known))
        readers = {self.f.torch.Tensor: self.f.reader}
        self.enterContext(mock.patch.dict(_frameworks.readers, readers))
        self.addCleanup(self.f.synchronize)

    test_usual_calls_need_only_the_reader = checks.usual_calls_need_only_the_reader
    test_a_bfloat16_result = TorchOnCpu.test_a_bfloat16_result

    def test_aggregates_merge_by_addition(self):
        def call_on(array):
            return _call.prepare(array, None, {}, False)

        code, shards = OPERATIONS["norm2"].code, [values(999), values(5, "f8"), values(0)]
        total = np.zeros(_native.AGGREGATE_WORDS, np.int64)
        for shard in shards:
            words = self.f.put(np.ones_like(total))
            _native.store_aggregate([call_on(self.f.put(shard))], code, call_on(words))
            total += self.f.get(words)
        norm = self.f.put(np.zeros(()))
        _native.round_aggregate(call_on(self.f.put(total)), code, call_on(norm))
        self.assert_same(norm, warpfold.norm2(shards))


class JaxOnCpu(checks.Late):
    kind, gpu = Jax, False

    def test_without_64_bit_types(self):
        config = self.f.jax.config
        config.update("jax_enable_x64", False)
        self.addCleanup(config.update, "jax_enable_x64", True)
        x = values(1001, "i2")
        moved = self.f.put(x)
        self.assertEqual(int(warpfold.sum(moved)), warpfold.sum(x))
        self.assertEqual(int(warpfold.argmax(moved)), warpfold.argmax(x))
        self.assert_same(warpfold.mean(moved), warpfold.mean(x, dtype=np.float32))
        self.assertRaises(OverflowError, warpfold.sum, self.f.put(np.full(4, 2**30, "i4")))

    def test_a_traced_array_is_refused(self):
        jax, x = self.f.jax, self.f.put([1.0, 2.0])
        uses = [
            warpfold.sum,
            lambda w: warpfold.dot(x, w),
            lambda w: warpfold.dot(np.ones(2), w),
            lambda w: warpfold.sum([w, w]),
            lambda w: warpfold.sum([w[0], 1.0]),
            lambda w: warpfold.norm2([x, w]),
            lambda w: warpfold.sum(x, where=w > 0),
            lambda w: warpfold.sum(x, map="x * y", y=w),
            lambda w: warpfold.sum(x, map="x * p0", scalars=[w[0]]),
            lambda w: warpfold.max(x, initial=w[0]),
            lambda w: warpfold.sum(x, by=[0, 1], initial=w),
            lambda w: warpfold.Accumulator().add(w).result(),
        ]
        for number, use in enumerate(uses):
            for transform in (jax.jit, jax.grad, jax.jacfwd, jax.vmap):
                if number == 6 and transform in (jax.grad, jax.jacfwd):
                    continue  # A comparison has no derivative, so its values are there.
                with self.subTest(number=number, transform=transform.__name__):
                    given = x[None] if transform is jax.vmap else x
                    self.assertRaisesRegex(TypeError, "jit, grad", transform(use), given)

    def test_an_untraced_array_inside_a_transformation(self):
        jax, x = self.f.jax, self.f.put([1e100, 3.0, -1e100])
        self.assertEqual(jax.jit(lambda w: w * warpfold.sum(x))(2.0), 6)
        self.assertEqual(jax.grad(lambda w: w * warpfold.sum(x))(2.0), 3)

    def test_numpys_bfloat16(self):
        """JAX brings ml_dtypes, which gives NumPy the type."""
        x = values(9).astype(self.f.jax.numpy.bfloat16)
        wide = x.astype("f4")
        for data in (x, list(x), np.ma.array(x)):
            self.assert_bits(warpfold.var(data), warpfold.var(wide))
        total = warpfold.sum(np.array([1, 2.0**-8, 2.0**-60]), dtype="bfloat16")
        self.assertEqual((total.dtype, float(total)), (x.dtype, 1 + 2**-7))

    def test_an_array_may_be_donated_while_work_is_queued(self):
        step = self.f.jax.jit(lambda x: x * 2, donate_argnums=0)

        def scenario(_):
            x = values(2**22 if self.gpu else 2**14)
            moved, _ = self.f.late(x)
            # A long reduction, which would still be reading if the step didn't wait.
            table = moved.reshape(-1, 64)
            found, doubled = warpfold.stats(table, 1), step(table).ravel()
            self.assert_same(found, warpfold.stats(x.reshape(-1, 64), 1))
            self.assert_same(doubled, x * 2)

        self.twice(scenario)


class TorchOnGpu(TorchOnCpu, checks.Streams):
    gpu = True

    def test_a_cuda_graph(self):
        cuda, x = self.f.torch.cuda, values()
        stream, graph, moved = cuda.Stream(), cuda.CUDAGraph(), self.f.put(np.ones_like(x))
        with cuda.graph(graph, stream=stream):
            total, norm = warpfold.sum(moved), warpfold.norm2([moved, moved])
        moved.copy_(self.f.put(x))
        graph.replay()
        self.assert_same(total, warpfold.sum(x))
        self.assert_same(norm, warpfold.norm2([x, x]))

    def capture(self, stream, call):
        graph = self.f.torch.cuda.CUDAGraph()
        with self.f.torch.cuda.graph(graph, stream=stream):
            return graph, call()

    def test_a_graph_of_calls_by_key(self):
        for groups in (5, 1_000_000):
            x, by, old = values(2_000_000), np.arange(2_000_000) * 7 % groups, values(groups)
            moved, keys, total = map(self.f.put, (np.ones_like(x), by, old))

            def calls(moved=moved, keys=keys, total=total, groups=groups):
                warpfold.sum(moved, by=keys, initial=total, out=total, check=False)
                return warpfold.var(moved, by=keys, groups=groups, check=False)

            graph, spread = self.capture(self.f.torch.cuda.Stream(), calls)
            moved.copy_(self.f.put(x))
            for _ in range(2):
                graph.replay()
                old = warpfold.sum(x, by=by, initial=old)
                self.assert_same(total, old)
                self.assert_same(spread, warpfold.var(x, by=by))
            keys[7] = -1
            graph.replay()
            self.assertRaisesRegex(ValueError, "position 7 is -1", warpfold.check)
            self.assert_same(total, old)

    def test_graphs_and_pooled_streams_run_at_once(self):
        """PyTorch's 32 streams come in turn, so the capturing one comes again."""
        cuda, arrays = self.f.torch.cuda, [values(2**17) for _ in range(3)]
        moved, capturing = [self.f.put(x) for x in arrays], cuda.Stream()

        def reduce(x):
            return [each for _ in range(20) for each in (warpfold.sum(x), warpfold.norm2([x, x]))]

        reduce(moved[0])
        graphs = [self.capture(capturing, lambda x=x: reduce(x)) for x in moved[:2]]
        others = [cuda.Stream() for _ in range(64)]
        self.assertIn(capturing, others)
        replaying = [each for each in others if each != capturing][:2]
        for _ in range(5):
            _, pending = self.f.late(arrays[0])
            for stream in (capturing, *replaying):
                stream.wait_stream(cuda.current_stream())
            for (graph, _), stream in zip(graphs, replaying, strict=True):
                with cuda.stream(stream):
                    graph.replay()
            with cuda.stream(capturing):
                plain = reduce(moved[2])
            self.assertTrue(pending(), "the test's own long kernel ended too soon")
            self.f.synchronize()
            for x, results in zip(arrays, [graphs[0][1], graphs[1][1], plain], strict=True):
                for got, want in zip(results, reduce(x), strict=True):
                    self.assert_same(got, want)

    def test_branches_of_a_graph_run_at_once(self):
        cuda, x, y = self.f.torch.cuda, values(2**17), values(2**17)
        first, second, side = self.f.put(x), self.f.put(y), cuda.Stream()

        def branches():
            side.wait_stream(cuda.current_stream())
            with cuda.stream(side):
                left = [warpfold.sum(first) for _ in range(20)]
            right = [warpfold.sum(second) for _ in range(20)]
            cuda.current_stream().wait_stream(side)
            return left + right

        graph, totals = self.capture(cuda.Stream(), branches)
        graph.replay()
        for total, array in zip(totals, [x] * 20 + [y] * 20, strict=True):
            self.assert_same(total, warpfold.sum(array))

    def test_a_workspace_lasts_as_long_as_its_graph(self):
        cuda, moved = self.f.torch.cuda, self.f.put(values())

        def capture():
            """A graph, and whether it needed a new workspace."""
            count = _native.count_workspaces()
            graph, _ = self.capture(cuda.Stream(), lambda: warpfold.sum(moved))
            return graph, _native.count_workspaces() > count

        graphs = [capture()]
        while not graphs[-1][1]:
            graphs.append(capture())
        graphs[-1][0].replay()
        graphs.append(capture())
        self.assertTrue(graphs[-1][1])
        graphs.pop()
        for _ in range(100):  # The driver tells us on a thread of its own.
            self.f.synchronize()
            time.sleep(0.05)
            graphs.append(capture())
            if not graphs[-1][1]:
                break
        self.assertFalse(graphs[-1][1])

    def test_a_result_is_the_caching_allocators(self):
        """So its memory isn't reused while another stream that was recorded may read it."""
        cuda, moved, other = self.f.torch.cuda, self.f.put(values()), self.f.new_stream()
        total = warpfold.sum(moved, ())
        address = total.data_ptr()
        with cuda.stream(other):
            _, pending = self.f.late(values(1))
        total.record_stream(other)
        del total
        self.assertNotEqual(warpfold.sum(moved, ()).data_ptr(), address)
        self.assertTrue(pending(), "the test's own long kernel ended too soon")

    def test_results_for_a_gpu_that_is_not_the_current_one(self):
        torch, x = self.f.torch, values((3, 5))
        for current in (0, 1):
            with (
                mock.patch.object(torch.cuda, "device_count", return_value=2),
                mock.patch.object(torch._C, "_cuda_getDevice", return_value=current),
            ):
                make = _frameworks.Torch(torch).allocator("cuda:0", F32, (5,))
            self.assertEqual((make().device, make().shape), (self.f.device, (5,)))
        for number in range(self.f.torch.cuda.device_count()):
            total = warpfold.sum(self.f.put(x).to(f"cuda:{number}"), 0)
            self.assertEqual(total.device.index, number)
            self.assert_bits(self.f.get(total), warpfold.sum(x, 0))

    def test_first_calls(self):
        script = Path(__file__).with_name("first_calls.py")
        done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_check_covers_each_replay(self):
        cuda, huge = self.f.torch.cuda, self.f.put(np.full(4, 2**62))
        graph, _ = self.capture(cuda.Stream(), lambda: warpfold.sum(huge, check=False))
        for _ in range(2):
            warpfold.check()
            with cuda.stream(cuda.Stream()):
                self.f.late(values())
                graph.replay()
            self.assertRaises(OverflowError, warpfold.check)

    def test_a_call_that_must_wait_is_refused_in_a_capture(self):
        moved = self.f.put(np.arange(4))
        with self.assertRaisesRegex(ValueError, "captur"):
            self.capture(self.f.torch.cuda.Stream(), lambda: warpfold.sum(moved))
        self.assert_same(warpfold.sum(moved), np.int64(6))

    def test_pinned_memory(self):
        x = values()
        total = warpfold.sum(self.f.torch.from_numpy(x).pin_memory())
        self.assertEqual(float(total), warpfold.sum(x))


class CuPyOnGpu(checks.Streams):
    kind = CuPy

    test_usual_calls_need_only_the_reader = checks.usual_calls_need_only_the_reader

    def test_a_pytorch_operand_on_another_stream(self):
        torch = Torch(gpu=True)

        def scenario(_):
            x = values()
            ones = self.f.put(np.ones_like(x))
            with torch.using(torch.new_stream()):
                total = warpfold.dot(ones, torch.late(x)[0])
            self.assert_same(total, warpfold.sum(x))

        self.twice(scenario)

    def test_a_cuda_graph(self):
        x, stream = values(), self.f.new_stream()
        moved = self.f.put(np.ones_like(x))
        with stream:
            warpfold.norm2([moved, moved])
            stream.begin_capture()
            norm = warpfold.norm2([moved, moved])
            graph = stream.end_capture()
        moved.set(x)
        self.f.synchronize()
        for _ in range(2):
            graph.launch()
            self.assert_same(norm, warpfold.norm2([x, x]))

    def test_results_for_a_gpu_that_is_not_the_current_one(self):
        runtime = self.f.cupy.cuda.runtime
        for current in (0, 1):
            with (
                mock.patch.object(runtime, "getDeviceCount", return_value=2),
                mock.patch.object(runtime, "getDevice", return_value=current),
            ):
                make = _frameworks.CuPy(self.f.cupy).allocator("cuda:0", F32, (5,))
            self.assertEqual((make().device.id, make().shape), (0, (5,)))

    def test_a_graph_keeps_its_scratch(self):
        x, by, stream = values(2_000_000), np.arange(2_000_000) % 1_000_000, self.f.new_stream()
        moved, keys = self.f.put(x), self.f.put(by)
        with stream:
            warpfold.sum(moved, by=keys)  # The pool then has the memory that the capture needs.
            stream.begin_capture()
            total = warpfold.sum(moved, by=keys, groups=1_000_000, check=False)
            graph = stream.end_capture()
            later = [self.f.cupy.ones(2**bits, "u1") for bits in range(26, 16, -1)]
            graph.launch()
            self.assert_same(total, warpfold.sum(x, by=by))
            self.assertTrue(all(each.get().all() for each in later))

    def test_managed_memory_on_each_gpu(self):
        cuda, x = self.f.cupy.cuda, values()
        for number in range(cuda.runtime.getDeviceCount()):
            with cuda.Device(number), cuda.using_allocator(cuda.malloc_managed):
                moved = self.f.put(x)
            foreign = Foreign(moved, lambda moved=moved: moved.device)
            self.assertEqual(_native.device_of(moved.data.ptr), f"cuda:{number}")
            self.assertEqual(_frameworks.OTHER.device(foreign), f"cuda:{number}")
            self.assert_bits(warpfold.sum(foreign), warpfold.sum(x))
            total = warpfold.sum(moved)
            self.assertEqual(total.device.id, number)
            self.assert_bits(total.get(), warpfold.sum(x))


class JaxOnGpu(JaxOnCpu, checks.Queued):
    gpu = True

    def test_results_share_no_buffer(self):
        arrays = [values((5, 7)) for _ in range(4)]
        moved = [self.f.late(arrays[0])[0], *map(self.f.put, arrays[1:])]
        for axis in (None, 0):
            for found, x in zip(
                [warpfold.stats(each, axis) for each in moved], arrays, strict=True
            ):
                self.assert_same(found, warpfold.stats(x, axis))


if __name__ == "__main__":
    unittest.main()
