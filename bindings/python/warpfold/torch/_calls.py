"""From the arguments of a public function to a call of its operator.

torch.compile reads this code, so the way for tensors uses nothing that it can't follow.
"""

import operator
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from .. import _frameworks, _inputs, _native, _results, _tracking
from .._reduce import FUNCTIONS, reduce
from .._types import F64, OPERATIONS, TYPES, Array, Axis, DType, Initial, Keywords, type_of
from . import _schema
from ._schema import Arguments

_DTYPES: dict[object, torch.dtype] = {float: torch.float64, int: torch.int64, bool: torch.bool}
for _type in TYPES.values():
    _DTYPES[_type.name] = getattr(torch, _type.name)
    if _type.is_numpy:
        _DTYPES[_type.storage.type] = getattr(torch, _type.name)

_KEYWORDS = (
    "where",
    "y",
    "map",
    "scalars",
    "segments",
    "by",
    "groups",
    "threads",
    "device",
    "check",
)
# What each function gives, as in the library's table: "sum", "index" and so on.
_RESULTS = {name: [OPERATIONS[each].result for each in row[0]] for name, row in FUNCTIONS.items()}

_reduce_values = torch._disable_dynamo(_tracking.ignoring_gradients(reduce))

# ---- Operands ------------------------------------------------------------------------------------


