"""The functions as PyTorch's operators: gradients, tracing, compiling and batching."""

import collections
import functools
import io
import math
import subprocess
import sys
from unittest import mock

import numpy as np
import torch
import warpfold as wf
import warpfold.torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch_support import TorchCase
from warpfold._reduce import FUNCTIONS
from warpfold._types import OPERATIONS
from warpfold.torch import _calls, _gradients, _schema

SMOOTH = ["sum", "mean", "var", "std", "sumsq", "norm2", "min", "max"]
EVERY_STEP = (
    "where(x > y, sqrt(abs(x) + p0), -x / (2 + y * y)) + min(x, y) * max(x, p1) "
    "- (x < y) * x + (x <= 0) + (x >= 0) + (x == y) + (x != y)"
)

TRACERS = [make_fx, functools.partial(make_fx, pre_dispatch=True)]
if hasattr(torch.jit, "trace"):  # A newer PyTorch has none.
    TRACERS.append(lambda f: lambda *given: torch.jit.trace(f, given, check_trace=False))


def floating(results):
    results = results if isinstance(results, tuple) else (results,)
    return tuple(each for each in results if each.is_floating_point())


class Calls(TorchCase):
    def calls(self):
        """Each has a name, a function, and the shapes of its floating arguments."""
        by, rows = self.tensor([2, 0, 2, 1, 0, 1]), self.tensor([[0, 1, 1], [1, 0, 0]])
        mask = self.tensor([True, False, True, True, True, True])
        ends = self.tensor([1, 3, 5])
        return [
            ("whole", wf.var, [(2, 3)]),
            ("one number", wf.sumsq, [()]),
            ("axes", lambda x: wf.std(x, (0, -1), ddof=1, keepdims=True), [(2, 2, 3)]),
            ("no axes", lambda x: wf.norm2(x, ()), [(3,)]),
            ("where", lambda x: wf.mean(x, 1, where=mask), [(2, 6)]),
            ("keys", lambda x: wf.var(x, 1, by=by, groups=3), [(2, 6, 2)]),
            ("keys of every axis", lambda x: wf.max(x, by=by, groups=3), [(2, 6)]),
            ("keys of two axes", lambda x: wf.std(x, (0, 2), by=rows, groups=2), [(2, 2, 3)]),
            ("kept", lambda x: wf.mean(x, (0, 2), keepdims=True, by=rows, groups=2), [(2, 2, 3)]),
            ("one keyed number", lambda x: wf.sumsq(x, by=1, groups=2), [()]),
            ("an empty group", lambda x: wf.norm2(x, by=by, groups=4, where=mask), [(6,)]),
            ("segments", lambda x: wf.norm2(x, segments=ends), [(6,)]),
            ("dot", lambda x, y: wf.dot(x, y, 0), [(3, 2), (3, 2)]),
            ("dot by key", lambda x, y: wf.dot(x, y, by=by, groups=3, where=mask), [(6,), (6,)]),
            ("stats", lambda x: wf.stats(x, 1, ddof=1), [(2, 4)]),
            ("a list", lambda x, y: wf.norm2([x, y, x]), [(2, 2), (3,)]),
            ("a mapped list", lambda x, y: wf.norm2([x, y], map="x - y", y=[y, x]), [(2,), (2,)]),
            ("rows in a list", lambda x, y: wf.var([x, y], 0), [(3,), (3,)]),
            ("an initial number", lambda x: wf.max(x, 0, initial=0.25), [(2, 5)]),
            ("an initial tensor", lambda x, s: wf.sum(x, 0, initial=s), [(2, 3), ()]),
            ("initial values", lambda x, s: wf.sum(x, 0, by=by, initial=s), [(6, 2), (3, 1)]),
            ("initial extremes", lambda x, s: wf.min(x, by=by, initial=s), [(6,), (4,)]),
            (
                "a map",
                lambda x, y: wf.var(x, 0, map=EVERY_STEP, y=y, scalars=[1, 0.1]),
                [(4, 3), (3,)],
            ),
            (
                "scalars",
                lambda x, p: wf.sum(x, map="x * p0 / p2", scalars=[p[0], 3, p[1]], where=mask),
                [(6,), (2,)],
            ),
            ("a constant map", lambda x: wf.sum(x, map="2"), [(3,)]),
        ]

    def each_call(self, check, grad=True, chosen=None):
        for name, function, shapes in self.calls():
            if chosen is None or name in chosen:
                with self.subTest(name):
                    check(function, [self.normal(*shape, grad=grad) for shape in shapes])


