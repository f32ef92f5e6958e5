"""PyTorch's operations that add into chosen places, done as reductions by key.

The routes follow the rules of _reductions.py. Each finds a target with some axes that the indices
choose along, a key for each position of its source, and calls `scatter`.
"""

import functools
import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ._keyed import along_axis, by_key, scatter
from ._reductions import Route, Unrouted, check_floating, into_out

# PyTorch's names for how values combine, and ours.
_OPERATIONS = {"sum": "sum", "mean": "mean", "amax": "max", "amin": "min"}
_INDEX_TYPES = (torch.int64, torch.int32)

# ---- Checks --------------------------------------------------------------------------------------


def _require(condition: bool) -> None:
    """PyTorch's own kernel then either raises, or has nothing to add."""
    if not condition:
        raise Unrouted


def _check_operands(target: Tensor, index: Tensor, source: Tensor) -> None:
    check_floating(target.dtype)
    _require(source.dtype == target.dtype and index.dtype in _INDEX_TYPES)
    _require(target.device == source.device == index.device)
    _require(bool(target.numel() and source.numel() and index.numel()))


def _operation(reduction: str) -> str:
    if reduction not in _OPERATIONS:
        raise Unrouted(f"the reduction {reduction!r}")
    return _OPERATIONS[reduction]


def _axis(dim: int, rank: int) -> int:
    _require(-max(rank, 1) <= dim < max(rank, 1))
    return dim % max(rank, 1)


@functools.lru_cache(256)
def _places(extent: int, device: torch.device) -> Tensor:
    return torch.empty((), dtype=torch.bool, device=device).expand(extent)


def _check_bounds(index: Tensor, extent: int, wraps: bool = False) -> None:
    """On a GPU, a bad index stops the program as in any of PyTorch's kernels, with no wait here."""
    places = _places(extent, index.device)
    try:
        if wraps:
            torch.ops.aten.index.Tensor(places, [index])
        else:
            is_usual = index.ndim == 1 and index.dtype == torch.int64
            places.gather(0, index if is_usual else index.flatten().long())
    except (IndexError, RuntimeError):
        if index.is_cuda:
            raise
        raise Unrouted from None


def _ranked(x: Tensor) -> Tensor:
    return x if x.ndim else x.view(1)


# ---- One index for each slice --------------------------------------------------------------------


def _index_into(
    name: str, x: Tensor, dim: int, index: Tensor, source: Tensor, keeps_old: bool, alpha: float
) -> Tensor:
    _check_operands(x, index, source)
    axis, target = _axis(dim, x.ndim), _ranked(x)
    shape = (*target.shape[:axis], index.numel(), *target.shape[axis + 1 :])
    _require(index.ndim <= 1 and source.ndim == x.ndim and _ranked(source).shape == shape)
    _require(not isinstance(alpha, complex))
    _check_bounds(index, target.shape[axis])
    scatter(name, target, range(axis, axis + 1), _ranked(index), _ranked(source), keeps_old, alpha)
    return x


def _index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float = 1) -> Tensor:
    return _index_into("sum", x, dim, index, source, True, alpha)


def _index_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduction: str, include_self: bool = True
) -> Tensor:
    check_floating(x.dtype)
    _require(reduction != "sum")
    return _index_into(_operation(reduction), x, dim, index, source, include_self, 1)


def _embedding_backward(
    gradient: Tensor, indices: Tensor, rows: int, padding: int, scales_by_frequency: bool
) -> Tensor:
    """The forward pass has checked the indices."""
    _check_operands(gradient, indices, gradient)
    _require(gradient.shape[:-1] == indices.shape and padding < rows)
    keys, source = indices.reshape(-1), gradient.reshape(-1, gradient.shape[-1])
    if scales_by_frequency:
        result = source.new_zeros((rows, source.shape[1]))
        scatter("mean", result, range(1), keys, source, keeps_old=False)
    else:
        result = by_key("sum", source, 0, keys, rows)
    if padding >= 0:
        result[padding].zero_()
    return result


