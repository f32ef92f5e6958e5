"""From the arguments of a public function to a call of its operator.

torch.compile reads this code, so the way for tensors uses nothing that it can't follow. An
older one can't follow a union of classes.
"""

import operator
from collections import deque
from collections.abc import Callable, Sequence, ValuesView

import numpy as np
import torch
from torch import Tensor

from .. import _frameworks, _inputs, _native, _results, _tracking
from .._reduce import FUNCTIONS, reduce
from .._types import F64, OPERATIONS, TYPES, Array, Axis, DType, Initial, Keywords, Options, type_of
from . import _schema
from ._schema import Arguments

_DTYPES: dict[object, torch.dtype] = {float: torch.float64, int: torch.int64, bool: torch.bool}
for _type in TYPES.values():
    _DTYPES[_type.name] = getattr(torch, _type.name)
    if _type.is_numpy:
        _DTYPES[_type.storage.type] = getattr(torch, _type.name)

_KEYWORDS = tuple(Options.__optional_keys__)
# What each function gives, as in the library's table: "sum", "index" and so on.
_KINDS = {name: [OPERATIONS[each].result for each in row[0]] for name, row in FUNCTIONS.items()}

_read_values = _tracking.ignoring_gradients(reduce)

# ---- Operands ------------------------------------------------------------------------------------


def _listed(value: Array) -> Array:
    """Other collections that may hold tensors, as lists."""
    is_other = isinstance(value, (torch.nn.ParameterList, deque, range, ValuesView))
    return list(value) if is_other else value


def _tensors_in(value: object) -> list[Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for each in value for tensor in _tensors_in(each)]
    return [value] if isinstance(value, Tensor) else []


def _is_symbolic(number: object) -> bool:
    """Whether a graph takes the number as an input. An operator would make a constant of it."""
    if not torch.compiler.is_dynamo_compiling():
        return isinstance(number, (torch.SymInt, torch.SymFloat))
    from torch.fx.experimental.symbolic_shapes import has_static_value

    return isinstance(number, (int, float)) and not has_static_value(number)


