"""Under exact(), PyTorch's own operations give the exact result, in PyTorch's types and shapes."""

import asyncio
import collections
import functools
import itertools
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from unittest import mock

import torch
import warpfold as wf
from torch.nn import functional
from torch_support import FLOATS, TorchCase
from warpfold.torch import _keyed, coverage, exact, is_exact, set_exact

LOSSY = [1e30, 1.0, -1e30]
EXAMPLE = Path(__file__).parents[2] / "examples/python/graph_network.py"


def rounded(number, dtype):
    """Two doubles hold every sum here well enough for warpfold's own rounding to finish it."""
    high = float(number)
    pair = torch.tensor([high, float(number - Fraction(high))], dtype=torch.float64)
    return wf.sum(pair, dtype=dtype)


def combined(target, places, values, how="sum", include_self=True, alpha=1):
    """By fractions. `places` has the flat position in the target for each of the values."""
    groups, result = collections.defaultdict(list), target.cpu().contiguous().clone()
    for place, value in zip(places.flatten().tolist(), values.flatten().tolist(), strict=True):
        groups[place].append(Fraction(value) * Fraction(alpha))
    flat = result.view(-1)
    for place, group in groups.items():
        group += [Fraction(flat[place].item())] * include_self
        total = {"amax": max, "amin": min}.get(how, sum)(group)
        flat[place] = rounded(total / len(group) if how == "mean" else total, result.dtype)
    return result


def positions(x):
    return torch.arange(x.numel(), device=x.device).view(x.shape)


class Routed(TorchCase):
    def routed(self, work):
        """Its result, which PyTorch's own has the layout of, with nothing left to PyTorch."""
        usual = work()
        with coverage() as found:
            result = work()
        self.assertEqual((bool(found.routed), found.unrouted), (True, {}))
        for got, want in zip(*map(torch.utils._pytree.tree_leaves, (result, usual)), strict=True):
            self.assertEqual(*((x.dtype, x.shape, x.stride(), x.device) for x in (got, want)))
        with exact():
            self.assert_same(work(), result)
        return result

    def gradient(self, function, *shape):
        def work():
            w = torch.ones(shape, device=self.device, requires_grad=True)
            return torch.autograd.grad(function(w), w)[0]

        return self.routed(work).tolist()


