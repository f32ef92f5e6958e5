"""The Python examples. The package is on PYTHONPATH."""

import ast
import importlib
import importlib.util
import re
import sys
import textwrap
from pathlib import Path

import numpy as np

from tests.cli.harness import main
from tests.docs.harness import DEVICE, Example

warpfold = importlib.import_module("warpfold")
TABLE = [[1.0, 2.0], [3.0, 6.0], [5.0, 10.0]]
TORCH_DEVICE = "cuda" if DEVICE == "cuda" else "cpu"


class PythonExample(Example):
    def need(self, module):
        if not importlib.util.find_spec(module.partition(".")[0]):
            self.skipTest(f"{module} is not installed")
        return importlib.import_module(module)

    def evaluate(self, without=None, **names):
        """Runs the block, less any statement that has the word `without`. Gives the values of its
        expressions, and leaves its variables in self.names."""
        self.names = {"warpfold": warpfold, **names}
        padded = "\n" * (self.block.line - 1) + self.block.text
        values = []
        for statement in ast.parse(padded).body:
            if without and without in ast.unparse(statement):
                continue
            if not isinstance(statement, ast.Expr):
                exec(compile(ast.Module([statement], []), self.block.page, "exec"), self.names)
                continue
            code = compile(ast.Expression(statement.value), self.block.page, "eval")
            values.append(eval(code, self.names))
            if shown := re.search(r"# ([-+.\de]+)$", padded.splitlines()[statement.lineno - 1]):
                self.assertEqual(str(values[-1]), shown[1])
        return values

    def check_readme(self, x):
        (total,) = self.evaluate(x=x)
        self.assertIsInstance(total, type(x))
        self.assertEqual((total.compute() if hasattr(x, "dask") else total).tolist(), [9, 18])

    def check_first(self, **more):
        table = np.array([*TABLE, [np.nan, np.nan]])
        x, target = np.array([1.0, 5.0]), np.array([3.0, 1.0])
        total, deviations, mean, *rest = self.evaluate(table=table, x=x, target=target, **more)
        self.assertEqual((total, deviations.tolist(), mean), (1, [2, 4], 1.5))
        return rest


class WithNumPy(PythonExample):
    def test_readme(self):
        self.check_readme(np.array(TABLE))

    def test_first(self):
        self.assertEqual(self.check_first(without="model"), [])

    def test_numbers(self):
        self.assertEqual(
            [type(each).__name__ for each in self.evaluate()], ["float64", "int", "Decimal"]
        )

    def test_columns(self):
        self.need("polars")
        self.assertEqual(self.evaluate()[-1].tolist(), [1, 0.75])

    def test_labels(self):
        self.need("pandas")
        self.assertEqual(self.evaluate(), [35, 53])

    def test_deferred_check(self):
        self.evaluate(int64_batches=[np.array([1, 2]), np.array([2**62, 5])])
        self.assertEqual(self.names["totals"], [3, 2**62 + 5])

    def test_accumulator(self):
        chunks = [np.outer(rows, np.arange(12)) for rows in ([1.0, np.nan], [3.0, 5.0])]
        (variances,) = self.evaluate(chunks=chunks)
        self.assertEqual(variances.tolist(), [4 * column**2 for column in range(12)])

    def test_keys(self):
        sums, counts, shape = self.evaluate()
        self.assertEqual(
            (sums.tolist(), counts.tolist(), shape), ([1, 0, 5], [3, 0, 2, 0], (3, 128))
        )

    def test_numbered_keys(self):
        self.assertEqual(self.evaluate(np=np), [{"jam": 5, "tea": 7}])

    def test_add_by_key(self):
        self.assertEqual(self.evaluate(np=np)[-1], [2**24 + 2, 2**24, 5])

    def test_keyed_accumulator(self):
        self.assertEqual(self.evaluate()[-1].tolist(), [1, 0, 5])


class WithDask(PythonExample):
    def test_dask_keys(self):
        self.need("dask.array")
        self.assertEqual(self.evaluate()[0].tolist(), [sum(range(g, 10**6, 3)) for g in range(3)])

    def test_readme(self):
        self.check_readme(self.need("dask.array").from_array(np.array(TABLE), chunks=2))

    def test_dask(self):
        self.need("dask.array")
        deviations, same = self.evaluate()
        expected = self.names["x"].compute().std(axis=0, ddof=1)
        np.testing.assert_allclose(deviations, expected, rtol=1e-12)
        self.assertTrue(same)


