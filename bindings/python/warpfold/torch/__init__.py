"""warpfold inside PyTorch: its own sums made exact, and gradient clipping for any sharding.

>>> import torch, warpfold.torch
>>> with warpfold.torch.exact():
...     torch.tensor([1e30, 1.0, -1e30]).sum()
tensor(1.)

Importing this also registers the operators in `torch.ops.warpfold`, which a saved program may need.
"""

from . import _operators as _operators
from ._clipping import clip_grad_norm_
from ._routing import Coverage, coverage, exact, is_exact, set_exact

__all__ = ["Coverage", "clip_grad_norm_", "coverage", "exact", "is_exact", "set_exact"]
