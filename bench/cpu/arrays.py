"""NumPy's arrays as the library's views."""

import ctypes
from typing import Any

import numpy as np
import numpy.typing as npt
from harness import WF_F32, WF_F64

Floats = npt.NDArray[np.floating[Any]]

TYPES = {"int32": 3, "int64": 4, "float32": WF_F32, "float64": WF_F64}


class Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_uint32),
        ("shape", ctypes.c_uint64 * 8),
        ("strides", ctypes.c_int64 * 8),
    )


def view(values: npt.NDArray[Any]) -> object:
    strides = tuple(stride // values.itemsize for stride in values.strides)
    kind = TYPES[values.dtype.name]
    return ctypes.byref(Array(values.ctypes.data, kind, values.ndim, values.shape, strides))