class Gradients(Calls):
    def check(self, function, inputs, second=True):
        def outputs(*given):
            return floating(function(*given))

        more = {"check_batched_grad": True, "nondet_tol": 1e-12, "fast_mode": True}
        self.assertTrue(gradcheck(outputs, inputs, check_forward_ad=True, **more))
        if second:
            self.assertTrue(gradgradcheck(outputs, inputs, check_fwd_over_rev=True, **more))

    def gradient(self, function, values, dtype=torch.float32):
        x = self.tensor(values, dtype=dtype, requires_grad=True)
        function(x).backward()
        return x.grad.tolist()

    def test_beside_pytorchs_own(self):
        self.assertEqual(self.gradient(lambda w: w.sum() + wf.sum(w * w), [1, 2, 3]), [3, 5, 7])

    def test_every_operation_that_has_a_derivative_has_a_rule(self):
        smooth = [name for name, row in OPERATIONS.items() if row.result not in ("count", "index")]
        self.assertCountEqual(_gradients.DERIVATIVES, smooth)

    def test_every_function(self):
        holes = self.tensor([[1, math.nan, 1, 1], [1, 1, 1, math.nan]])
        for name in [*SMOOTH, "stats"]:
            with self.subTest(name):
                self.check(
                    functools.partial(getattr(wf, name), axis=1), [self.normal(2, 4, grad=True)]
                )
                skipping = getattr(wf, f"nan{name}")
                self.check(lambda x, f=skipping: f(x + holes, 1), [self.normal(2, 4, grad=True)])
        pair = [self.normal(2, 4, grad=True) for _ in range(2)]
        self.check(lambda x, y: wf.nandot(x + holes, y), pair)
        self.check(lambda x, y: wf.nannorm2([x + holes, y]), pair)
        self.check(lambda x: wf.nansum(x, map="sqrt(x)"), pair[:1])

    def test_every_kind_of_call(self):
        self.each_call(self.check)

    def test_the_values_are_those_of_a_call_with_no_gradient(self):
        def check(function, inputs):
            plain = function(*(each.detach() for each in inputs))
            got = floating(function(*inputs))
            self.assertTrue(all(each.requires_grad for each in got))
            self.assert_same(
                got, floating(plain if plain.__class__ is not np.ndarray else torch.tensor(plain))
            )

        self.each_call(
            check, chosen=[name for name, *_ in self.calls() if name != "rows in a list"]
        )

    def test_a_variance_far_from_zero(self):
        self.assertEqual(self.gradient(wf.var, [1e8, 1e8 + 8]), [-4, 4])

    def test_both_ends_of_a_types_range(self):
        for dtype in (torch.float32, torch.float64):
            limits = torch.finfo(dtype)
            for function in (wf.norm2, wf.std, lambda x: wf.norm2([x[:1], x[1:]])):
                want = self.gradient(function, [1, -1, -1], dtype)
                for size in (limits.max, limits.tiny * limits.eps):
                    got = self.gradient(function, [size, -size, -size], dtype)
                    torch.testing.assert_close(got, want, rtol=8 * limits.eps, atol=0)
            got = self.gradient(wf.var, [limits.max, -limits.max, -limits.max], dtype)
            want = [limits.max / 9 * n for n in (8, -4, -4)]
            torch.testing.assert_close(got, want, rtol=8 * limits.eps, atol=0)

    def test_an_initial_value_that_is_skipped_gets_zero(self):
        x = self.tensor([1.0, 2.0])
        for function in (wf.nansum, wf.nanmax):
            got = self.gradient(lambda s, f=function: f(x, initial=s[0]), [math.nan])
            self.assertEqual(got, [0])
        self.assertEqual(self.gradient(lambda s: wf.nansum(x, initial=s[0]), [5]), [1])

    def test_ties_share_the_gradient(self):
        self.assertEqual(self.gradient(wf.max, [2, 1, 2]), [0.5, 0, 0.5])
        self.assertEqual(self.gradient(lambda x: wf.max(x, initial=2), [2, 1]), [0.5, 0])
        self.assertEqual(self.gradient(wf.min, [2, math.nan]), [0, 1])
        self.assertEqual(self.gradient(lambda x: wf.max(x, initial=math.nan), [2, 1]), [0, 0])

    def test_a_root_of_zero_has_no_slope(self):
        for function in (wf.norm2, wf.std, lambda x: wf.norm2([x])):
            self.assertEqual(self.gradient(function, [0, 0]), [0, 0])
        self.assertEqual(
            self.gradient(lambda x: wf.sum(x, map="sqrt(max(x, 0))"), [-1, 4]), [0, 0.25]
        )

    def test_what_is_left_out_gets_zero(self):
        mask = self.tensor([True, False, True])
        for name in SMOOTH:
            function = functools.partial(getattr(wf, name), where=mask)
            self.assertEqual(self.gradient(function, [1, math.inf, 3])[1], 0)

    def test_a_broadcast_operand_has_an_exact_gradient(self):
        lossy = self.tensor([1e30, 1, -1e30])
        self.assertEqual(self.gradient(lambda w: wf.sum(lossy, map="x * y", y=w), [5]), [1])
        self.assertEqual(self.gradient(lambda w: wf.sum(lossy, map="x * p0", scalars=w), [5]), [1])

    def test_other_types(self):
        for dtype in (torch.float16, torch.bfloat16):
            self.assertEqual(self.gradient(wf.norm2, [0, 300], dtype), [0, 1])
            self.assertEqual(
                self.gradient(lambda x: wf.mean(x, dtype="f8"), [1, 2], dtype), [0.5] * 2
            )
        self.assertEqual(self.gradient(lambda x: wf.dot(self.tensor([2, 3]), x), [1, 1]), [2, 3])

    def test_other_kinds_of_operand(self):
        self.assertEqual(self.gradient(lambda w: wf.dot(np.array([2.0, 3.0]), w), [1, 1]), [2, 3])
        self.assertEqual(self.gradient(lambda w: wf.dot(w, [2, 0.5]), [1, 1]), [2, 0.5])
        self.assertEqual(self.gradient(lambda w: wf.sum([w[0], w[1], 1.0]), [1, 1]), [1, 1])
        self.assertEqual(self.gradient(lambda w: wf.sum(w, where=[1, 0]), [1, 1]), [1, 0])
        self.assertEqual(self.gradient(lambda w: wf.sum(w, by=[1, 0])[1], [1, 1]), [1, 0])
        hidden = np.ma.array([1.0, 2.0], mask=[False, True])
        self.assertRaisesRegex(
            TypeError, "missing", self.gradient, lambda w: wf.dot(w, hidden), [1, 1]
        )

    def test_out_takes_the_gradient_too(self):
        def added(w):
            totals = w[:2] * 3
            return wf.sum(w, by=self.tensor([1, 1, 0]), initial=totals, out=totals)[1]

        def overwritten(w):
            return wf.sum(self.tensor([1.0, 2.0]), out=w.sum()) + w[0]

        self.assertEqual(self.gradient(added, [1, 2, 3]), [1, 4, 0])
        self.assertEqual(self.gradient(overwritten, [1, 2]), [1, 0])

    def test_a_sum_does_not_keep_its_data(self):
        def changed(w):
            x = w * 2
            total = wf.mean(x)
            x.zero_()
            return total

        self.assertEqual(self.gradient(changed, [1, 2]), [1, 1])

    def test_results_that_are_not_tensors_just_read_the_values(self):
        x = self.tensor([1.0, 2.0], requires_grad=True)
        self.assertEqual(wf.sum(x, out=np.empty(())), 3)
        self.assertEqual(wf.Accumulator().add(x).add_all([x]).result(), 6)
        self.assertFalse(wf.argmax(x).requires_grad)

    def test_forward_mode_with_no_gradient(self):
        with torch.no_grad(), forward_ad.dual_level():
            x = forward_ad.make_dual(self.tensor([1.0, 2.0]), self.tensor([10.0, 1.0]))
            self.assertEqual(forward_ad.unpack_dual(wf.sumsq(x)).tangent, 24)

    def test_torch_func(self):
        x, func = self.normal(3, 5), torch.func
        for transform in (func.grad, func.jacfwd, func.hessian, func.functionalize):
            got = func.vmap(transform(lambda w: wf.std(w.sin(), ddof=1)))(x)
            torch.testing.assert_close(got, func.vmap(transform(lambda w: w.sin().std()))(x))

    def test_forward_mode_twice(self):
        self.ignore_warnings()
        x, forward = self.normal(4), torch.func.jacfwd
        for function in (wf.std, lambda w: wf.sum(w**3), lambda w: wf.norm2([w])):
            torch.testing.assert_close(
                forward(forward(function))(x), torch.func.hessian(function)(x)
            )
        self.assert_same(torch.func.linearize(wf.sumsq, x)[1](x), wf.dot(2 * x, x))

    def test_tensors_in_other_collections(self):
        x = self.tensor([1.0, 2.0], requires_grad=True)
        for collect in (
            iter,
            collections.deque,
            torch.nn.ParameterList,
            lambda p: dict(enumerate(p)).values(),
        ):
            p = [torch.nn.Parameter(self.tensor(each)) for each in (2.0, 5.0)]
            for data in (x, x.detach()):
                total = wf.sum(data, map="x * p0 + p1", scalars=collect(p))
                self.assertEqual((total, *torch.autograd.grad(total, p)), (16, 3, 2))
        self.assertTrue(wf.norm2(torch.nn.ParameterList(p)).requires_grad)
        self.assertRaisesRegex(RuntimeError, "container", wf.sum, collections.UserList(p))

    def test_a_call_that_needs_no_operator_takes_none(self):
        x = self.normal(3, grad=True)
        with mock.patch.object(_calls, "call_operator", side_effect=AssertionError):
            self.assertFalse(wf.sum(x.detach()).requires_grad)
            with torch.no_grad():
                self.assertFalse(wf.norm2([x, x]).requires_grad)

    def test_mistakes_are_still_named(self):
        x = self.normal(2, 3, grad=True)
        self.assertRaisesRegex(TypeError, "keyword argument 'dim'", wf.sum, x, dim=0)
        self.assertRaises(np.exceptions.AxisError, wf.sum, x, 2)
        self.assertRaisesRegex(ValueError, "ddof", wf.var, x, ddof=0.5)
        self.assertRaisesRegex(ValueError, "ddof", wf.var, x, ddof=-1)
        self.assertRaisesRegex(ValueError, "position 1 is 5", wf.sum, x, 0, by=[0, 5], groups=2)
        self.assertRaisesRegex(ValueError, "shape", wf.sum, x, out=self.normal(2))
        self.assertRaisesRegex(TypeError, "floating", wf.mean, x, dtype=int)


