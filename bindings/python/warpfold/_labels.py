"""Lines up labelled operands, by pandas' indexes, xarray's and netCDF's dimensions, and columns."""

from typing import Any, NamedTuple

import numpy as np

from . import _columns
from ._columns import Column, Frame
from ._types import Array, is_a

_ADVICE = "align them first, or pass NumPy arrays to pair the elements by position"
_AXIS_ADVICE = "pass a NumPy array, with [:, None] for one value to each row"


class Dimension(NamedTuple):
    name: object = None
    labels: Any = None  # a pandas Index, or a list


# The axis of a list whose items have labels.
_ITEMS = Dimension()


def _of_columns(names: Array) -> Dimension:
    """A lone column can be paired in only one way, whatever its name."""
    return Dimension(labels=names if len(names) > 1 else None)


def dimensions(x: Array, values: Array) -> list[Dimension]:
    """Those of x, which was read as `values`; none if it has no labels."""
    kind = type(x)
    if is_a(kind, "pandas", "Series"):
        return [Dimension(labels=x.index)]
    if is_a(kind, "pandas", "DataFrame"):
        return [Dimension(labels=x.index), _of_columns(x.columns)]
    if is_a(kind, "xarray", "DataArray"):
        indexes = x.indexes
        return [Dimension(name, indexes.get(name)) for name in x.dims]
    if is_a(kind, "xarray", "Variable"):
        return [Dimension(name) for name in x.dims]
    if is_a(kind, "netCDF4", "Variable"):
        return [Dimension(name) for name in x.dimensions]
    if isinstance(x, list | tuple):
        if len(values.shape) < 2 or set(map(type, x)) <= {list, tuple, np.ndarray}:
            return []
        # The items were put in the order of the first that has labels.
        found = (dimensions(item, None) for item in x if not isinstance(item, list | tuple))
        first = next(filter(None, found), [])
        return first and [_ITEMS, *first]
    return [Dimension(), _of_columns(values.names)] if isinstance(values, Frame) else []


def check_one_axis(frame: Array, column: Array, what: str) -> None:
    """Refuses a column without labels beside a square frame: broadcasting would lay it on a row."""
    if isinstance(frame, Frame) and frame.shape == column.shape * 2 != (1, 1):
        raise ValueError(f"{what} is a column, and fits several axes of the frame: {_AXIS_ADVICE}")


def _order(wanted: Array, given: Array) -> Array:
    """The index that puts the given labels in the wanted order: a slice if they are in it already,
    and None if they aren't the same labels, each once."""
    if len(wanted) != len(given):
        return None
    if isinstance(wanted, list) or isinstance(given, list):
        if list(wanted) == list(given):
            return slice(None)
        places = {label: i for i, label in enumerate(given)}
        is_match = len(places) == len(given) and places.keys() == set(wanted)
        return np.array([places[label] for label in wanted]) if is_match else None
    if wanted.names != given.names and set(wanted.names) == set(given.names):
        if not len(wanted.names) == len(given.names) == len(set(given.names)):
            return None
        given = given.reorder_levels([given.names.index(name) for name in wanted.names])
    if wanted.equals(given):
        return slice(None)
    if not (wanted.is_unique and given.is_unique):
        return None
    order = given.get_indexer(wanted)
    # An interval's index also finds the points in it, and a float's the integers that round to it.
    return order if order.min() >= 0 and given.take(order).equals(wanted) else None


def _places(own: list[Dimension], model: list[Dimension], what: str) -> list[int]:
    """The axis of the model that each of an operand's axes lies along."""
    if len(own) == len(model) and (own[0] is _ITEMS or model[0] is _ITEMS):
        return [0, *(place + 1 for place in _places(own[1:], model[1:], what))]
    if model[0] is _ITEMS:
        return [place + 1 for place in _places(own, model[1:], what)]
    names, wanted = [each.name for each in own], [each.name for each in model]
    if names == wanted or (len(own) == len(model) and None in names + wanted):
        return list(range(len(own)))
    if None not in names + wanted:
        if len(set(names)) < len(names) or any(wanted.count(name) != 1 for name in names):
            raise ValueError(
                f"{what} has the dimensions {tuple(names)}, which don't fit {tuple(wanted)}: "
                + _ADVICE
            )
        return [wanted.index(name) for name in names]
    labels = own[0].labels if len(own) == 1 else None
    places = [
        d
        for d, each in enumerate(model)
        if labels is not None
        and each.labels is not None
        and _order(each.labels, labels) is not None
    ]
    if len(places) != 1:
        raise ValueError(
            f"the labels of {what} fit {'several axes' if places else 'no axis'}: {_AXIS_ADVICE}"
        )
    return places


def matched(values: Array, own: list[Dimension], model: list[Dimension], what: str) -> Array:
    """The values, with their axes and labels in the model's order. They come back as the same
    object if they are so already."""
    places = _places(own, model, what)
    orders = []
    for dimension, place in zip(own, places, strict=True):
        given, wanted = dimension.labels, model[place].labels
        orders.append(slice(None) if given is None or wanted is None else _order(wanted, given))
        if orders[-1] is None:
            along = f"axis {place}" if dimension.name is None else repr(dimension.name)
            raise ValueError(f"along {along}, {what} has other labels, or repeats some: {_ADVICE}")
    is_trailing = places == list(range(len(model) - len(own), len(model)))
    if is_trailing and all(isinstance(order, slice) for order in orders):
        return values

    def arrange(array: Array) -> Array:
        for axis, order in enumerate(orders):
            array = array[(slice(None),) * axis + (order,)]
        array = array.transpose([places.index(place) for place in sorted(places)])
        return array[tuple(slice(None) if d in places else None for d in range(len(model)))]

    if isinstance(values, Frame):
        rows, chosen = orders[0], np.arange(len(values.columns))[orders[1]]
        columns = [_columns.joined(values.columns[j]).part(rows) for j in chosen]
        names = [values.names[j] for j in chosen]
        return Frame(names, [_columns.of_chunks([column]) for column in columns])
    if isinstance(values, Column):
        return Column([_columns.joined(values).transform(arrange)])
    return arrange(values)
