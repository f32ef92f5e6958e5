"""Exact reductions, with the same bits on every CPU and GPU.

Every result is the exact mathematical value, rounded once to the result type.

>>> import warpfold
>>> float(warpfold.sum([1e100, 1.0, -1e100]))
1.0
"""

import importlib as _importlib
import pathlib as _pathlib
import typing as _typing

from . import _native
from ._accumulator import Accumulator as Accumulator
from ._accumulator import Placement as Placement
from ._functions import *  # noqa: F403
from ._gpu import check as check
from ._native import DeviceError as DeviceError
from ._native import EmptyError as EmptyError
from ._types import DotOptions as DotOptions
from ._types import Options as Options
from ._types import Stats as Stats

__version__ = _native.VERSION


def get_include() -> str:
    """The folder of warpfold_device.cuh, the exact atomicAdd for your own CUDA kernels."""
    return str(_pathlib.Path(__file__).resolve().with_name("include"))


if not _typing.TYPE_CHECKING:  # Type checkers find the public names from the imports above.
    __all__ = sorted(name for name in globals() if not name.startswith("_"))
    # Pickles then name no private module, so a later release may move these.
    for _name in __all__:
        globals()[_name].__module__ = __name__

    def __getattr__(name: str) -> object:
        if name == "torch":  # It imports PyTorch, which is optional and slow to load.
            return _importlib.import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
