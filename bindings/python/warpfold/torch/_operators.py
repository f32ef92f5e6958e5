"""The operators in torch.ops.warpfold, with their kernels, shape rules and batching rules.

Each function has one of its own name, and another such as `sum_waiting` for a call that may wait
for a GPU, which torch.compile then keeps out of CUDA graphs. norm2 also has `norm2_of_list`.
"""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .. import _tracking
from .._reduce import FUNCTIONS, reduce
from . import _gradients, _schema
from ._schema import Arguments, Internal, Operator, Value

if not hasattr(torch.library, "register_vmap"):
    raise ImportError(
        f"gradients and tracing need PyTorch 2.5 or newer, not {torch.__version__}: "
        "upgrade it, or pass detached tensors"
    )

# ---- Kernels -------------------------------------------------------------------------------------


def _run(name: str, *arguments: Value) -> Value:
    given = Arguments(*arguments)
    initial = given.initial_number if given.initial is None else given.initial
    options = {
        "where": given.where,
        "by": given.by,
        "groups": given.groups,
        "segments": given.segments,
        "map": given.map,
        "scalars": given.scalar_numbers if given.scalars is None else given.scalars.tolist(),
        "device": given.device_id,
        "threads": given.threads,
        "check": given.check,
    }
    axis = None if given.axis is None else tuple(given.axis)
    x, _, keepdims, dtype, ddof, y = given[:6]
    results = _tracking.in_kernel(
        reduce, name, x, axis, dtype, None, keepdims, options, ddof, initial, y
    )
    return (*results[1:], results[0]) if isinstance(results, tuple) else results


def _run_list(
    name: str,
    x: list[Tensor],
    dtype: torch.dtype | None = None,
    device_id: str | None = None,
    threads: int | None = None,
) -> Tensor:
    options = {"device": device_id, "threads": threads}
    return _tracking.in_kernel(reduce, name, x, None, dtype, None, False, options, 0, None, None)


# ---- Shape rules ---------------------------------------------------------------------------------


def _infer(name: str, *arguments: Value) -> Value:
    given = Arguments(*arguments)
    groups = given.groups
    if given.segments is not None:
        groups = given.segments.shape[0] - 1
    elif given.by is not None and groups is None:
        groups = torch.library.get_ctx().new_dynamic_size()
    shape = _schema.shape_of_results(given, groups, given.keepdims)
    operands = [given.x] if given.y is None else [given.x, given.y]
    types = _schema.types_of_results(name, operands, given)
    results = tuple(given.x.new_empty(shape, dtype=each) for each in types)
    return results if len(results) > 1 else results[0]


def _infer_list(name: str, x: list[Tensor], dtype: torch.dtype | None = None, *_: object) -> Tensor:
    (own,) = _schema.types_of_results(name, x, Arguments(x[0], dtype=dtype))
    return x[0].new_empty((), dtype=own)


# ---- Batching rules ------------------------------------------------------------------------------


def _leading(tensor: Tensor, dim: int | None, size: int, rank: int) -> Tensor:
    """With the batch first, and then `rank` axes, so that it broadcasts as each item would."""
    tensor = tensor.expand(size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
    return tensor[(slice(None), *[None] * (rank + 1 - tensor.ndim))]


def _one_by_one(operator: Operator, size: int, dims: Arguments, given: Arguments) -> Value:
    if dims.by is not None and given.groups is None:
        raise ValueError("under vmap, keys that differ between the items need groups=")
    pairs = list(zip(given, dims, strict=True))
    items = [
        operator(
            *(
                each.select(dim, i) if isinstance(each, Tensor) and dim is not None else each
                for each, dim in pairs
            )
        )
        for i in range(size)
    ]
    if isinstance(items[0], Tensor):
        return torch.stack(items)
    return tuple(torch.stack(each) for each in zip(*items, strict=True))


def _batched(
    name: str, operator: Operator, info: Internal, in_dims: Sequence[Value], *arguments: Value
) -> Value:
    given, size = Arguments(*arguments), info.batch_size
    dims: Value = Arguments(*in_dims)
    rank = given.x.ndim - (dims.x is not None)
    # The library shares these between all the results of a call.
    is_shared = dims.by is dims.segments is dims.scalars is dims.initial is None
    if not is_shared or given.segments is not None or (given.by is not None and not rank):
        return _one_by_one(operator, size, dims, given), 0
    x = _leading(given.x, dims.x, size, rank)
    axes = given._replace(x=x.new_empty((0,) * rank)).axes
    changes: dict[str, Value] = {"x": x, "axis": [d + 1 for d in axes]}
    if given.y is not None:
        changes["y"] = _leading(given.y, dims.y, size, rank)
    if given.where is not None:
        changes["where"] = _leading(given.where, dims.where, size, rank)
    if given.by is not None:
        by = given.by.expand(x.shape[1:]) if given.axis is None else given.by
        changes["by"] = by[None] if by.ndim == rank else by
    return operator(*given._replace(**changes)), 0


def _batched_list(
    name: str,
    operator: Operator,
    info: Internal,
    in_dims: Sequence[Value],
    x: list[Tensor],
    *rest: Value,
) -> Value:
    dtype, device_id, threads = (*rest, None, None, None)[:3]
    size = info.batch_size
    leading = [_leading(each, dim, size, 0) for each, dim in zip(x, in_dims[0], strict=True)]
    if len({each.is_floating_point() for each in x}) > 1:  # Joining them would round the integers.
        return torch.stack([operator([each[i] for each in leading], *rest) for i in range(size)]), 0
    joined = torch.cat([each.reshape(size, -1) for each in leading], 1)
    given = Arguments(joined, [1], dtype=dtype, device_id=device_id, threads=threads)
    return _schema.operator(name)(*given), 0


# ---- Registration --------------------------------------------------------------------------------

_library = torch.library.Library("warpfold", "DEF")


def _register(
    name: str,
    suffix: str,
    schema: str,
    rules: Sequence[Callable[..., Value]],
    tags: Sequence[torch.Tag] = (),
) -> None:
    full_name = name + suffix
    results = ", ".join(["Tensor"] * len(FUNCTIONS[name][0]))
    _library.define(
        f"{full_name}{schema} -> ({results})", tags=(torch.Tag.pt2_compliant_tag, *tags)
    )
    operator = _schema.operator(full_name)
    run, infer, differentiate, batch = rules
    _library.impl(full_name, functools.partial(run, name), "CompositeExplicitAutograd")
    _library.impl(full_name, differentiate(name, operator), "Autograd", with_keyset=True)
    torch.library.register_fake(operator, functools.partial(infer, name), lib=_library)
    torch.library.register_vmap(operator, functools.partial(batch, name, operator), lib=_library)


# An older PyTorch has no such tag.
_WAITS = [torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else []
for _name in FUNCTIONS:
    _rules = (_run, _infer, _gradients.autograd_kernel, _batched)
    _register(_name, "", _schema.SCHEMA, _rules)
    _register(_name, "_waiting", _schema.SCHEMA, _rules, _WAITS)
    if FUNCTIONS[_name][0] == ("norm2",):
        _of_lists = (_run_list, _infer_list, _gradients.autograd_kernel_of_list, _batched_list)
        _register(_name, "_of_list", _schema.LIST_SCHEMA, _of_lists)