class Reductions(Routed):
    def test_along_any_dimensions(self):
        for dtype, dims, keep in itertools.product(FLOATS, (None, 1, (0, -1)), (False, True)):
            x = self.wild(7, 50, 3, dtype=dtype).transpose(0, 2)
            for function, ours in (
                (torch.sum, wf.sum),
                (torch.nansum, wf.nansum),
                (torch.mean, wf.mean),
                (torch.var, functools.partial(wf.var, ddof=1)),
                (torch.std, functools.partial(wf.std, ddof=1)),
                (torch.linalg.vector_norm, wf.norm2),
            ):
                got = self.routed(lambda f=function: f(x, dim=dims, keepdim=keep))  # noqa: B023
                self.assert_same(got, ours(x.cpu(), dims, dtype, keepdims=keep))

    def test_other_spellings(self):
        x, out = self.wild(40, 30), self.normal(0, dtype=torch.float32)
        var, mean, norm = wf.var(x, 0), wf.mean(x, 0), wf.norm2(x)
        for work, want in (
            (x.sum, wf.sum(x)),
            (x[0, 0].sum, x[0, 0]),
            (lambda: x[0, 0].mean(-1), x[0, 0]),
            (lambda: x.sum(dtype=torch.float64), wf.sum(x, dtype="f8")),
            (lambda: x.sum(dtype=torch.float16), wf.sum(x.half())),
            (lambda: (x > 0).mean(dtype=torch.float32), wf.mean(x > 0, dtype="f4")),
            (lambda: torch.mean(x, 0, out=out), mean),
            (lambda: torch.sum(x, 0, out=out.double()), wf.sum(x, 0, "f8")),
            (lambda: torch.var(x, 0, correction=0, out=out), var),
            (lambda: torch.var_mean(x, 0, unbiased=False), (var, mean)),
            (lambda: torch.std_mean(x, 0, correction=2), (wf.std(x, 0, ddof=2), mean)),
            (x.norm, norm),
            (lambda: torch.ops.aten.norm(x, 2, [0, 1]), norm),
            (lambda: x.norm(1, 1), wf.sum(x.abs(), 1)),
            (lambda: torch._foreach_norm([x, x[:0], x[0]]), [norm, norm * 0, wf.norm2(x[0])]),
            (lambda: torch._foreach_norm([*x.T, x], 1), [*wf.sum(x.abs(), 0), wf.sum(x.abs())]),
            (lambda: x[0] @ x[1], wf.dot(x[0], x[1])),
            (lambda: functional.mse_loss(x, x * 0), wf.mean(x * x)),
        ):
            self.assert_same(self.routed(work), want)

    def test_the_backward_pass_of_a_broadcast(self):
        lossy = self.tensor(LOSSY)
        self.assertEqual(self.gradient(lambda w: (w * lossy).sum(), 1), [1])
        self.assertEqual(self.gradient(lambda w: (w.repeat(3) * lossy).sum(), 1), [1])

    def test_autocast(self):
        x = self.wild(1000, dtype=torch.bfloat16)
        with torch.autocast(self.device):
            got = self.routed(x.sum)
        self.assert_same(got, wf.sum(x, dtype=got.dtype))

    def test_what_has_no_route_runs_as_before(self):
        self.ignore_warnings()
        x, whole = self.normal(4, 3), self.keys(9, 5)
        works = [
            lambda: torch.complex(x, x).sum(0),
            lambda: x.var(correction=0.5),
            lambda: x.norm(3),
            lambda: x[:1].var(0),
            lambda: x[:0].mean(0),
            lambda: x.norm(math.inf),
            lambda: x.softmax(0) @ x.T,
            whole.sum,
            whole.bincount,
        ]
        usual = [work() for work in works]
        with coverage() as found:
            self.assert_same([work() for work in works], usual)
        self.assertEqual(found.routed, {})
        self.assertCountEqual(
            found.unrouted,
            [
                "sum (the type torch.complex128)",
                "var (a correction that is not a whole number)",
                "linalg_vector_norm (a norm whose order is not 0, 1, 2 or infinite)",
                "_softmax",
                "mm",
            ],
        )
        self.assertRegex(str(found), r"Exact:\n +nothing\nLeft to PyTorch:\n +1  _softmax")

    def test_sums_inside_other_operations_are_listed(self):
        self.ignore_warnings()
        x, zeros = self.normal(3, 3), self.tensor([[0, 0, 0]])
        sparse = torch.sparse_coo_tensor(zeros, x[0], (1,), check_invariants=True)
        with coverage() as outer:
            with torch.inference_mode(), coverage() as inner:
                torch.einsum("ij,jk", x, x).norm()
            x[0, :1].log_normal_().add_(sparse)
        self.assertEqual((inner.routed, inner.unrouted), ({"linalg_vector_norm": 1}, {"bmm": 1}))
        self.assertEqual(outer.routed["linalg_vector_norm"], 1)
        self.assertCountEqual(outer.unrouted, ["bmm", "add_ (a tensor that is not dense)"])

    def test_forward_mode(self):
        self.ignore_warnings()
        lossy, ones = self.tensor(LOSSY), self.tensor([1.0] * 3)
        for function in (torch.sum, ones.dot):
            with exact():
                self.assertEqual(torch.func.jvp(function, (ones,), (lossy,)), (3, 1))

    def test_mistakes_get_pytorchs_errors(self):
        x, index = self.normal(4, 3), self.keys(4, 2)
        works = [
            lambda: x.sum(2),
            lambda: x.sum((0, 0)),
            lambda: index.mean(),
            lambda: x.norm(dtype=torch.float32),
            lambda: x.index_add(0, index, x),
            lambda: x.index_add(2, index, x[:2]),
            lambda: x.index_add(0, index, x[:2].float()),
            lambda: x.scatter_add(0, index, x),
            lambda: x.index_put((index,), x, accumulate=True),
            lambda: torch.bincount(index - 9, x[0, :2]),
            lambda: x[0] @ x[:, 0],
        ]
        if self.device == "cpu":  # On a GPU these stop the program.
            works += [
                lambda: x.index_add(0, index + 4, x[:2]),
                lambda: x.index_add(0, index - 9, x[:2]),
                lambda: x.scatter_add(1, self.tensor([[0, 3], [0, 0]]), x),
                lambda: x.index_put((index * 0, index + 3), x[0, 0], accumulate=True),
            ]
        for work in works:
            with self.assertRaises(Exception) as usual:
                work()
            with exact(), self.assertRaises(type(usual.exception)) as routed:
                work()
            self.assertEqual(str(routed.exception), str(usual.exception))


