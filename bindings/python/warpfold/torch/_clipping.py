"""Gradient clipping whose norm doesn't depend on how the gradients are split.

Each part of the gradients gives an aggregate, in a tensor of integers on its own device. Those are
added across devices and ranks, and only the total is rounded.
"""

import functools
import math
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils._foreach_utils import _group_tensors_by_device_and_dtype

from .. import _call, _native, _tracking
from .._native import Call
from .._types import OPERATIONS, Array


class _Part(NamedTuple):
    """What gradients that are worked on together have in common."""

    device: torch.device
    dtype: torch.dtype
    # The groups of ranks that have the rest of each. They are those of a DTensor's mesh.
    groups: tuple["dist.ProcessGroup", ...]


def _split(gradients: list[Tensor]) -> tuple[list[Tensor], list[Array]]:
    """The plain ones, and the DTensors."""
    dtensor = getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ())
    if not any(issubclass(kind, dtensor) for kind in set(map(type, gradients))):
        return gradients, []
    sharded = [each for each in gradients if isinstance(each, dtensor)]
    return [each for each in gradients if not isinstance(each, dtensor)], sharded


def _alike(tensors: list[Tensor]) -> dict[tuple[torch.device, torch.dtype], list[Tensor]]:
    found = _group_tensors_by_device_and_dtype([tensors]) if tensors else {}
    return {key: lists[0] for key, (lists, _) in found.items()}


def _shard_of(gradient: Array) -> tuple[Tensor, tuple["dist.ProcessGroup", ...]]:
    """Of a DTensor. One that is still to be summed over ranks is summed first."""
    mesh, placements = gradient.device_mesh, gradient.placements
    if any(each.is_partial() for each in placements):
        whole = sys.modules["torch.distributed.tensor"].Replicate()
        placements = [whole if each.is_partial() else each for each in placements]
        gradient = gradient.redistribute(placements=placements)
    local = gradient.to_local()
    groups = [mesh.get_group(d) for d, each in enumerate(placements) if not each.is_replicate()]
    return local.wait() if hasattr(local, "wait") else local, tuple(groups)


def _parts_of(plain: list[Tensor], sharded: list[Array]) -> dict[_Part, list[Tensor]]:
    """Those that need an all-reduce come in the parameters' order, which all ranks share."""
    values = [each.coalesce().values() if each.is_sparse else each for each in plain]
    parts = {_Part(*key, ()): tensors for key, tensors in _alike(values).items()}
    for local, groups in map(_shard_of, sharded):
        parts.setdefault(_Part(local.device, local.dtype, groups), []).append(local)
    return parts


def _all_reduce(x: Tensor, groups: Iterable["dist.ProcessGroup"], operation: str) -> Tensor:
    for group in groups:
        # A rank with no gradients must still use the back end that the others do.
        back_ends = dist.get_backend_config(group)
        uses_gpu = "cpu:" not in back_ends or ("nccl" in back_ends and torch.cuda.is_initialized())
        if uses_gpu and not x.is_cuda:
            x = x.cuda()
        dist.all_reduce(x, getattr(dist.ReduceOp, operation), group)
    return x


def _joined(
    join: Callable[..., Tensor], shares: Sequence[Tensor], shape: tuple[int, ...]
) -> Tensor:
    """On the first GPU that has one. A rank may have none."""
    if not shares:
        return torch.zeros(shape, dtype=torch.int64, device="cpu")
    device = next((each.device for each in shares if each.is_cuda), shares[0].device)
    return functools.reduce(join, [each.to(device) for each in shares])


def _check_apart(parts: Iterable[_Part], group: "dist.ProcessGroup") -> None:
    others = set(dist.get_process_group_ranks(group)) - {dist.get_rank()}
    for own in {each for part in parts for each in part.groups}:
        if not others.isdisjoint(dist.get_process_group_ranks(own)):
            raise ValueError("a DTensor's shards are found through its mesh: leave group= out")


# ---- The norm ------------------------------------------------------------------------------------


def _call_on(x: Tensor) -> Call:
    return _call.prepare(x, None, {}, False)


def _terms(tensors: list[Tensor], order: float) -> list[Tensor]:
    """What is added up: for a Euclidean norm the elements, whose squares the library takes."""
    if order == 2:
        if tensors[0].is_complex():
            tensors = [torch.view_as_real(each.resolve_conj()) for each in tensors]
        # Any order of the elements will do, and consecutive ones share a launch.
        return [x if x.is_contiguous() else _in_memory_order(x) for x in tensors]
    sizes = [each.abs().contiguous() for each in tensors]
    return sizes if order == 1 else [each.double().pow_(order) for each in sizes]


def _in_memory_order(x: Tensor) -> Tensor:
    return x.permute(sorted(range(x.ndim), key=x.stride, reverse=True)).contiguous()


def _aggregate(tensors: list[Tensor], operation: str) -> Tensor:
    words = tensors[0].new_empty(_native.AGGREGATE_WORDS, dtype=torch.int64)
    calls = _call.prepare_list(tensors, {}, False)
    _native.store_aggregate(calls, OPERATIONS[operation].code, _call_on(words))
    return words


