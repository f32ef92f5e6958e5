"""The operators' derivatives, in reverse and in forward mode.

Every element belongs to one result. So the derivatives are a number for each element, which a
gradient is multiplied by, and a tangent is summed with. They are written in operators that have
derivatives themselves, and every sum in them is exact.
"""

import functools
from collections.abc import Callable, Collection, Sequence

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad

from .._reduce import FUNCTIONS
from . import _maps, _schema
from ._schema import Arguments, Internal, Operator, Value

_TENSORS = ("x", "y", "where", "by", "segments", "initial", "scalars")


def _working_type(*types: torch.dtype) -> torch.dtype:
    """A map's type, for arrays of these."""
    is_narrow = all(each.is_floating_point and each != torch.float64 for each in types)
    return torch.float32 if is_narrow else torch.float64


def _sum_to(values: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Undoes a broadcast from that shape."""
    extra = values.ndim - len(shape)
    axes = [
        d for d, n in enumerate(values.shape) if d < extra or (shape[d - extra] == 1 and n != 1)
    ]
    if not axes:
        return values.to(dtype)
    return _schema.operator("sum")(values, axes, False, dtype).reshape(shape)


def _over(values: Tensor, norm: Tensor) -> Tensor:
    """As in PyTorch, a root has the derivative 0 at 0."""
    is_zero = norm == 0
    return torch.where(is_zero, 0, values / torch.where(is_zero, 1, norm))


def _scale_for(norm: Tensor) -> Tensor:
    """A power of two that brings values with this norm away from both ends of their type's range,
    where a norm or a deviation would overflow or lose bits. The margin of 2^28 is the root of
    any count of values."""
    limits, one = torch.finfo(norm.dtype), torch.ones_like(norm)
    scale = torch.where(norm > limits.max / 2**28, one / 2.0**64, one)
    return torch.where(norm < limits.tiny / limits.eps * 2**28, one * 2.0**64, scale)


# ---- One call's elements and groups --------------------------------------------------------------


class Elements:
    """What a call reduced: its values after any map, which were used, and whose results they went
    to. The derivatives of the values are by the `wanted` variables."""

    def __init__(
        self,
        given: Arguments,
        skip_nan: bool,
        result: tuple[Sequence[int], torch.dtype],
        wanted: Collection[str],
    ) -> None:
        self.skip_nan, (self.shape, self.dtype) = skip_nan, result
        if given.is_grouped and not given.x.ndim:
            given = given._replace(x=given.x[None])
        self.given, self.axes, self.used = given, given.axes, given.where
        self.keys: Tensor | None = None
        self.groups: int | None = None
        if given.is_grouped:
            self._find_keys()

        operands = {"x": given.x} if given.y is None else {"x": given.x, "y": given.y}
        types = [each.dtype for each in operands.values()]
        self.map_type = _working_type(*types)
        self.type = _working_type(*types, self.dtype)
        self.operands = {name: each.expand(given.x.shape) for name, each in operands.items()}
        if skip_nan:
            for each in [self._mapped(()).value] if given.map else self.operands.values():
                self._leave_out(each.isnan())
        # What is left out may be a NaN, which a higher derivative would multiply by 0.
        if self.used is not None and given.map:
            self.operands = {name: self.masked(each, 1) for name, each in self.operands.items()}
        self.mapped = self._mapped(wanted) if given.map else None

    def _find_keys(self) -> None:
        given, first = self.given, self.axes[0]
        self.groups = groups = self.shape[first]
        if given.by is not None:
            extents = [n if d in self.axes else 1 for d, n in enumerate(given.x.shape)]
            by = given.by.long()
            self.keys = by.expand(extents) if given.axis is None else by.reshape(extents)
            return
        assert given.segments is not None
        offsets = given.segments.long().contiguous()
        positions = torch.arange(given.x.shape[0], device=offsets.device)
        keys = torch.searchsorted(offsets, positions, right=True) - 1
        self.keys = keys.clamp(0, groups - 1)
        self._leave_out(keys != self.keys)

    def _leave_out(self, unused: Tensor) -> None:
        self.used = ~unused if self.used is None else self.used & ~unused

    def _mapped(self, wanted: Collection[str]) -> _maps.Dual:
        given, kind = self.given, self.map_type
        assert given.map
        variables = {name: each.to(kind) for name, each in self.operands.items()}
        if given.scalars is not None:
            scalars = given.scalars.to(given.x.device, kind).unbind()
        else:
            wide = [
                given.x.new_full((), n, dtype=torch.float64) for n in given.scalar_numbers or ()
            ]
            scalars = [each.to(kind) for each in wide]
        variables |= {f"p{i}": each for i, each in enumerate(scalars)}
        return _maps.evaluate(given.map, variables, wanted)

    def masked(self, values: Tensor, other: float = 0) -> Tensor:
        return values if self.used is None else torch.where(self.used, values, other)

    @functools.cached_property
    def values(self) -> Tensor:
        x = self.given.x
        return self.masked((self.mapped.value.expand(x.shape) if self.mapped else x).to(self.type))

    def reduce(self, name: str, values: Tensor, **more: Value) -> Value:
        """Over the same groups, giving results of the same shape. The keys have been checked."""
        given = Arguments(
            values.expand(self.given.x.shape),
            self.axes,
            self.given.keepdims,
            where=self.used,
            by=self.keys,
            groups=self.groups,
            threads=self.given.threads,
            check=False,
        )
        return _schema.operator(name)(*given._replace(**more))

    def spread(self, results: Tensor) -> Tensor:
        """For each element its group's result, in a shape that broadcasts to the data."""
        results = results.reshape(_schema.shape_of_results(self.given, self.groups, True))
        if self.keys is None:
            return results
        first, shape = self.axes[0], list(self.given.x.shape)
        if len(self.axes) == 1:
            return results.index_select(first, self.keys.reshape(-1))
        repeated = results.expand([*shape[:first], self.groups, *shape[first + 1 :]])
        return repeated.gather(first, self.keys.expand(shape))

    @functools.cached_property
    def count(self) -> Tensor:
        x = self.given.x
        if self.used is None and self.keys is None:
            count = functools.reduce(lambda n, d: n * x.shape[d], self.axes, 1)
            return x.new_full((), count, dtype=self.type)
        counted = x.new_zeros((), dtype=torch.bool) if self.used is None else self.used
        return self.spread(self.reduce("count", counted)).to(self.type)

    @functools.cached_property
    def scale(self) -> Tensor:
        return self.spread(_scale_for(self.reduce("norm2", self.values.detach())))

    @functools.cached_property
    def scaled(self) -> Tensor:
        return self.values * self.scale

    @functools.cached_property
    def deviations(self) -> Tensor:
        """Of the scaled values. The mean is rounded, which can be as large as they are, so its
        error is taken out too."""
        rough = self.masked(self.scaled - self.spread(self.reduce("mean", self.scaled)))
        return self.masked(rough - self.spread(self.reduce("mean", rough)))

    @functools.cached_property
    def degrees(self) -> Tensor:
        degrees = self.count - self.given.ddof
        return self.masked(torch.where(degrees > 0, degrees, torch.nan), 1)

    @functools.cached_property
    def stats(self) -> dict[str, Tensor]:
        """Unlike `min` and `max`, it takes empty groups."""
        return dict(
            zip(_schema.RESULTS["stats"], self.reduce("stats", self.values.detach()), strict=True)
        )


# ---- The derivatives of each operation -----------------------------------------------------------

# By the elements' values, with None for 1; and by any initial value, likewise.
Derivatives = tuple[Tensor | None, Tensor | None]


def _of_extreme(name: str, elements: Elements) -> Derivatives:
    """As in torch.amax, ties share the derivative. A NaN is the extreme of its group."""
    given, extreme, initial = elements.given, elements.stats[name], None
    if given.initial is not None or given.initial_number is not None:
        initial = given.initial
        if initial is None:
            initial = extreme.new_full((), given.initial_number, dtype=torch.float64)
        initial = initial.detach().to(extreme.dtype).expand(extreme.shape)
        beats = initial > extreme if name == "max" else initial < extreme
        beats = beats if elements.skip_nan else beats | initial.isnan()
        extreme = torch.where(beats | (elements.stats["count"] == 0), initial, extreme)
    values = elements.values.detach()
    is_extreme = (values == elements.spread(extreme)) | values.isnan()
    ties = elements.reduce("sum", is_extreme, dtype=elements.type)
    if initial is None:
        return is_extreme / elements.spread(ties), None
    is_initial = (initial == extreme) | (initial.isnan() & extreme.isnan())
    ties = (ties + is_initial).clamp(min=1)
    return is_extreme / elements.spread(ties), is_initial / ties


def _of_sum(elements: Elements) -> Derivatives:
    """A single initial number is an element, so nansum leaves it out if it is a NaN."""
    initial = elements.given.initial
    if elements.skip_nan and initial is not None and not initial.ndim:
        return None, ~initial.isnan()
    return None, None


def _of_var(elements: Elements) -> Derivatives:
    return 2 * elements.deviations / elements.degrees / elements.scale, None


def _of_std(elements: Elements) -> Derivatives:
    std = elements.spread(elements.reduce("std", elements.scaled, ddof=elements.given.ddof))
    return _over(elements.deviations, elements.masked(std)) / elements.degrees, None


def _of_norm(elements: Elements) -> Derivatives:
    return _over(elements.scaled, elements.spread(elements.reduce("norm2", elements.scaled))), None


# An operation that gives a count or an index has none. Those of a dot product are its operands.
DERIVATIVES: dict[str, Callable[[Elements], Derivatives]] = {
    "sum": _of_sum,
    "dot": lambda elements: (None, None),
    "mean": lambda elements: (1 / elements.count, None),
    "var": _of_var,
    "std": _of_std,
    "sumsq": lambda elements: (2 * elements.values, None),
    "norm2": _of_norm,
    "min": functools.partial(_of_extreme, "min"),
    "max": functools.partial(_of_extreme, "max"),
}


def _by_variable(
    name: str, elements: Elements, wanted: Collection[str]
) -> dict[str, Tensor | None]:
    """The derivatives of the values, or of a dot product's terms, with None for 1."""
    if elements.mapped:
        zero = elements.mapped.value.new_zeros(())
        return {each: elements.mapped.derivatives.get(each, zero) for each in wanted}
    if FUNCTIONS[name][0] != ("dot",):
        return {"x": None} if "x" in wanted else {}
    others = {"x": elements.operands["y"], "y": elements.operands["x"]}
    return {each: others[each].to(elements.type) for each in wanted if each in others}


def _product(elements: Elements, factor: Tensor | None, values: Tensor) -> Tensor:
    return values if factor is None else elements.masked(factor) * values


def _variables(given: Arguments, is_wanted: Value) -> list[str]:
    names = [name for name in ("x", "y") if getattr(is_wanted, name)]
    if is_wanted.scalars and given.scalars is not None:
        names += [f"p{i}" for i in range(given.scalars.shape[0])]
    return names


def _pull_back(
    name: str, given: Arguments, is_wanted: Value, gradients: Sequence[Tensor | None]
) -> dict[str, Tensor]:
    operations, skip_nan = _schema.RESULTS[name], FUNCTIONS[name][1]
    pairs = zip(operations, gradients, strict=True)
    incoming = {each: g for each, g in pairs if g is not None and each in DERIVATIVES}
    if not incoming:
        return {}
    first, wanted = next(iter(incoming.values())), _variables(given, is_wanted)
    if given.is_grouped and isinstance(first.numel(), int) and not first.numel():
        return {}
    elements = Elements(given, skip_nan, (first.shape, first.dtype), wanted)
    found, terms = {}, []
    for operation, gradient in incoming.items():
        by_values, by_initial = DERIVATIVES[operation](elements)
        terms.append(_product(elements, by_values, elements.spread(gradient)))
        if is_wanted.initial and given.initial is not None:
            own = gradient if by_initial is None else gradient * by_initial
            found["initial"] = _sum_to(own, given.initial.shape, given.initial.dtype)
    total, shape = functools.reduce(torch.add, terms), elements.given.x.shape
    for variable, factor in _by_variable(name, elements, wanted).items():
        values = elements.masked(_product(elements, factor, total))
        if variable == "x":  # Converted while it may still be small.
            found["x"] = values.to(given.x.dtype).expand(shape).reshape(given.x.shape)
        elif variable == "y" and given.y is not None:
            found["y"] = _sum_to(values.expand(shape), given.y.shape, given.y.dtype)
        else:
            found[variable] = _sum_to(values.expand(shape), (), torch.float64)
    if is_wanted.scalars and given.scalars is not None:
        scalars = [found.pop(each) for each in wanted if each.startswith("p")]
        found["scalars"] = torch.stack(scalars).to(given.scalars.device)
    return found


def _push_forward(
    name: str,
    given: Arguments,
    tangents: Value,
    results: Sequence[tuple[Sequence[int], torch.dtype]],
) -> list[Tensor | None]:
    operations, skip_nan = _schema.RESULTS[name], FUNCTIONS[name][1]
    moves = tangents._make(isinstance(each, Tensor) for each in tangents)
    wanted = _variables(given, moves)
    floating = [each for each in results if each[1].is_floating_point]
    if not floating:
        return [None] * len(results)
    elements = Elements(given, skip_nan, floating[0], wanted)
    moved = given.x.new_zeros((), dtype=elements.type)
    for variable, factor in _by_variable(name, elements, wanted).items():
        own = getattr(tangents, variable, None)
        own = tangents.scalars[int(variable[1:])].to(moved.device) if own is None else own
        moved = moved + _product(elements, factor, own.to(elements.type))
    moved = moved.expand(elements.given.x.shape)

    def tangent_of(operation: str, dtype: torch.dtype) -> Tensor:
        by_values, by_initial = DERIVATIVES[operation](elements)
        if by_values is None:
            total = elements.reduce("sum", moved, dtype=dtype)
        else:
            y = elements.masked(by_values).expand(moved.shape)
            total = elements.reduce("dot", moved, y=y, dtype=dtype)
        if not moves.initial:
            return total
        return total + (tangents.initial * (1 if by_initial is None else by_initial)).to(dtype)

    return [
        tangent_of(operation, dtype) if dtype.is_floating_point else None
        for operation, (_, dtype) in zip(operations, results, strict=True)
    ]


# ---- Autograd's kernels --------------------------------------------------------------------------


def _kernel(
    name: str, operator: Operator, pack: Callable[..., Value], methods: dict[str, Value]
) -> Value:
    """A kernel for the Autograd key, over the operator's arguments with any list laid out flat.

    torch.library.register_autograd would drop tangents, and refuse torch.func's transforms. This is
    a node at one level of those, as the nodes of PyTorch's own operators are. `methods` has its
    setup_context, and a backward and a jvp that take the context, the saved tensors and the rest.
    """

    def below(keys: Internal, arguments: Sequence[Value]) -> Value:
        with torch._C._AutoDispatchBelowAutograd():
            return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    def forward(state: tuple[Value, bool, bool], *flat: Value) -> Value:
        keys, has_gradients, has_tangents = state
        # A node switches both off, but the levels below it may need them.
        with torch.set_grad_enabled(has_gradients), forward_ad._set_fwd_grad_enabled(has_tangents):
            return below(keys, pack(flat))

    def backward(context: Internal, *gradients: Tensor | None) -> Value:
        return None, *methods["backward"](context, context.saved_tensors, gradients)

    def jvp(context: Internal, _: None, *tangents: Value) -> Value:
        saved = [
            each if each is None else torch._unpack_dual(each, 0)[0]
            for each in context.saved_tensors
        ]
        with forward_ad._set_fwd_grad_enabled(True):  # An outer level may differentiate this.
            return methods["jvp"](context, saved, tangents)

    own = {"forward": forward, "backward": backward, "jvp": jvp}
    members = {key: staticmethod(each) for key, each in {**methods, **own}.items()}
    node: Value = type(
        f"Warpfold{name.title()}", (torch.autograd.function._SingleLevelFunction,), members
    )

    def apply(keys: Internal, *flat: Value) -> Value:
        has_gradients = torch.is_grad_enabled()
        needs_node = any(
            # A compiled graph has tangents without the level that forward_ad keeps.
            (has_gradients and each.requires_grad) or torch._unpack_dual(each, 0)[1] is not None
            for each in flat
            if isinstance(each, Tensor)
        )
        if not needs_node:
            return below(keys, pack(flat))
        with enable_single_level_autograd_function():
            return node.apply((keys, has_gradients, torch._C._is_fwd_grad_enabled()), *flat)

    return apply


def _save(context: Internal, tensors: Sequence[Tensor | None]) -> None:
    context.set_materialize_grads(False)
    context.save_for_backward(*tensors)
    context.save_for_forward(*tensors)


def autograd_kernel(name: str, operator: Operator) -> Callable[..., Value]:
    operations, skip_nan = _schema.RESULTS[name], FUNCTIONS[name][1]
    is_linear = operations in (("sum",), ("mean",)) and not skip_nan

    def setup_context(context: Internal, inputs: Sequence[Value], output: Value) -> None:
        given = Arguments(*inputs[1:])
        # Like PyTorch's own sum, it needn't keep its data, which may then change in place.
        unread = ["x"] if is_linear and given.map is None else []
        unread += ["initial"] if is_linear and given.initial is not None else []
        tensors = {key: getattr(given, key) for key in _TENSORS}
        context.unread = {key: (tensors[key].shape, tensors[key].dtype) for key in unread}
        context.device = given.x.device
        context.settings = [None if isinstance(each, Tensor) else each for each in given]
        _save(context, [None if key in unread else each for key, each in tensors.items()])
        results = (output,) if isinstance(output, Tensor) else output
        context.results = [(each.shape, each.dtype) for each in results]
        pairs = zip(operations, results, strict=True)
        context.mark_non_differentiable(*(each for own, each in pairs if own not in DERIVATIVES))

    def restored(context: Internal, saved: Sequence[Value]) -> Arguments:
        tensors = dict(zip(_TENSORS, saved, strict=True))
        for key, (shape, dtype) in context.unread.items():
            tensors[key] = torch.empty((), dtype=dtype, device=context.device).expand(shape)
        return Arguments(*context.settings)._replace(**tensors)

    def backward(context: Internal, saved: Sequence[Value], gradients: Sequence[Value]) -> Value:
        is_wanted = context.needs_input_grad[1:]
        found = _pull_back(name, restored(context, saved), Arguments(*is_wanted), gradients)
        return map(found.get, Arguments._fields[: len(is_wanted)])

    def jvp(context: Internal, saved: Sequence[Value], tangents: Sequence[Value]) -> Value:
        found = _push_forward(name, restored(context, saved), Arguments(*tangents), context.results)
        return tuple(found) if len(found) > 1 else found[0]

    methods = {"setup_context": setup_context, "backward": backward, "jvp": jvp}
    kernel: Callable[..., Value] = _kernel(name, operator, lambda flat: flat, methods)
    return kernel


def autograd_kernel_of_list(name: str, operator: Operator) -> Callable[..., Value]:
    """Its node takes the other arguments as a tuple, and then the tensors."""
    skip_nan = FUNCTIONS[name][1]

    def setup_context(context: Internal, inputs: Sequence[Value], output: Tensor) -> None:
        context.dtype = output.dtype
        _save(context, inputs[2:])

    def derivatives(context: Internal, x: Sequence[Tensor]) -> list[Tensor]:
        kind = _working_type(context.dtype, *(each.dtype for each in x))
        values = [torch.where(each.isnan(), 0, each) for each in x] if skip_nan else x
        norm_of = _schema.operator("norm2_of_list")
        scale = _scale_for(norm_of([each.detach() for each in values], kind))
        scaled = [each.to(kind) * scale for each in values]
        norm = norm_of(scaled, kind)
        divisor = torch.where(norm == 0, torch.inf, norm)
        return [each / divisor for each in scaled]

    def backward(context: Internal, saved: Sequence[Tensor], gradients: Sequence[Value]) -> Value:
        (gradient,) = gradients
        if gradient is None:
            return [None] * (1 + len(saved))
        pairs = zip(derivatives(context, saved), context.needs_input_grad[2:], strict=True)
        return None, *(each * gradient if is_wanted else None for each, is_wanted in pairs)

    def jvp(context: Internal, saved: Sequence[Tensor], tangents: Sequence[Value]) -> Tensor:
        pairs = zip(derivatives(context, saved), tangents[1:], strict=True)
        moved = [(a, b) for a, b in pairs if b is not None]
        terms = [a * (torch.where(b.isnan() & (a == 0), 0, b) if skip_nan else b) for a, b in moved]
        return _schema.operator("sum")(
            torch.cat([*map(torch.flatten, terms)]), None, False, context.dtype
        )

    methods = {"setup_context": setup_context, "backward": backward, "jvp": jvp}
    apply = _kernel(f"{name}List", operator, lambda flat: (list(flat[1:]), *flat[0]), methods)
    return lambda keys, x, *rest: apply(keys, rest, *x)
