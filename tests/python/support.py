"""Data, and exact answers from fractions."""

import ctypes
import math
import unittest
from fractions import Fraction

import numpy as np
from warpfold import _native

TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHARED = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
RANDOM = np.random.default_rng(1)
LIBRARY = ctypes.CDLL(_native.__file__)


def small(shape, dtype="f8"):
    """Whole numbers, full of ties, that NumPy sums exactly."""
    return np.asarray(RANDOM.integers(0, 2 if dtype == "?" else 5, shape)).astype(dtype)


def wild(shape, dtype="f8"):
    """Numbers of many sizes, so that any rounding on the way shows."""
    span = np.finfo(dtype).maxexp // 4
    return (RANDOM.normal(size=shape) * 2.0 ** RANDOM.integers(-span, span, shape)).astype(dtype)


def on_emulator(values):
    """A copy in the emulator's device memory, which the host can read too. It is never freed."""
    values = np.asarray(values)
    if not values.size:
        return values.copy()
    device, address = ctypes.c_void_p(_native.open_device("emu")), ctypes.c_void_p()
    status = LIBRARY.wf_alloc(device, ctypes.c_uint64(values.nbytes), ctypes.byref(address))
    assert status == 0
    assert address.value
    memory = (ctypes.c_char * values.nbytes).from_address(address.value)
    array = np.frombuffer(memory, values.dtype).reshape(values.shape)
    array[...] = values
    return array


def fractions(array):
    return [Fraction(value) for value in np.ravel(array).tolist()]


class Case(unittest.TestCase):
    def assert_same(self, got, want):
        """The same class, type, shape and bits."""
        self.assertIs(type(got), type(want))
        if isinstance(want, tuple):
            for each, wanted in zip(got, want, strict=True):
                self.assert_same(each, wanted)
            return
        if want is np.ma.masked:
            return
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        self.assertTrue(got.tobytes() == want.tobytes(), f"{got!r} is not {want!r}")

    def assert_nearest(self, got, exact, power=1):
        """No number of got's type is nearer to the `power`-th root of `exact`."""
        (here,) = fractions(got)
        below, above = (
            (here + fractions(np.nextafter(got, got.dtype.type(way)))[0]) / 2
            for way in (-math.inf, math.inf)
        )
        self.assertTrue(below**power <= exact <= above**power, f"{got!r} for {float(exact)}")