class Shifted(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x, by):
        return (
            wf.sum(x, 0, by=by, groups=3)
            + wf.std(x, 0)
            + wf.norm2([x, x[0]])
            + wf.sum(x[:, 0], segments=[1, x.shape[0]])
        )


class Tracing(Calls):
    def setUp(self):
        super().setUp()
        torch.compiler.reset()

    def test_the_schema_has_the_arguments_in_order(self):
        schema, defaults = _schema.operator("sum")._schema, _schema.Arguments._field_defaults
        found = [(each.name, each.default_value) for each in schema.arguments]
        self.assertEqual(found, [("x", None), *defaults.items()])

    def opcheck(self, function, inputs, **more):
        graph = make_fx(lambda *given: function(*given))(*(each.detach() for each in inputs))
        test, seen = self, []

        class Checking(torch.fx.Interpreter):  # type: ignore[misc]
            def call_function(self, target, arguments, named):
                if getattr(target, "namespace", "") == "warpfold":
                    leaves = torch.utils._pytree.tree_map_only(
                        torch.Tensor,
                        lambda x: x.detach().requires_grad_(x.requires_grad),
                        arguments,
                    )
                    seen.append(torch.library.opcheck(target, leaves, named, **more))
                    test.assertEqual(set(seen[-1].values()), {"SUCCESS"})
                return super().call_function(target, arguments, named)

        Checking(graph).run(*inputs)
        self.assertTrue(seen)

    def test_opcheck_of_every_function(self):
        for name in FUNCTIONS:
            with self.subTest(name):
                x, function = self.normal(3, 4, grad=True), getattr(wf, name)
                self.opcheck(
                    lambda x, f=function, n=name: f(x, x, 1) if "dot" in n else f(x, 1), [x]
                )

    def test_opcheck_of_every_kind_of_call(self):
        self.each_call(self.opcheck)

    def test_the_types_and_shapes_of_results_are_foreseen(self):
        by = self.tensor([0, 2, 0])
        for dtype in (torch.bool, torch.uint8, torch.int32, torch.bfloat16, torch.float16):
            x = self.tensor([1, 0, 1], dtype=dtype)
            for function in (
                wf.stats,
                lambda x: wf.dot(x, x),
                lambda x: wf.sum(x, map="x + 1"),
                lambda x: wf.sum(x, by=by),
                lambda x: wf.sum(x, by=by, initial=self.normal(3)),
                lambda x: wf.norm2([x, x.float()]),
            ):
                self.opcheck(lambda x, f=function: f(x), [x], test_utils="test_faketensor")
        on_meta = wf.var(torch.empty(4, 5, device="meta"), 0)
        self.assertEqual((on_meta.shape, on_meta.is_meta), ((5,), True))

    def test_a_trace_has_no_constants(self):
        self.ignore_warnings()

        def check(function, inputs):
            def outputs(*given):
                return floating(function(*given))

            others = [each + 1.5 * torch.randn_like(each) for each in inputs]
            want = [
                each.detach()
                for each in outputs(*(x.requires_grad_() for x in map(torch.clone, others)))
            ]
            for tracer in TRACERS:
                self.assert_same(list(tracer(outputs)(*inputs)(*others)), want)

        self.each_call(check, grad=False)

    def test_what_no_trace_can_hold_is_refused(self):
        self.ignore_warnings()
        x = self.normal(3)
        for function in (
            lambda x: x + float(wf.Accumulator().add(x).result()),
            lambda x: x + float(wf.sum(x, out=np.empty(()))),
        ):
            for tracer in TRACERS:
                self.assertRaisesRegex(RuntimeError, "tracing", tracer(function), x)

    def check_compiled(self, function, inputs, **more):
        torch.compiler.reset()
        compiled = torch.compile(lambda *given: floating(function(*given)), fullgraph=True, **more)
        got, want = compiled(*inputs), floating(function(*inputs))
        self.assert_same(got, want)
        gradients = [torch.autograd.grad(sum(map(torch.sum, each)), inputs) for each in (got, want)]
        torch.testing.assert_close(*gradients)

    def test_one_graph(self):
        self.each_call(functools.partial(self.check_compiled, backend="aot_eager"))

    def test_one_graph_for_any_size(self):
        graphs = []

        def counting(graph, _):
            graphs.append(graph)
            return graph

        compiled = torch.compile(Shifted(), fullgraph=True, dynamic=True, backend=counting)
        for rows in (5, 9):
            given = self.normal(rows, 4), self.keys(3, rows)
            self.assert_same(compiled(*given), Shifted()(*given))
        self.assertEqual(len(graphs), 1)

    def test_one_graph_for_changing_numbers(self):
        def work(x, number):
            return wf.sum(x, map="x * p0 + y", y=number, scalars=[number], initial=number)

        compiled, x = torch.compile(work, fullgraph=True, backend="aot_eager"), self.normal(3)
        for step in range(12):  # More than the compiler's limit on graphs.
            self.assert_same(compiled(x, 0.1 * step), work(x, 0.1 * step))

    def test_groups_that_depend_on_the_keys(self):
        by, x = self.tensor([2, 0, 1, 1]), self.normal(4, grad=True)
        self.check_compiled(lambda x: wf.mean(x, by=by), [x], backend="aot_eager")

    def test_forward_mode_in_compiled_code(self):
        self.ignore_warnings()
        jacobian = torch.func.jacfwd(lambda w: wf.sumsq(w) + w.sum())
        compiled = torch.compile(jacobian, fullgraph=True, backend="aot_eager")
        self.assertEqual(compiled(self.tensor([1.0, 2.0, 3.0])).tolist(), [3, 5, 7])

    def test_inductor(self):
        by = self.keys(3, 9)
        self.check_compiled(lambda x: wf.var(x, 0, by=by, groups=3), [self.normal(9, 2, grad=True)])

    def test_other_arrays_in_compiled_code(self):
        def work(x, array):
            state = wf.Accumulator("sum").add(x)
            return x + float(wf.sum(array, initial=1)) + float(state.result())

        self.ignore_warnings()
        compiled = torch.compile(work, backend="eager")
        for size in (1.0, 2.0):
            lossy = [1e30, size, -1e30]
            self.assertEqual(compiled(self.tensor(lossy), np.array(lossy))[1], 3 * size + 1)

    def test_export(self):
        rows = torch.export.Dim("rows")
        for strict in (False, True):
            given, shapes = (self.normal(5, 4), self.keys(3, 5)), ({0: rows}, {0: rows})
            program = torch.export.export(Shifted(), given, dynamic_shapes=shapes, strict=strict)
            saved = io.BytesIO()
            torch.export.save(program.run_decompositions(), saved)
            saved.seek(0)
            given = self.normal(8, 4), self.keys(3, 8)
            self.assert_same(torch.export.load(saved).module()(*given), Shifted()(*given))

    def test_the_first_call_of_a_process_may_be_compiled(self):
        program = f"""
import sys, warpfold
assert "torch" not in sys.modules
import torch
x = torch.tensor([1e30, 1, -1e30], device="{self.device}")
print(torch.compile(lambda x: 2 * warpfold.sum(x), fullgraph=True, backend="eager")(x).item())
"""
        self.assertEqual(subprocess.check_output([sys.executable, "-c", program]), b"2.0\n")