def _holds_tensor(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(_holds_tensor(each) for each in value)
    return isinstance(value, Tensor)


def _tensors_in(value: object) -> list[Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for each in value for tensor in _tensors_in(each)]
    return [value] if isinstance(value, Tensor) else []


def _check_common_type(tensors: Sequence[Tensor]) -> None:
    """PyTorch would round an integer to the type of the floats beside it."""
    if len({each.is_floating_point() for each in tensors}) > 1:
        raise TypeError("a list of tensors that PyTorch is tracking can't mix integers and floats")


def _tensor(value: Array, device: torch.device) -> Tensor:
    """An operand on that device, with no number rounded."""
    if isinstance(value, Tensor):
        return value if value.device == device else value.to(device)
    if _holds_tensor(value):
        rows = [_tensor(each, device) for each in value]
        _check_common_type(rows)
        return torch.stack(rows)
    kinds = {type(each) for each in value} if isinstance(value, list | tuple) else {type(value)}
    if kinds in ({float}, {int}, {bool}):
        return torch.tensor(value, dtype=_DTYPES[kinds.pop()], device=device)
    plain = value if type(value) is np.ndarray else _inputs.read(value)
    if type(plain) is np.ndarray:
        return torch.as_tensor(np.array(plain), device=device)
    if not _frameworks.is_plain(plain):
        raise TypeError(
            f"a {type(value).__name__} with missing or wide numbers can't go with a tensor that "
            "PyTorch is tracking: make a tensor of it, or detach the other"
        )
    return torch.from_dlpack(plain).to(device)


def _optional(value: Array, device: torch.device) -> Tensor | None:
    return None if value is None else _tensor(value, device)


def _mask(where: Array, device: torch.device) -> Tensor | None:
    mask = _optional(None if where is True else where, device)
    return mask.bool() if mask is not None and isinstance(where, list | tuple | int) else mask


def _dtype(dtype: DType, out: Tensor | None) -> torch.dtype | None:
    """`dtype` if `out` holds it exactly, and otherwise out's own, so as to round only once."""
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = _DTYPES[dtype] if dtype in _DTYPES else _DTYPES[type_of(dtype).name]
    if out is None:
        return dtype
    fits = dtype is not None and dtype.is_floating_point == out.is_floating_point()
    return dtype if fits and torch.promote_types(dtype, out.dtype) == out.dtype else out.dtype


def _axes(axis: Axis, rank: int) -> list[int] | None:
    if isinstance(axis, list):
        raise TypeError("several axes are a tuple, not a list")
    if isinstance(axis, tuple):
        return [operator.index(each) for each in axis]
    return None if axis is None or (not rank and axis in (0, -1)) else [operator.index(axis)]


def _groups_in(array: Tensor | None, given: Arguments) -> int | None:
    """How many groups an array of the results' shape, or one that broadcasts to it, has."""
    if array is None or given.by is None:
        return None
    rank = max(given.x.ndim, 1)
    axes = [d % rank for d in given.axis] if given.axis else list(range(rank))
    from_end = rank - min(axes) - (0 if given.keepdims else len(axes) - 1)
    return array.shape[-from_end] if array.ndim >= from_end else None


def _with_initial(given: Arguments, name: str, initial: Initial, out: Tensor | None) -> Arguments:
    if initial is None:
        return given
    if isinstance(initial, Tensor | list | tuple) or getattr(initial, "shape", ()):
        tensor = _tensor(initial, given.x.device)
        # A gradient may need the values that `out` is about to lose.
        keeps = tensor is out and _RESULTS[name] == ["element"]
        return given._replace(initial=tensor.clone() if keeps else tensor)
    if not isinstance(initial, int | float):
        initial = _results.initial(initial, FUNCTIONS[name][0][0], F64)
    if not isinstance(initial, float) and not (isinstance(initial, int) and abs(initial) < 2**63):
        raise TypeError(f"for this array, initial is a float or fits 64 bits, unlike {initial!r}")
    return given._replace(initial_number=initial)


def _with_scalars(given: Arguments, scalars: Array) -> Arguments:
    if scalars is None:
        return given
    if not _holds_tensor(scalars):
        return given._replace(scalar_numbers=[float(each) for each in scalars])
    device = _tensors_in(scalars)[0].device
    numbers = [_tensor(each, device).double().reshape(()) for each in scalars]
    return given._replace(scalars=torch.stack(numbers))


# ---- Calls ---------------------------------------------------------------------------------------


def _may_wait(name: str, given: Arguments) -> bool:
    """Whether the call could wait for a GPU, so that no CUDA graph can hold it."""
    results, is_keyed = _RESULTS[name], given.by is not None
    if given.device_id is not None or given.scalars is not None:
        return True
    if is_keyed and given.groups is None:
        return True
    if given.initial is not None:
        return given.check or results != ["sum"] or given.initial.dtype != given.x.dtype
    if given.initial_number is not None and (given.initial_number != 0 or results != ["sum"]):
        return True
    is_floating = given.x.is_floating_point() or given.map is not None
    may_overflow = "sum" in results and not is_floating
    may_be_empty = results in (["element"], ["index"]) and (
        given.where is not None or FUNCTIONS[name][1]
    )
    return given.check and (given.is_grouped or may_overflow or may_be_empty)


def _of_list(name: str, x: Array, device: torch.device, dtype: DType, options: Keywords) -> Array:
    """norm2 of a list. With other operands, its tensors are joined."""
    tensors = [_tensor(each, device) for each in x]
    if options.get("segments") is not None:
        raise ValueError("a list of arrays has no segments")
    if all(options.get(key) is None for key in ("map", "y", "where", "scalars")):
        of_list = _schema.operator(f"{name}_of_list")
        return of_list(tensors, dtype, _device_id(options), options.get("threads"))

    def joined(arrays: Sequence[Tensor]) -> Tensor:
        _check_common_type(arrays)
        return torch.cat([a.expand(b.shape).flatten() for a, b in zip(arrays, tensors)])  # noqa: B905

    others = dict(options)
    for key in ("y", "where"):
        arrays = options.get(key)
        if arrays is not None and arrays is not True:
            if not isinstance(arrays, list | tuple) or len(arrays) != len(x):
                raise ValueError(f"for a list of arrays, {key} is a list of as many")
            others[key] = joined([_tensor(each, device) for each in arrays])
    return call_operator(name, joined(tensors), None, dtype, None, False, others, 0, None, None)


def _device_id(options: Keywords) -> str | None:
    return None if options.get("device") is None else str(options["device"])


def _gives_tensors(dtype: DType, out: Array, operands: Sequence[object]) -> bool:
    if dtype is object or (isinstance(dtype, str | np.dtype) and dtype in ("O", "object")):
        return False
    return (out is None or isinstance(out, Tensor)) and _holds_tensor([*operands, out])


def call_operator(
    name: str,
    x: Array,
    axis: Axis,
    dtype: DType,
    out: Array,
    keepdims: bool,
    options: Keywords,
    ddof: float,
    initial: Initial,
    y: Array,
) -> Array:
    """As `reduce`, for operands that PyTorch is tracking."""
    operands = [x, y, initial, *options.values()]
    if not _gives_tensors(dtype, out, operands):
        return _reduce_values(name, x, axis, dtype, out, keepdims, options, ddof, initial, y)
    for key in options:
        if key not in _KEYWORDS:
            raise TypeError(f"unexpected keyword argument {key!r}")
    if not isinstance(ddof, int):
        _native.check_ddof(ddof)

    devices = [each.device for each in _tensors_in([*operands, out])]
    device = ([each for each in devices if each.type != "cpu"] or devices)[0]
    dtype = _dtype(dtype, out)
    is_list = isinstance(x, list | tuple) and any(isinstance(each, Tensor) for each in x)
    if is_list and name.endswith("norm2") and axis is None and options.get("by") is None:
        result = _of_list(name, x, device, dtype, options)
    else:
        x = _tensor(x, device)
        given = Arguments(
            x=x,
            axis=_axes(axis, x.ndim),
            keepdims=bool(keepdims),
            dtype=dtype,
            ddof=int(ddof),
            y=_optional(options.get("y") if y is None else y, device),
            where=_mask(options.get("where"), device),
            by=_optional(options.get("by"), device),
            groups=options.get("groups"),
            segments=_optional(options.get("segments"), device),
            map=options.get("map"),
            device_id=_device_id(options),
            threads=options.get("threads"),
            check=options.get("check") is None or bool(options["check"]),
        )
        given = _with_scalars(_with_initial(given, name, initial, out), options.get("scalars"))
        if given.groups is None:
            groups = _groups_in(given.initial if out is None else out, given)
            # Initial values may be broadcast over the groups.
            given = given._replace(groups=None if out is None and groups == 1 else groups)
        result = _schema.operator(f"{name}_waiting" if _may_wait(name, given) else name)(*given)
    if out is None:
        return (result[-1], *result[:-1]) if isinstance(result, tuple) else result
    if out.shape != result.shape:
        raise ValueError(
            f"out has the shape {tuple(out.shape)}, but the result has {tuple(result.shape)}"
        )
    return out.copy_(result)