class WithTorch(PythonExample):
    def setUp(self):
        super().setUp()
        self.torch = self.need("torch")

    def tensor(self, values):
        return self.torch.tensor(values, device=TORCH_DEVICE)

    def test_readme(self):
        self.check_readme(self.tensor(TABLE))

    def test_first(self):
        model = self.torch.nn.Linear(2, 1, device=TORCH_DEVICE)
        model.weight.grad, model.bias.grad = self.tensor([[3.0, 4.0]]), self.tensor([12.0])
        (norm,) = self.check_first(model=model)
        self.assertEqual((norm.item(), norm.device.type), (13, TORCH_DEVICE))

    def test_deferred_check(self):
        self.evaluate(int64_batches=[self.tensor([1, 2]), self.tensor([2**62, 5])])
        self.assertEqual([total.item() for total in self.names["totals"]], [3, 2**62 + 5])
        with self.assertRaises(OverflowError):
            self.evaluate(int64_batches=[self.tensor([2**62, 2**62])])

    def test_queued_keys(self):
        self.evaluate(features=self.tensor(TABLE), nodes=self.tensor([2, 0, 2]))
        self.assertEqual(self.names["totals"].tolist(), [[3, 6], [0, 0], [6, 12]])

    def test_exact(self):
        self.assertEqual(self.evaluate(), [0, 1])

    def test_graph_network(self):
        def repeats(printed):
            self.assertRegex(printed, r"exact\(\): +0 of")

        shorter = {"python ": f"'{sys.executable}' ", ".py": ".py --steps 3"}
        self.run_commands(repeats, changes=shorter)

    def test_coverage(self):
        self.evaluate(model=self.torch.nn.Linear(2, 1), inputs=self.torch.ones(3, 2))
        self.assertIn(textwrap.indent(str(self.names["found"]), "# "), self.block.text)

    def test_clipping(self):
        model = self.torch.nn.Linear(2, 1, device=TORCH_DEVICE)
        model.weight.grad, model.bias.grad = self.tensor([[3.0, 4.0]]), self.tensor([12.0])
        self.evaluate(model=model)
        self.assertEqual(self.names["norm"], 13)

    def test_autograd(self):
        self.assertEqual(self.evaluate(torch=self.torch), [None, [3, 5, 7], [3, 3]])

    def test_all_reduce(self):
        self.set_environment(GLOO_SOCKET_IFNAME="lo")
        meeting = Path("meeting").resolve().as_uri()
        self.torch.distributed.init_process_group("gloo", meeting, rank=0, world_size=1)
        self.addCleanup(self.torch.distributed.destroy_process_group)
        gradients = [self.tensor([3.0, 4.0]), self.tensor([12.0])]
        self.evaluate(torch=self.torch, local_gradients=gradients)
        self.assertEqual(self.names["norm"], 13)
        self.assertIn(f"A norm has {len(self.names['words'])} words", self.block.page.read_text())

    def test_gradient_norm(self):
        def one_norm(printed):
            norms = re.findall(r"^ +[1-4]  (\S+)", printed, re.M)
            self.assertEqual((len(norms), len(set(norms))), (4, 1), printed)

        self.run_commands(one_norm, changes={"python ": f"'{sys.executable}' "})


class WithCuPy(PythonExample):
    def setUp(self):
        super().setUp()
        if DEVICE != "cuda":
            self.skipTest("CuPy needs a GPU, and WARPFOLD_TEST_DEVICE=cuda")
        self.cupy = self.need("cupy")

    def test_readme(self):
        self.check_readme(self.cupy.array(TABLE))

    def test_cupy_cells(self):
        self.assertEqual(self.evaluate(cupy=self.cupy)[-1], [1, 2])


class WithJax(PythonExample):
    def test_readme(self):
        self.set_environment(XLA_PYTHON_CLIENT_PREALLOCATE="false")
        if DEVICE != "cuda":
            self.set_environment(JAX_PLATFORMS="cpu")
        self.check_readme(self.need("jax.numpy").array(TABLE))


if __name__ == "__main__":
    main()