class Batching(Calls):
    def test_every_kind_of_call(self):
        def check(function, inputs):
            for batched in {
                (True,) * len(inputs),
                (False, True)[-len(inputs) :],
                (True, False)[: len(inputs)],
            }:
                given = [
                    self.normal(*x.shape, 3, grad=True) if is_batched else x
                    for x, is_batched in zip(inputs, batched, strict=True)
                ]
                dims = tuple(-1 if each else None for each in batched)
                got = torch.vmap(lambda *items: floating(function(*items)), dims)(*given)
                for i in range(3):
                    items = [
                        x if d is None else x[..., i] for x, d in zip(given, dims, strict=True)
                    ]
                    self.assert_same([each[i] for each in got], list(floating(function(*items))))

        self.each_call(check)

    def test_masks_and_keys_that_differ(self):
        x, by = self.wild(3, 20), self.keys(4, 3, 20)
        for function in (
            lambda x, by: wf.sum(x, where=by > 1),
            lambda x, by: wf.argmax(x, by=by % 2, groups=2),
            lambda x, by: wf.stats(x, by=by, groups=4).argmin,
        ):
            self.assert_same(torch.vmap(function)(x, by), torch.stack(list(map(function, x, by))))
        unsized = torch.vmap(lambda x, by: wf.sum(x, by=by))
        self.assertRaisesRegex(ValueError, "groups=", unsized, x, by)

    def test_nested(self):
        x = self.wild(2, 3, 50)
        self.assert_same(torch.vmap(torch.vmap(wf.var), 1)(x), wf.var(x, 2).T)


class GradientsOnGpu(Gradients):
    device = "cuda"


class BatchingOnGpu(Batching):
    device = "cuda"


class TracingOnGpu(Tracing):
    device = "cuda"

    def loss(self, x, by, check):
        return wf.norm2(wf.mean(x, 0, by=by, groups=3, check=check)) + wf.max(x) + wf.std(x)

    def test_a_cuda_graph_of_both_passes(self):
        x, by = self.normal(50, 4, grad=True), self.keys(3, 50)
        graphed = torch.cuda.make_graphed_callables(lambda x: self.loss(x, by, False), (x,))
        other = self.normal(50, 4, grad=True)
        got, want = graphed(other), self.loss(other, by, True)
        self.assert_same(got, want)
        self.assert_same(torch.autograd.grad(got, other), torch.autograd.grad(want, other))

    def test_the_compilers_cuda_graphs(self):
        compiled = torch.compile(self.loss, fullgraph=True, mode="reduce-overhead")
        for check in (False, True):
            for _ in range(4):
                given = self.normal(50, 4), self.keys(3, 50), check
                self.assert_same(compiled(*given), self.loss(*given))
