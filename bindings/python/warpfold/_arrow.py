"""Reads what exports Arrow's C data or stream interface: pyarrow, Polars, DuckDB and others.

Numbers are viewed where they lie. Bits, dictionaries and runs are expanded.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _columns, _native
from ._columns import Chunk, Frame, Mask, both
from ._types import Array, is_a

_BYTE = np.dtype(np.uint8)
_TYPES = {
    **dict(zip("cCsSiIlLefg", map(np.dtype, "bBhHiIlLefd"), strict=True)),
    "_pli128": np.dtype("V16"),  # Polars' Int128
}
_UINT128 = "_plu128"  # Polars' name
_DECIMAL_TYPES = {"32": "i4", "64": "i8", "128": "V16", "256": "V32"}
_STRUCT, _RUNS, _FIXED_LIST = "+s", "+r", "+w:"
# By the first letter of a format.
_CONTENTS = {"u": "text", "U": "text", "v": "text or bytes", "t": "dates or times"}
_CONTENTS |= {"z": "bytes", "Z": "bytes", "w": "bytes", "+": "nested values"}


class _Memory:
    """Lends a buffer to NumPy, whose array then holds the owner."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, owner: object, address: int, dtype: np.dtype[Any], count: int) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "typestr": dtype.str,
            "shape": (count,),
        }


