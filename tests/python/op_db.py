"""Runs PyTorch's own sample inputs for the routed operations under exact(), and prints the counts.

Each sample must give PyTorch's types, shapes and strides, and values near those that PyTorch gives
in float64; so must its gradients. Each of its wrong inputs must give PyTorch's error.

Usage, with the package on PYTHONPATH and `pip install expecttest`:
    python3 tests/python/op_db.py [DEVICE [PATTERN]]
"""

import collections
import re
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map
from torch_support import FLOATS
from warpfold.torch import coverage, exact

ROUTED = (
    r"(nan)?(sum|mean)|(var|std)(_mean)?|norm|linalg.vector_norm|v?dot|bincount|put|take|gather"
    r"|index_(add|reduce|put|select)|scatter(_add|_reduce)?|__getitem__|repeat_interleave"
    r"|nn.functional.embedding|expand|broadcast_to|sum_to_size"
)
COLUMNS = ("Samples", "Routed", "Not routed", "Gradients", "Errors", "Failed")


def run(op, given, dtype=None):
    """The results and then the gradients, perhaps with the floating inputs in another type."""

    def fresh(x):
        if not isinstance(x, torch.Tensor):
            return dtype if dtype and x is given_type else x
        copy = x.detach().to(dtype) if dtype and x.is_floating_point() else x.detach()
        return copy.clone().requires_grad_(x.requires_grad)

    given_type = given[2].get("dtype", NotImplemented)
    x, arguments, named = copies = tree_map(fresh, given)
    torch.manual_seed(1)
    results = [each for each in tree_leaves(op(x, *arguments, **named)) if torch.is_tensor(each)]
    inputs = [each for each in tree_leaves(copies) if getattr(each, "requires_grad", False)]
    outputs = [each for each in results if each.requires_grad]
    if not (inputs and outputs):
        return results, []
    weights = [(torch.randint(-8, 9, each.shape) / 8).to(each) for each in outputs]
    gradients = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
    return results, [each for each in gradients if each is not None]


def distance(x, truth):
    return (x.to_dense().to(truth.dtype) - truth.to_dense()).abs().nan_to_num(0, 0, 0).sum()


def check_sample(op, sample, dtype, counts):
    given = (sample.input, sample.args, sample.kwargs)
    try:
        usual = run(op, given)
    except Exception:  # PyTorch's own tests skip some of its samples.
        return
    with coverage() as found:
        run(op, given)
    with exact():
        ours = run(op, given)
    counts.update(Samples=1, Routed=bool(found.routed), Gradients=bool(ours[1]))
    counts["Not routed"] += bool(found.unrouted)
    for i, (got, want) in enumerate(zip(tree_leaves(ours), tree_leaves(usual), strict=True)):
        assert (got.dtype, got.shape, got.layout) == (want.dtype, want.shape, want.layout)
        if got.layout == torch.strided:
            assert all(
                n < 2 or a == b
                for n, a, b in zip(got.shape, got.stride(), want.stride(), strict=True)
            )
        try:
            torch.testing.assert_close(got, want, equal_nan=True)
        except AssertionError:  # Then it must be PyTorch's own rounding that is to blame.
            if dtype == torch.float64:
                raise
            truth = tree_leaves(run(op, given, torch.float64))[i]
            assert torch.equal(got.isnan(), want.isnan())
            # A gradient's other steps round too, and its errors may cancel in either.
            slack = (
                0 if i < len(ours[0]) else 2 * torch.finfo(dtype).eps * distance(truth * 0, truth)
            )
            assert distance(got, truth) <= distance(want, truth) + slack, "PyTorch's is nearer"


def error_of(op, sample):
    try:
        op(sample.input, *sample.args, **sample.kwargs)
    except Exception as error:
        return type(error), str(error)
    return None


def check(op, device, counts):
    for dtype in filter(lambda each: op.supports_dtype(each, device), (*FLOATS, torch.int32)):
        has_gradient = op.supports_autograd and dtype in op.supported_backward_dtypes(device)
        for sample in op.sample_inputs(device, dtype, requires_grad=has_gradient):
            try:
                check_sample(op, sample, dtype, counts)
            except Exception as error:
                counts["Failed"] += 1
                print(op.full_name, dtype, sample.summary(), repr(error)[:200], file=sys.stderr)
    for wrong in op.error_inputs(device) if op.error_inputs_func else ():
        usual = error_of(op, wrong.sample_input)
        with exact():
            ours = error_of(op, wrong.sample_input)
        counts.update(Errors=1, Failed=ours != usual)
        if ours != usual:
            print(op.full_name, "gave", ours, "for", usual, file=sys.stderr)


def main(device="cpu", pattern=ROUTED):
    warnings.simplefilter("ignore")
    rows: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for op in op_db:
        if re.fullmatch(pattern, op.name):
            check(op, device, rows[op.name])
    rows["All"] = sum(rows.values(), collections.Counter())
    print(f"PyTorch {torch.__version__} on {device}\n")
    print(f"| Operation | {' | '.join(COLUMNS)} |\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name, counts in rows.items():
        print(f"| {name} | {' | '.join(str(counts[each]) for each in COLUMNS)} |")
    return rows["All"]["Failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