def _sum_norms(
    parts: dict[_Part, list[Tensor]],
    order: float,
    groups: Sequence["dist.ProcessGroup"],
    types: Iterable[torch.dtype],
) -> dict[torch.dtype, Tensor]:
    """The norm of a finite order, in each of those types."""
    operation = "norm2" if order == 2 else "sum"
    shares = [
        _all_reduce(_aggregate(_terms(tensors, order), operation), part.groups, "SUM")
        for part, tensors in parts.items()
    ]
    words = _all_reduce(_joined(torch.add, shares, (_native.AGGREGATE_WORDS,)), groups, "SUM")

    def rounded(dtype: torch.dtype) -> Tensor:
        result = words.new_empty((), dtype=dtype)
        _native.round_aggregate(_call_on(words), OPERATIONS[operation].code, _call_on(result))
        return result

    if order in (1, 2):
        return {dtype: rounded(dtype) for dtype in types}
    root = rounded(torch.float64).pow(1 / order)
    return {dtype: root.to(dtype) for dtype in types}


def _greatest_norms(
    parts: dict[_Part, list[Tensor]],
    groups: Sequence["dist.ProcessGroup"],
    types: Iterable[torch.dtype],
) -> dict[torch.dtype, Tensor]:
    """As integers, the sizes keep their order and a NaN is the greatest, for any back end."""
    shares = []
    for part, tensors in parts.items():
        filled = [each for each in tensors if each.numel()] or [tensors[0].new_zeros(1)]
        size = torch.stack(torch._foreach_norm(filled, math.inf)).max().double()
        shares.append(_all_reduce(size.view(torch.int64) & 2**63 - 1, part.groups, "MAX"))
    greatest = _all_reduce(_joined(torch.maximum, shares, ()), groups, "MAX")
    return {dtype: greatest.view(torch.float64).to(dtype) for dtype in types}


# ---- Clipping ------------------------------------------------------------------------------------


def _working_type(dtype: torch.dtype) -> torch.dtype:
    """It depends on no other gradient's type, since another rank may not have that."""
    return torch.promote_types(dtype.to_real(), torch.float32)


def _scale(gradients: list[Tensor], factors: dict[torch.dtype, Tensor], foreach: bool) -> None:
    for (device, dtype), tensors in _alike(gradients).items():
        factor = factors[_working_type(dtype)].to(device, dtype.to_real())
        if foreach:
            torch._foreach_mul_(tensors, factor)
        else:
            for each in tensors:
                each.mul_(factor)


@torch._disable_dynamo  # type: ignore[untyped-decorator]
@torch.no_grad()  # type: ignore[untyped-decorator]
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    *,
    group: "dist.ProcessGroup | None" = None,
) -> Tensor:
    """As torch.nn.utils.clip_grad_norm_, but the norm is exact, and the same for any sharding.

    It scales the gradients in place, and returns their norm from before that. If all are on
    GPUs, only `error_if_nonfinite` makes it wait.

    A DTensor's shards, as from `fully_shard`, are found through its mesh. Other gradients are taken
    to be whole, as under DistributedDataParallel, unless there is a `group`: then each of its ranks
    has a different part of the gradients, and all must make this call.
    """
    is_generator = isinstance(parameters, Generator)
    parameters = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    if is_generator and not parameters and group is None:
        warnings.warn("parameters is an empty generator, so nothing is clipped", stacklevel=4)
    max_norm, order, groups = float(max_norm), float(norm_type), [] if group is None else [group]
    if not order > 0:  # These are no norms: they count tensors, or find the least element.
        if groups:
            raise ValueError(f"with a group, norm_type is positive or infinite, not {norm_type!r}")
        return torch.nn.utils.clip_grad_norm_(
            parameters, max_norm, order, error_if_nonfinite, foreach
        )

    plain, sharded = _split([grad for each in parameters if (grad := each.grad) is not None])
    parts = _parts_of(plain, sharded)
    if group is not None:
        _check_apart(parts, group)
    own = [part.dtype.to_real() for part in parts] or [torch.get_default_dtype()]
    returned, working = functools.reduce(torch.promote_types, own), set(map(_working_type, own))
    # Every rank must raise or none, though their types may differ.
    checked = torch.float64 if groups and error_if_nonfinite else returned
    types = {returned, checked, *working}
    if order == math.inf:
        norms = _greatest_norms(parts, groups, types)
    else:
        norms = _tracking.in_kernel(_sum_norms, parts, order, groups, types)
    norm = norms[returned]
    if error_if_nonfinite and not norms[checked].isfinite():
        raise RuntimeError(
            f"the gradients' norm of order {order} is non-finite, so they can't be clipped; "
            "error_if_nonfinite=False scales them by it anyway"
        )
    factors = {dtype: (max_norm / (norms[dtype] + 1e-6)).clamp(max=1.0) for dtype in working}
    _scale(plain + [each.to_local() for each in sharded], factors, foreach is None or foreach)
    return sharded[0].from_local(norm, sharded[0].device_mesh, run_check=False) if sharded else norm