class _Field(NamedTuple):
    """An ArrowSchema and its ArrowArray."""

    format: str
    name: str
    extension: str | None
    child_schemas: tuple["_native.ArrowSchema", ...]
    dictionary_schema: "_native.ArrowSchema | None"
    length: int
    offset: int
    null_count: int
    buffers: tuple[int, ...]
    child_arrays: tuple["_native.ArrowArray", ...]
    dictionary_array: "_native.ArrowArray | None"
    owner: object

    @classmethod
    def of(
        cls, schema: "_native.ArrowSchema", array: "_native.ArrowArray", owner: object
    ) -> "_Field":
        return cls._make((*schema, *array, owner))

    def child(self, index: int) -> "_Field":
        return self.of(self.child_schemas[index], self.child_arrays[index], self.owner)

    def sliced(self, start: int, length: int) -> "_Field":
        """A parent's offset and length apply on top of its child's own."""
        if start + length > self.length:
            raise ValueError("an Arrow array is longer than its child")
        return self._replace(offset=self.offset + start, length=length)

    def view(self, buffer: int, dtype: np.dtype[Any], start: int, count: int) -> NDArray[Any]:
        if not count:
            return np.empty(0, dtype)
        if buffer >= len(self.buffers) or not self.buffers[buffer]:
            raise ValueError("an Arrow array lacks a buffer that its type needs")
        address = self.buffers[buffer] + start * dtype.itemsize
        return np.asarray(_Memory(self.owner, address, dtype, count))

    def values(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        return self.view(1, dtype, self.offset, self.length)

    def bits(self, buffer: int) -> NDArray[np.bool_]:
        start, skipped = divmod(self.offset, 8)
        end = skipped + self.length if self.length else 0
        packed = self.view(buffer, _BYTE, start, (end + 7) // 8)
        return np.unpackbits(packed, count=end, bitorder="little")[skipped:].view(bool)

    def validity(self) -> Mask:
        # A count of -1 means that the producer hasn't counted.
        return self.bits(0) if self.null_count and self.buffers[0] else None


def _nulls(length: int) -> Chunk:
    """They are bools, which change no type that they are mixed with."""
    nothing = np.broadcast_to(False, length)
    return Chunk(nothing, nothing)


def looked_up(dictionary: Chunk, indices: NDArray[Any], valid: Mask) -> Chunk:
    """The entries that the valid indices name. Under a null, an index can be anything."""
    if valid is not None:
        if not len(dictionary.values) and not valid.any():
            shape = (len(indices), *dictionary.values.shape[1:])
            nothing = np.zeros(shape, dictionary.values.dtype)
            return Chunk(nothing, np.zeros(shape, bool), dictionary.scale)
        indices = np.where(valid, indices, 0)
    if indices.size and not 0 <= indices.min() <= indices.max() < len(dictionary.values):
        raise ValueError("an index is outside its dictionary")
    return _with_rows(dictionary.part(indices), valid)


def _with_rows(chunk: Chunk, valid: Mask) -> Chunk:
    """With more nulls along its first axis."""
    if valid is None:
        return chunk
    shape = chunk.values.shape
    rows = np.broadcast_to(valid.reshape(len(valid), *[1] * (len(shape) - 1)), shape)
    return chunk._replace(valid=both(chunk.valid, rows))


def _refusal(name: str, contents: str) -> TypeError:
    which = f"the column {name!r}" if name else "the Arrow array"
    return TypeError(f"{which} holds {contents}: only bools, integers, floats and decimals reduce")


def _chunk(field: _Field, name: str) -> Chunk:
    form = field.format
    if field.extension == "arrow.bool8":
        return Chunk(field.values(np.dtype(bool)), field.validity())
    if field.extension:
        raise _refusal(name, f"the extension type {field.extension}")
    if field.dictionary_schema and field.dictionary_array:
        entries = _Field.of(field.dictionary_schema, field.dictionary_array, field.owner)
        return looked_up(_chunk(entries, name), field.values(_TYPES[form]), field.validity())
    if form in _TYPES:
        return Chunk(field.values(_TYPES[form]), field.validity())
    if form == _UINT128:  # Wide integers are signed, so it needs a wider one.
        words = np.zeros((field.length, 4), np.uint64)
        words[:, :2] = field.values(np.dtype("V16"))[:, None].view(np.uint64)
        return Chunk(words.view("V32")[:, 0], field.validity())
    if form == "b":
        return Chunk(field.bits(1), field.validity())
    if form == "n":
        return _nulls(field.length)
    if form.startswith("d:"):
        _, scale, bits = f"{form},128".split(",")[:3]
        return Chunk(field.values(np.dtype(_DECIMAL_TYPES[bits])), field.validity(), int(scale))
    if form == _RUNS:
        ends = _chunk(field.child(0), name).values
        runs = np.searchsorted(ends, np.arange(field.offset, field.offset + field.length), "right")
        return looked_up(_chunk(field.child(1), name), runs, None)
    if form.startswith(_FIXED_LIST):
        width = int(form.removeprefix(_FIXED_LIST))
        items = _chunk(field.child(0).sliced(field.offset * width, field.length * width), name)
        rows = items.transform(lambda flat: flat.reshape(field.length, width, *flat.shape[1:]))
        return _with_rows(rows, field.validity())
    raise _refusal(name, _CONTENTS.get(form[0], f"the Arrow format {form!r}"))


def _column_chunks(field: _Field) -> list[Chunk]:
    """A chunk of each column of a record batch."""
    valid, chunks = field.validity(), []
    for i in range(len(field.child_schemas)):
        column = field.child(i).sliced(field.offset, field.length)
        if column.format.startswith(_FIXED_LIST):
            raise _refusal(column.name, _CONTENTS["+"])
        chunks.append(_with_rows(_chunk(column, column.name), valid))
    return chunks


def _empty(schema: "_native.ArrowSchema") -> "_native.ArrowArray":
    *_, children, dictionary = schema
    return 0, 0, 0, (), tuple(map(_empty, children)), dictionary and _empty(dictionary)


def _with_unsigned(schema: "_native.ArrowSchema", types: list[Array]) -> "_native.ArrowSchema":
    """DuckDB exports a UHUGEINT as a signed decimal, which is negative from 2^127 on."""
    form, name, extension, children, dictionary = schema
    columns = tuple(
        (_UINT128, child[1], None, (), None) if str(kind) == "UHUGEINT" else child
        for child, kind in zip(children, types, strict=True)
    )
    return form, name, extension, columns, dictionary


def read(x: Array) -> Array:
    """A NumPy array or a Column; or a Frame, for a table. A stream is read to its end."""
    if hasattr(type(x), "__arrow_c_array__"):
        described, owner = x.__arrow_c_array__()
        schema, owners = _native.read_arrow_schema(described), iter([owner])
    else:
        stream = x.__arrow_c_stream__()
        schema = _native.read_arrow_stream_schema(stream)
        owners = iter(lambda: _native.next_arrow_array(stream), None)
    if is_a(type(x), "duckdb", "DuckDBPyRelation"):
        schema = _with_unsigned(schema, x.types)
    form, name, extension, children, _ = schema
    is_table = form == _STRUCT and not extension

    def decode(field: _Field) -> list[Chunk]:
        return _column_chunks(field) if is_table else [_chunk(field, name)]

    fields = (_Field.of(schema, _native.read_arrow_array(owner), owner) for owner in owners)
    if is_table and not children:
        return np.empty((sum(field.length for field in fields), 0))
    # Even a stream with no batches has a type.
    batches = list(map(decode, fields)) or [decode(_Field.of(schema, _empty(schema), None))]
    columns = [_columns.of_chunks(list(chunks)) for chunks in zip(*batches, strict=True)]
    return Frame([child[1] for child in children], columns) if is_table else columns[0]