def _bincount(x: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    if weights is None:
        raise Unrouted
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    if weights.is_floating_point() or weights.is_complex():
        check_floating(weights.dtype)
    _require(not (x.is_floating_point() or x.is_complex()) and x.dtype != torch.bool)
    _require(x.ndim == 1 and x.shape == weights.shape and x.device == weights.device)
    _require(x.numel() > 0 and minlength >= 0)
    least, greatest = torch.stack(x.aminmax()).tolist()  # As in PyTorch, the shape is worth a wait.
    _require(least >= 0 and greatest < 2**62)
    return by_key("sum", weights, 0, x, max(greatest + 1, minlength), dtype)


# ---- One index for each element ------------------------------------------------------------------


def _scatter_reduce(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduction: str, include_self: bool = True
) -> Tensor:
    _check_operands(x, index, source)
    name, axis = _operation(reduction), _axis(dim, x.ndim)
    target, index, source = _ranked(x), _ranked(index), _ranked(source)
    shape, rank = index.shape, target.ndim
    _require(index.ndim == source.ndim == rank)
    others = [d for d in range(rank) if d != axis]
    _require(all(shape[d] <= target.shape[d] for d in others))
    _require(all(n <= most for n, most in zip(shape, source.shape, strict=True)))
    # With one index to a line, no two values meet.
    _require(shape[axis] > 1 or name != "sum" or not include_self)

    # Where the index is broadcast, as a graph's are over its features, whole rows share a key.
    keyed = [d for d in range(rank) if d == axis or (shape[d] > 1 and index.stride(d))]
    rows = [d for d in range(rank) if d not in keyed]
    keys = index.as_strided([shape[d] for d in keyed], [index.stride(d) for d in keyed])
    source = source.as_strided(shape, source.stride())
    target = target.as_strided(
        [*shape[:axis], target.shape[axis], *shape[axis + 1 :]], target.stride()
    )
    _check_bounds(keys, target.shape[axis])
    if len(keyed) > 1:
        extents = [target.shape[d] for d in keyed]
        steps = [math.prod(extents[i + 1 :]) for i in range(len(keyed))]
        starts = [
            along_axis(torch.arange(0, n * step, step, device=keys.device), i, len(keyed))
            for i, (n, step) in enumerate(zip(extents, steps, strict=True))
            if keyed[i] != axis
        ]
        keys = functools.reduce(torch.add, starts).add(keys, alpha=steps[keyed.index(axis)])
    first = sum(d < keyed[0] for d in rows)
    order = [*rows[:first], *keyed, *rows[first:]]
    axes = range(first, first + len(keyed))
    scatter(name, target.permute(order), axes, keys, source.permute(order), include_self)
    return x


def _scatter_add(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    return _scatter_reduce(x, dim, index, source, "sum")


def _scatter_with(
    x: Tensor, dim: int, index: Tensor, source: Tensor | float, reduce: str
) -> Tensor:
    """torch.scatter with `reduce`, whose source may be one number."""
    check_floating(x.dtype)
    if reduce != "add":
        raise Unrouted(f"the reduction {reduce!r}")
    if not isinstance(source, Tensor):
        source = x.new_full((), source).expand(index.shape)
    return _scatter_add(x, dim, index, source)


def _put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    _require(accumulate)
    _check_operands(x, index, source)
    _require(index.dtype == torch.int64 and index.numel() == source.numel())
    _check_bounds(index, x.numel(), wraps=True)
    target = _ranked(x)
    scatter("sum", target, range(target.ndim), index.flatten() % x.numel(), source.flatten())
    return x


def _index_tensors(x: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """By the axis that each is for. A mask gives one for each of its own axes."""
    found, axis = {}, 0
    for index in indices:
        if index is None:
            axis += 1
            continue
        _require(index.device == x.device or index.is_cpu)
        is_mask = index.dtype in (torch.bool, torch.uint8)
        _require(index.dtype in _INDEX_TYPES or (is_mask and index.ndim > 0))
        _require(not is_mask or index.shape == x.shape[axis : axis + index.ndim])
        for each in index.nonzero().unbind(1) if is_mask else [index]:
            found[axis] = each.to(x.device)
            axis += 1
    _require(axis <= x.ndim)
    return found


def _index_put(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    """`unsafe` says that the indices have been checked, as by a forward pass."""
    _require(accumulate)
    check_floating(x.dtype)
    # Masks alone never choose a place twice, unless they are broadcast against each other.
    given = [each for each in indices if each is not None]
    _require(len(given) > 1 or (bool(given) and given[0].dtype in _INDEX_TYPES))
    found = _index_tensors(x, indices)
    keyed = list(found)
    rows = [d for d in range(x.ndim) if d not in found]
    # As in NumPy, the indices' shape comes first unless their axes are neighbours.
    first = keyed[0] if keyed[-1] - keyed[0] == len(keyed) - 1 else 0
    if not values.ndim and values.is_cpu and x.is_cuda:
        values = x.new_full((), values.item(), dtype=values.dtype)
    try:
        shape = torch.broadcast_tensors(*found.values())[0].shape
        kept = [x.shape[d] for d in rows]
        source = values.expand((*kept[:first], *shape, *kept[first:]))
    except RuntimeError:
        raise Unrouted from None
    _check_operands(x, found[keyed[0]], source)

    keys = None
    for axis, index in found.items():
        if not unsafe:
            _check_bounds(index, x.shape[axis], wraps=True)
        wrapped = index.long() % x.shape[axis]
        keys = wrapped if keys is None else keys * x.shape[axis] + wrapped
    target = x.permute([*rows[:first], *keyed, *rows[first:]])
    scatter("sum", target, range(first, first + len(keyed)), keys, source)
    return x


# ---- The table -----------------------------------------------------------------------------------


def _three_forms(names: tuple[str, str, str], in_place: Callable[..., Tensor]) -> dict[str, Route]:
    """The names are those that work in place, on a copy, and into `out`."""

    def on_copy(x: Tensor, *arguments: object, **named: object) -> Tensor:
        check_floating(x.dtype)
        return in_place(x.clone(memory_format=torch.contiguous_format), *arguments, **named)

    return dict(zip(names, (in_place, on_copy, into_out(on_copy)), strict=True))


# The backward passes of index_select, gather, take and indexing end in these.
ROUTES: dict[str, Route] = {
    **_three_forms(("index_add_", "index_add", "index_add.out"), _index_add),
    **_three_forms(("index_reduce_", "index_reduce", "index_reduce.out"), _index_reduce),
    **_three_forms(("scatter_add_", "scatter_add", "scatter_add.out"), _scatter_add),
    **_three_forms(
        ("scatter_reduce_.two", "scatter_reduce.two", "scatter_reduce.two_out"), _scatter_reduce
    ),
    **_three_forms(("scatter_.reduce", "scatter.reduce", "scatter.reduce_out"), _scatter_with),
    **_three_forms(
        ("scatter_.value_reduce", "scatter.value_reduce", "scatter.value_reduce_out"), _scatter_with
    ),
    "_index_put_impl_": _index_put,
    "put_": _put,
    "bincount": _bincount,
    "embedding_dense_backward": _embedding_backward,
}
