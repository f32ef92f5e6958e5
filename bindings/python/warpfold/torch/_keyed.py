"""Combines a source into the places of a target that keys choose, with one rounding for each.

The keys are in range. Nothing here waits for a GPU.
"""

import math

import torch
from torch import Tensor

from ._reductions import Unrouted, exactly

# A target this large, with this many groups for each key, has only its chosen rows worked on. No
# device has limits of its own, since a row that is worked on has its -0 turned into +0.
_LARGE_TARGET = 1 << 18
_SPARSE_GROUPS = 8


def along_axis(vector: Tensor, axis: int, rank: int) -> Tensor:
    return vector.view(-1, *[1] * (rank - axis - 1))


def by_key(
    name: str,
    source: Tensor,
    axis: int,
    keys: Tensor,
    groups: int,
    dtype: torch.dtype | None = None,
    **more: Tensor,
) -> Tensor:
    """The keys have the source's shape from `axis` on."""
    axes = tuple(range(axis, axis + keys.ndim))
    options = {"by": keys, "groups": groups, "check": False, **more}
    # Only with no type named are results added where they lie.
    return exactly(name, source, axes, None if "onto" in more else dtype or source.dtype, **options)


def _with_old_values(
    name: str, target: Tensor, axis: int, keys: Tensor, source: Tensor, alpha: float
) -> Tensor:
    """Each old value becomes one more element of its group."""
    groups = target.shape[axis]
    joined = torch.cat([target, source.flatten(axis, axis + keys.ndim - 1)], axis)
    keys = torch.cat([torch.arange(groups, device=keys.device), keys.flatten()])
    if alpha == 1:
        return by_key(name, joined, axis, keys, groups)
    weights = target.new_full(keys.shape, alpha)
    weights[:groups].fill_(1)
    y = along_axis(weights, axis, target.ndim).expand(joined.shape)
    return by_key("dot", joined, axis, keys, groups, y=y)


def _combine(
    name: str,
    target: Tensor,
    axis: int,
    keys: Tensor,
    source: Tensor,
    keeps_old: bool,
    alpha: float,
) -> Tensor:
    """The new values, which are the target itself if they could be added in place."""
    groups = target.shape[axis]
    if name == "sum" and keeps_old and alpha == 1:
        return by_key(name, source, axis, keys, groups, onto=target)
    with torch._C._DisableAutocast():
        if keeps_old and name in ("sum", "mean"):
            return _with_old_values(name, target, axis, keys, source, alpha)
        is_chosen = target.new_zeros(groups, dtype=torch.bool)
        is_chosen.index_fill_(0, keys.flatten().long(), True)
        found = by_key(name, source, axis, keys, groups)
        found = torch.where(along_axis(is_chosen, axis, target.ndim), found, target)
        return exactly(name, torch.stack([target, found]), 0, target.dtype) if keeps_old else found


def scatter(
    name: str,
    target: Tensor,
    axes: range,
    keys: Tensor,
    source: Tensor,
    keeps_old: bool = True,
    alpha: float = 1,
) -> None:
    """Keys count along the target's `axes`, in row-major order. The source has the keys' shape in
    place of those."""
    shape, strides, axis = target.shape, target.stride(), axes[0]
    if 0 in strides and any(n > 1 and not step for n, step in zip(shape, strides, strict=True)):
        raise Unrouted("a target whose elements share memory")
    if not keys.ndim:
        keys, source = keys[None], source.unsqueeze(axis)
    extents = shape[axis : axes.stop]
    if target.numel() < _LARGE_TARGET or math.prod(extents) < _SPARSE_GROUPS * keys.numel():
        # A copy, if no stride leads through the axes.
        flat = target.flatten(axis, axes[-1]) if len(axes) > 1 else target
        found = _combine(name, flat, axis, keys, source, keeps_old, alpha)
        if found is not target and found.data_ptr() != target.data_ptr():
            target.copy_(found.view(shape))
        return
    # torch.unique would wait. Here each key has a row, and equal keys all use the first of theirs.
    keys = keys.long().contiguous()
    chosen = keys.flatten().sort().values
    places = [chosen]
    for extent in extents[:0:-1]:
        places[:1] = places[0] // extent, places[0] % extent
    index = (*[slice(None)] * axis, *places)
    numbers = torch.searchsorted(chosen, keys)
    rows = _combine(name, target[index].contiguous(), axis, numbers, source, keeps_old, alpha)
    target[index] = rows.index_select(axis, torch.searchsorted(chosen, chosen))