def _varies(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return any(_varies(each) for each in value)
    return isinstance(value, Tensor) or _is_symbolic(value)


def _device_of(operands: Sequence[object]) -> torch.device:
    """As for plain arrays, the first one on a GPU decides."""
    devices = [each.device for each in _tensors_in(operands) if each.device.type != "cpu"]
    return devices[0] if devices else torch.device("cpu")


def _check_common_type(tensors: Sequence[Tensor]) -> None:
    """PyTorch would round an integer to the type of the floats beside it."""
    if len({each.is_floating_point() for each in tensors}) > 1:
        raise TypeError("a list of tensors that PyTorch is tracking can't mix integers and floats")


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _read(value: Array) -> Tensor:
    plain = None if _inputs.is_dask(value) else _inputs.read(value)
    if not _frameworks.is_plain(plain):
        raise TypeError(
            f"this {type(value).__name__} is lazy, or has missing or wide numbers, so it can't go "
            "with a tensor that PyTorch is tracking: make a tensor of it, or detach the other"
        )
    if isinstance(plain, np.ndarray):
        return torch.from_numpy(np.array(plain, plain.dtype.newbyteorder("=")))
    return torch.from_dlpack(plain)


def _tensor(value: Array, device: torch.device) -> Tensor:
    """An operand on that device, with no number rounded."""
    if isinstance(value, Tensor):
        return value if value.device == device else value.to(device)
    if _is_symbolic(value):
        dtype = torch.int64 if isinstance(value, (int, torch.SymInt)) else torch.float64
        return torch.ones((), dtype=dtype, device=device) * value
    if _varies(value):
        if any(each.is_floating_point() for each in _tensors_in(value)):
            value = [float(n) if type(n) is int and abs(n) <= 2**53 else n for n in value]
        rows = [_tensor(each, device) for each in value]
        _check_common_type(rows)
        return torch.stack(rows)
    if torch.compiler.is_dynamo_compiling():  # It can follow these, and not the general way.
        if isinstance(value, np.ndarray):
            return torch.as_tensor(value, device=device)
        kinds = (
            {type(each) for each in value} if isinstance(value, (list, tuple)) else {type(value)}
        )
        if kinds in ({float}, {int}, {bool}):
            return torch.tensor(value, dtype=_DTYPES[kinds.pop()], device=device)
    return _read(value).to(device)


def _optional(value: Array, device: torch.device) -> Tensor | None:
    return None if value is None else _tensor(value, device)


def _mask(where: Array, device: torch.device) -> Tensor:
    mask = _tensor(where, device)
    return mask.bool() if isinstance(where, (list, tuple, int)) else mask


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
    if isinstance(axis, bool):
        raise TypeError("an axis is an integer, not a bool")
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


def _with_initial(given: Arguments, name: str, initial: Array, out: Tensor | None) -> Arguments:
    if initial is None:
        return given
    if _varies(initial) or (not isinstance(initial, (int, float)) and np.ndim(initial)):
        tensor = _tensor(initial, given.x.device)
        # A gradient may need the values that `out` is about to lose.
        keeps = tensor is out and _KINDS[name] == ["element"]
        return given._replace(initial=tensor.clone() if keeps else tensor)
    number = initial
    if not isinstance(initial, (int, float)):
        number = _results.initial(initial, FUNCTIONS[name][0][0], F64)
    if not (isinstance(number, (int, float)) and _results.fits_64_bits(number)):
        raise TypeError(f"for this array, initial is a float or fits 64 bits, unlike {initial!r}")
    return given._replace(initial_number=number)


def _with_scalars(given: Arguments, scalars: Array) -> Arguments:
    if scalars is None:
        return given
    if not _varies(scalars):
        return given._replace(scalar_numbers=[float(each) for each in scalars])
    device = _device_of([scalars])
    numbers = [_tensor(each, device).double().reshape(()) for each in scalars]
    return given._replace(scalars=torch.stack(numbers))


# ---- Calls ---------------------------------------------------------------------------------------


def _may_wait(name: str, given: Arguments) -> bool:
    """Whether the call could wait for a GPU, so that no CUDA graph can hold it."""
    results, is_keyed = _KINDS[name], given.by is not None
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
    return given.check and (is_keyed or given.segments is not None or may_overflow or may_be_empty)


def _of_list(name: str, x: Array, device: torch.device, dtype: DType, options: Keywords) -> Array:
    """norm2 of a list. With other operands, its tensors are joined."""
    tensors = [_tensor(each, device) for each in x]
    if options.get("segments") is not None or options.get("groups") is not None:
        raise ValueError("a list of arrays has no segments or groups")
    if all(options.get(key) is None for key in ("map", "y", "where", "scalars")):
        of_list = _schema.operator(f"{name}_of_list")
        return of_list(tensors, dtype, _device_id(options), options.get("threads"))

    def joined(arrays: Sequence[Tensor]) -> Tensor:
        _check_common_type(arrays)
        if options.get("map") is not None and len({x.dtype == torch.float64 for x in arrays}) > 1:
            raise TypeError("with a map, tracked tensors can't mix float64 and narrower types")
        pairs = zip(arrays, tensors, strict=True)
        return torch.cat([each.expand(like.shape).flatten() for each, like in pairs])

    others = dict(options)
    for key in ("y", "where"):
        arrays = options.get(key)
        if arrays is None or arrays is True:
            continue
        if not isinstance(arrays, (list, tuple)) or len(arrays) != len(x):
            raise ValueError(f"for a list of arrays, {key} is a list of as many")
        if key == "where":
            others[key] = joined([_mask(True if each is None else each, device) for each in arrays])
        else:
            others[key] = joined([_tensor(each, device) for each in arrays])
    return call_operator(name, joined(tensors), None, dtype, None, False, others, 0, None, None)


def _device_id(options: Keywords) -> str | None:
    return None if options.get("device") is None else str(options["device"])


@torch._disable_dynamo  # type: ignore[untyped-decorator]
def _outside_graph(function: Callable[..., Array], *arguments: object) -> Array:
    """Or torch.compile would turn the package's own NumPy code into PyTorch's."""
    return function(*arguments)


def _gives_tensors(dtype: DType, out: Array) -> bool:
    if dtype is object or (isinstance(dtype, (str, np.dtype)) and dtype in ("O", "object")):
        return False
    return out is None or isinstance(out, Tensor)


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
    if not _gives_tensors(dtype, out):
        return _outside_graph(
            _read_values, name, x, axis, dtype, out, keepdims, options, ddof, initial, y
        )
    x, y, initial = _listed(x), _listed(y), _listed(initial)
    options = {key: _listed(value) for key, value in options.items()}
    operands = [x, y, initial, *options.values(), out]
    if not _tensors_in(operands):  # Compiled code gets here with any arrays.
        return _outside_graph(
            reduce, name, x, axis, dtype, out, keepdims, options, ddof, initial, y
        )
    for key in options:
        if key not in _KEYWORDS:
            raise TypeError(f"unexpected keyword argument {key!r}")
    if not (isinstance(ddof, (int, float)) and ddof >= 0 and ddof % 1 == 0):
        _native.check_ddof(ddof)

    device, dtype = _device_of(operands), _dtype(dtype, out)
    is_list = isinstance(x, (list, tuple)) and any(isinstance(each, Tensor) for each in x)
    if is_list and name.endswith("norm2") and axis is None and options.get("by") is None:
        result = _of_list(name, x, device, dtype, options)
    else:
        x, where, groups = _tensor(x, device), options.get("where"), options.get("groups")
        given = Arguments(
            x=x,
            axis=_axes(axis, x.ndim),
            keepdims=bool(keepdims),
            dtype=dtype,
            ddof=int(ddof),
            y=_optional(options.get("y") if y is None else y, device),
            where=None if where is None or where is True else _mask(where, device),
            by=_optional(options.get("by"), device),
            groups=groups.item() if isinstance(groups, Tensor) else groups,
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