class Scatters(Routed):
    def targets(self, dtype):
        yield self.wild(5, 4, 3, dtype=dtype)
        yield self.wild(3, 8, 5, dtype=dtype).permute(2, 1, 0)[:, ::2]

    def test_index_add(self):
        for dtype, dim, alpha in itertools.product(FLOATS, (0, 1, -1), (1, -0.75)):
            for x in self.targets(dtype):
                index = self.keys(x.shape[dim] - 1, 30)
                places = positions(x).index_select(dim, index)
                source = self.wild(*places.shape, dtype=dtype)
                want = combined(x, places, source, alpha=alpha)
                got = self.routed(lambda: x.index_add(dim, index.int(), source, alpha=alpha))  # noqa: B023
                self.assert_same(got, want)
                with exact():
                    self.assertIs(x.index_add_(dim, index, source, alpha=alpha), x)
                self.assert_same(x, want)

    def check_scatter(self, x, dim, index, how, include_self):
        source = self.wild(*(n + 1 for n in index.shape), dtype=x.dtype)
        used = source[tuple(map(slice, index.shape))]
        want = combined(x, positions(x).gather(dim, index), used, how, include_self)
        got = self.routed(
            lambda: x.scatter_reduce(dim, index, source, how, include_self=include_self)
        )
        self.assert_same(got, want)
        if how == "sum" and include_self:
            self.assert_same(self.routed(lambda: x.scatter_add(dim, index, source)), want)
        with exact():
            x.scatter_reduce_(dim, index, source, how, include_self=include_self)
        self.assert_same(x, want)

    def test_scatter_with_an_index_broadcast_in_every_way(self):
        ways = itertools.cycle(itertools.product(("sum", "mean", "amax", "amin"), (True, False)))
        for dim, is_broadcast in itertools.product(range(3), itertools.product((0, 1), repeat=3)):
            for x in [*self.targets(torch.float32), self.wild(5, 4, 3, dtype=torch.bfloat16)]:
                shape = [20 if d == dim else n - (d == 0) for d, n in enumerate(x.shape)]
                own = [1 if flag else n for n, flag in zip(shape, is_broadcast, strict=True)]
                index, way = self.keys(x.shape[dim] - 1, *own).expand(shape), next(ways)
                with self.subTest(dim=dim, own=own, way=way):
                    self.check_scatter(x, dim, index, *way)

    def test_index_put(self):
        i, j = self.keys(5, 6, 1) - 3, self.keys(3, 7)
        mask = self.tensor([True, False, True, True])
        for indices in (
            (i,),
            (i, j),
            (None, j),
            (i, None, j),
            (None, i % 4, j.cpu()),
            (i, mask),
            (j[:1], None, j),
        ):
            for x in self.targets(torch.float32):
                places = positions(x)[
                    tuple(slice(None) if each is None else each for each in indices)
                ]
                for values in (
                    self.wild(*places.shape),
                    self.wild(places.shape[-1]),
                    torch.tensor(0.1),
                ):
                    got = self.routed(lambda: torch.ops.aten.index_put(x, indices, values, True))  # noqa: B023
                    self.assert_same(got, combined(x, places, values.expand(places.shape)))

    def test_the_rarer_ones(self):
        self.ignore_warnings()
        x, index, source = self.wild(4), self.keys(3, 50), self.wild(50)
        for work, want in (
            (lambda: x.put(index - 4, source, accumulate=True), combined(x, index, source)),
            (lambda: x.scatter(0, index, source, reduce="add"), combined(x, index, source)),
            (lambda: x.scatter(0, index, 0.1, reduce="add"), combined(x, index, source * 0 + 0.1)),
            (lambda: x.index_reduce(0, index, source, "mean"), combined(x, index, source, "mean")),
            (
                lambda: torch.index_add(x, 0, index, source, out=x[:0] + 0),
                combined(x, index, source),
            ),
            (lambda: x[0].index_add(0, index[0] * 0, source[0]), x[0] + source[0]),
        ):
            self.assert_same(self.routed(work), want)

    def test_a_maximum_puts_zero_above_minus_zero(self):
        for zeros in ([0.0, -0.0], [-0.0, 0.0]):
            with exact():
                got = self.tensor([-1.0]).scatter_reduce(
                    0, self.tensor([0, 0]), self.tensor(zeros), "amax"
                )
            self.assertFalse(got.signbit())

    def test_a_few_rows_of_a_large_target(self):
        self.enterContext(mock.patch.object(_keyed, "_LARGE_TARGET", 100))
        for way in itertools.product(("sum", "mean", "amin"), (True, False)):
            index = self.keys(3, 9, 1) * 40
            self.check_scatter(self.wild(100, 3), 0, index.expand(9, 3), *way)
            self.check_scatter(self.wild(3, 100), 1, self.keys(3, 2, 9) * 40, *way)

    def test_a_large_targets_other_places_are_not_written(self):
        x = self.tensor(-0.0).repeat(1024, 512).T
        index = self.tensor([3, 3, 3]), self.tensor([7, 7, -1017])
        with exact():
            x.index_put_(index, self.tensor(LOSSY), accumulate=True)
        self.assertEqual((x[3, 7], x.signbit().sum()), (1, x.numel() - 1))

    def test_under_autocast_to_another_type(self):
        x, index = self.wild(3, dtype=torch.float16), self.keys(3, 9)
        source = self.wild(9, dtype=torch.float16)
        for how in ("mean", "amax"):
            with torch.autocast(self.device, torch.bfloat16), exact():
                got = x.scatter_reduce(0, index, source, how)
            self.assert_same(got, combined(x, index, source, how))

    def test_bincount(self):
        index = self.keys(5, 200).short()
        for dtype in FLOATS:
            weights = self.wild(200, dtype=dtype)
            got = self.routed(lambda w=weights: index.bincount(w, minlength=7))
            self.assert_same(got, combined(got * 0, index, weights))

    def test_backward_passes(self):
        lossy, zeros = self.tensor(LOSSY), self.tensor([0, 0, 0])
        for choose in (
            lambda w: w[zeros],
            lambda w: w[zeros - 2],
            lambda w: w.index_select(0, zeros),
            lambda w: w.gather(0, zeros),
            lambda w: w.take(zeros),
            lambda w: w.repeat_interleave(self.tensor([3, 0])),
            lambda w: functional.embedding(zeros, w[:, None])[:, 0],
        ):
            self.assertEqual(self.gradient(lambda w, f=choose: f(w) @ lossy, 2), [1, 0])

    def test_an_embeddings_options(self):
        weights, index = self.tensor([*LOSSY, 4, 2, 5]), self.tensor([[0, 0, 0], [1, 2, 1]])

        def loss(w, **more):
            return functional.embedding(index, w, **more).flatten() @ weights

        self.assertEqual(
            self.gradient(lambda w: loss(w, padding_idx=1), 4, 1), [[1], [0], [2], [0]]
        )
        got = self.gradient(lambda w: loss(w, scale_grad_by_freq=True), 4, 1)
        self.assert_same(torch.tensor(got), torch.tensor([[1 / 3], [4.5], [2], [0]]))

    def test_the_example_trains_to_the_same_weights_twice(self):
        command = [
            sys.executable,
            str(EXAMPLE),
            "--edges=20000",
            "--steps=5",
            f"--device={self.device}",
        ]
        printed = subprocess.check_output(command, encoding="utf-8")
        self.assertRegex(printed, r"exact\(\): +0 of")


