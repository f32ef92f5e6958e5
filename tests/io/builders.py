"""Writes archives with the standard library alone, for tests and as seeds for fuzzing."""

import io
import json
import struct
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from typing import Union
from unittest import mock

Tensor = tuple[str, str, Sequence[int], bytes]  # name, dtype, shape, elements


class Pipe(io.BytesIO):
    """Makes zipfile write data descriptors, as it can't go back to a header."""

    def seek(self, offset: int, whence: int = 0) -> int:
        raise OSError


def zipped(
    members: Iterable[tuple[Union[str, zipfile.ZipInfo], bytes]],
    method: int = zipfile.ZIP_STORED,
    zip64: bool = False,
    streamed: bool = False,
    comment: bytes = b"",
) -> bytes:
    file = Pipe() if streamed else io.BytesIO()
    limit = mock.patch("zipfile.ZIP64_LIMIT", 0 if zip64 else 2**31 - 1)
    with limit, warnings.catch_warnings(), zipfile.ZipFile(file, "w", method) as archive:
        warnings.simplefilter("ignore")  # about a name that is there already
        archive.comment = comment
        for name, content in members:
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(content)
    return file.getvalue()


def with_header(header: bytes, elements: bytes = b"") -> bytes:
    return struct.pack("<Q", len(header)) + header + elements


def safetensors(tensors: Iterable[Tensor], misalign: int = 0, metadata: object = None) -> bytes:
    header: dict[str, object] = {"__metadata__": metadata}
    data = bytearray()
    for name, dtype, shape, elements in tensors:
        offsets = [len(data), len(data) + len(elements)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += elements
    text = json.dumps(header, sort_keys=True).encode()
    return with_header(text + b" " * (-len(text) % 8 + misalign), bytes(data))
