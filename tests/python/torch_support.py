"""What the tests of warpfold.torch share. Each has a class for the CPU, and one for a GPU."""

import contextlib
import os
import unittest
import warnings

import torch

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class TorchCase(unittest.TestCase):
    device = "cpu"

    def setUp(self):
        if self.device != "cpu" and not torch.cuda.is_available():
            self.assertNotEqual(os.environ.get("WARPFOLD_REQUIRE_GPU"), "1", "there is no GPU")
            self.skipTest("PyTorch finds no GPU")
        torch.manual_seed(1)

    def tensor(self, values, **more):
        return torch.tensor(values, device=self.device, **more)

    def normal(self, *shape, dtype=torch.float64, grad=False):
        return torch.randn(shape, dtype=torch.float64).to(self.device, dtype).requires_grad_(grad)

    def wild(self, *shape, dtype=torch.float32):
        """Numbers of many sizes, so that any rounding on the way shows."""
        values = torch.randn(shape, dtype=torch.float64) * 2.0 ** torch.randint(-8, 6, shape)
        return values.to(self.device, dtype)

    def keys(self, groups, *shape):
        return torch.randint(groups, shape).to(self.device)

    def assert_same(self, got, want):
        """The same type, shape and values, NaNs included."""
        torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True, check_device=False)

    @contextlib.contextmanager
    def assert_no_wait(self):
        """On a GPU: the block ends while an earlier kernel is still running."""
        torch.cuda.synchronize()
        torch.cuda._sleep(1_000_000_000)
        event = torch.cuda.current_stream().record_event()
        yield
        self.assertFalse(event.query(), "it waited for the GPU")
        torch.cuda.synchronize()

    def ignore_warnings(self):
        self.enterContext(warnings.catch_warnings(action="ignore"))