class Switch(TorchCase):
    def is_routed(self):
        total = self.tensor([0.0]).index_add(0, self.tensor([0, 0, 0]), self.tensor(LOSSY)).item()
        self.assertEqual(total == 1, is_exact())
        return total == 1

    def on_another_thread(self):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self.is_routed).result()

    def test_blocks_nest_and_belong_to_their_thread(self):
        with exact():
            with exact(False):
                self.assertFalse(self.is_routed())
            self.assertEqual((self.is_routed(), self.on_another_thread()), (True, False))
        self.assertFalse(self.is_routed())
        self.assertTrue(exact()(self.is_routed)())

    def test_blocks_that_end_in_any_order(self):
        async def work(turns):
            with exact():
                for _ in range(turns):
                    await asyncio.sleep(0)
                return self.is_routed()

        async def both():
            return await asyncio.gather(work(1), work(3))

        self.assertEqual((asyncio.run(both()), self.is_routed()), ([True, True], False))
        self.assertRaisesRegex(TypeError, "coroutine", exact(), work)
        self.assertRaisesRegex(TypeError, "parentheses", exact, work)

    def test_a_decorated_generator(self):
        @exact()
        def steps():
            yield self.is_routed()

        self.assertEqual([(each, self.is_routed()) for each in steps()], [(True, False)])

    def test_an_error_ends_a_block(self):
        with self.assertRaises(ZeroDivisionError), exact():
            raise ZeroDivisionError
        self.assertFalse(self.is_routed())

    def test_the_whole_process(self):
        self.addCleanup(set_exact, False)
        set_exact()
        self.assertEqual((self.is_routed(), self.on_another_thread()), (True, True))
        with exact(False):
            self.assertFalse(self.is_routed())
        set_exact(False)
        self.assertFalse(self.on_another_thread())

    def test_inference_mode(self):
        with torch.inference_mode(), exact():
            self.assertTrue(self.is_routed())

    def test_compiled_code_is_routed_too(self):
        graphs = []

        def inexact(graph, _):
            graphs.append(graph)
            return lambda x: (x[0],)

        compiled, x = torch.compile(lambda x: x.sum(), backend=inexact), self.tensor(LOSSY)
        self.assertEqual(compiled(x), x[0])
        with exact():
            self.assertEqual(compiled(x), 1)
        self.assertEqual((compiled(x), len(graphs)), (x[0], 1))

    def test_a_block_inside_compiled_code_is_refused(self):
        def work(x):
            with exact():
                return x.sum()

        self.ignore_warnings()
        compiled = torch.compile(work, backend="eager")
        self.assertRaisesRegex(RuntimeError, "inside a compiled", compiled, self.tensor(LOSSY))
        self.assertFalse(self.is_routed())

    def test_transforms_and_our_own_operators(self):
        x = self.tensor([LOSSY, LOSSY], requires_grad=True)
        with exact():
            self.assertEqual(torch.vmap(torch.sum)(x).tolist(), [1, 1])
            self.assertEqual(torch.func.grad(lambda w: (w * x[0]).sum())(x[0, 1]), 1)
            self.assertTrue(wf.sum(x.sum(1)).requires_grad)


class ReductionsOnGpu(Reductions):
    device = "cuda"

    def test_the_norms_of_many_tensors(self):
        for dtype in FLOATS:
            sizes = (5, 2**20 + 1, 0, 1, 70_000)
            tensors = [*(self.wild(n, dtype=dtype) for n in sizes), self.wild(3, 4).T]
            want = [wf.norm2(each, dtype=each.dtype) for each in tensors]
            graph = torch.cuda.CUDAGraph()
            with exact():
                torch._foreach_norm(tensors)
                with self.assert_no_wait():
                    got = torch._foreach_norm(tensors)
                with torch.cuda.graph(graph):
                    captured = torch._foreach_norm(tensors)
            graph.replay()
            self.assert_same((got, captured), (want, want))


class SwitchOnGpu(Switch):
    device = "cuda"


class ScattersOnGpu(Scatters):
    device = "cuda"

    def both_passes(self, x, index):
        sums = torch.zeros_like(x).index_add(0, index, x[index])
        most = x.scatter_reduce(
            0, index[:, None].expand(-1, 16), functional.embedding(index, x), "amax"
        )
        return torch.autograd.grad(sums.std() + (most * x[0]).norm(), x)[0]

    def test_nothing_waits(self):
        given = self.normal(900, 16, dtype=torch.float32, grad=True), self.keys(900, 100_000)
        with exact():
            self.both_passes(*given)
            with self.assert_no_wait():
                self.both_passes(*given)

    def test_a_cuda_graph(self):
        x, index = self.normal(900, 16, dtype=torch.float32, grad=True), self.keys(900, 100_000)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        torch.cuda.synchronize()
        with exact(), torch.cuda.stream(stream):
            self.both_passes(x, index)
            with torch.cuda.graph(graph, stream=stream):
                got = self.both_passes(x, index)
            index.copy_(self.keys(900, 100_000))
            graph.replay()
            self.assert_same(got, self.both_passes(x, index))

    def test_a_bad_index_stops_the_program_as_before(self):
        for call in (
            "index_add_(0, bad, x)",
            "scatter_add_(0, -bad, x)",
            "index_put_((bad,), x, True)",
        ):
            program = f"""
import torch, warpfold.torch
warpfold.torch.set_exact()
x, bad = torch.ones(2).cuda(), torch.tensor([0, 2]).cuda()
print(x.clone().{call})
"""
            ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
            self.assertEqual(ended.stdout.count("tensor("), 0)
            self.assertIn("assert", ended.stderr)
