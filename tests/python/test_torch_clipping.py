"""clip_grad_norm_ does what PyTorch's does, with a norm that no sharding changes."""

import itertools
import math
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import warpfold as wf
from torch_support import FLOATS, TorchCase
from warpfold.torch import clip_grad_norm_

RANKS = 4
ORDERS = (2, 1, math.inf, 3.5)


def with_gradients(gradients):
    parameters = [torch.nn.Parameter(torch.zeros_like(each)) for each in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.clone()
    return parameters


def clipped(gradients, *arguments, clip=clip_grad_norm_, **more):
    parameters = with_gradients(gradients)
    return clip(iter(parameters), *arguments, **more), [each.grad for each in parameters]


def check_rank(rank, rendezvous, device):
    """Every rank has the same whole gradients, and compares its shards with them."""
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor

    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=rendezvous, rank=rank, world_size=RANKS)
    case = TorchCase()
    case.device = device
    torch.manual_seed(1)
    whole = [case.wild(37, 9), case.wild(2, 50), case.wild(6, 6, dtype=torch.bfloat16)]
    for order in ORDERS:
        norm, want = clipped(whole, 1.0, order)
        for split in (
            lambda tensors: [each.tensor_split(RANKS)[rank] for each in tensors],
            lambda tensors: [each.T.tensor_split([1, 1, 4])[rank] for each in tensors],
            lambda tensors: tensors[rank : rank + 1],  # As in a pipeline. The last rank has none.
        ):
            own, got = clipped(split(whole), 1.0, order, group=dist.group.WORLD)
            case.assert_same(got, split(want))
            case.assert_same(own, norm.to(own.dtype))
    spoilt = [whole[0] * (math.nan if rank == 2 else 1)]
    for order in ORDERS:
        case.assertTrue(clipped(spoilt, 1.0, order, group=dist.group.WORLD)[0].isnan())
    # The norm overflows the first rank's type alone, and no rank may raise alone.
    large = [case.tensor([6e4], dtype=torch.float32 if rank else torch.float16)]
    clipped(large, 1.0, error_if_nonfinite=True, group=dist.group.WORLD)

    if device == "cpu":  # gloo can't scatter a GPU's tensors.
        mesh = dist.init_device_mesh(device, (2, 2))
        norm, want = clipped(whole, 1.0)
        layouts = [(Shard(0), Shard(1)), (Replicate(), Shard(0)), (Replicate(), Replicate())]
        for placements in itertools.permutations(layouts):
            shards = [distribute_tensor(x, mesh, p) for x, p in zip(whole, placements, strict=True)]
            own, got = clipped([*shards[:2], whole[2]], 1.0)
            case.assert_same(own.full_tensor(), norm)
            case.assert_same([each.full_tensor() for each in got[:2]] + got[2:], want)
        case.assertRaisesRegex(ValueError, "mesh", clipped, shards, 1.0, group=dist.group.WORLD)
        halves = DTensor.from_local(whole[0] / 2, mesh, (Partial(), Replicate()))
        own, (got,) = clipped([halves], 1.0)
        case.assert_same((own.full_tensor(), [got.full_tensor()]), clipped(whole[:1], 1.0))
    dist.barrier()
    dist.destroy_process_group()


class Clipping(TorchCase):
    def gradients(self, dtype):
        images = self.wild(2, 3, 4, 5, dtype=dtype).contiguous(memory_format=torch.channels_last)
        return [self.wild(30, 7, dtype=dtype), images, self.wild(dtype=dtype)]

    def test_as_pytorch_does_it(self):
        for dtype, order, most in itertools.product(FLOATS, ORDERS, (0.5, 1e4)):
            gradients = self.gradients(dtype)
            wide = [each.double() for each in gradients]
            norm, want = clipped(wide, most, order, clip=torch.nn.utils.clip_grad_norm_)
            close = {"rtol": 4 * torch.finfo(dtype).eps, "atol": torch.finfo(dtype).tiny}
            for foreach in (None, False):
                got = clipped(gradients, most, order, foreach=foreach)
                torch.testing.assert_close(
                    got, (norm.to(dtype), [x.to(dtype) for x in want]), **close
                )

    def test_the_norm_is_rounded_once(self):
        for dtype in FLOATS:
            gradients = self.gradients(dtype)
            self.assert_same(clipped(gradients, 1)[0], wf.norm2(gradients, dtype=dtype))
        huge = [self.tensor([3 * 2.0**100]), self.tensor([4 * 2.0**100], dtype=torch.bfloat16)]
        self.assert_same(clipped(huge, 1)[0], self.tensor(5 * 2.0**100))

    def test_the_factor_is_pytorchs_for_that_norm(self):
        gradients = self.gradients(torch.float32)
        norm, got = clipped(gradients, 0.3)
        parameters = with_gradients(gradients)
        torch.nn.utils.clip_grads_with_norm_(parameters, 0.3, norm)
        self.assert_same(got, [each.grad for each in parameters])

    def test_odd_parameters(self):
        self.assertEqual(clip_grad_norm_([torch.nn.Parameter(self.normal(2))], 1), 0)
        (one,) = with_gradients([self.tensor([3 + 4j, 0])])
        self.assertEqual(clip_grad_norm_(one, 2.5), 5)
        torch.testing.assert_close(one.grad, self.tensor([1.5 + 2j, 0]))
        self.assertEqual(clipped([self.normal(0), torch.tensor([-2.0])], 1, "inf")[0], 2)
        self.assertEqual(
            clipped([self.tensor([3.0]), self.normal(0), torch.tensor([4.0])], 1)[0], 5
        )

    def test_the_rest_of_what_pytorchs_takes(self):
        with self.assertWarnsRegex(UserWarning, "empty"):
            clip_grad_norm_(torch.nn.ReLU().parameters(), 1)
        self.assertEqual(clipped([self.tensor([3.0, -2.0])], 1, -math.inf)[0], 2)
        table = torch.nn.Embedding(9, 1, sparse=True, device=self.device)
        table(self.tensor([1, 1, 1, 2, 2, 2, 2])).sum().backward()
        self.assertEqual(clip_grad_norm_(table.parameters(), 2.5), 5)
        torch.testing.assert_close(table.weight.grad.to_dense()[1:3, 0], self.tensor([1.5, 2]))

    def test_a_norm_that_is_not_finite(self):
        parameters = with_gradients([self.tensor([1, math.inf])])
        with self.assertRaisesRegex(RuntimeError, "non-finite"):
            clip_grad_norm_(parameters, 1, error_if_nonfinite=True)
        self.assertEqual(parameters[0].grad[0], 1)
        self.assertEqual(clip_grad_norm_(parameters, 1), math.inf)

    def test_any_sharding(self):
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        with tempfile.TemporaryDirectory() as folder:
            rendezvous = Path(folder, "rendezvous").as_uri()
            torch.multiprocessing.spawn(check_rank, (rendezvous, self.device), RANKS)


class ClippingOnGpu(Clipping):
    device = "cuda"

    def test_the_cpu_gives_the_same_bits(self):
        for dtype in FLOATS:
            gradients = self.gradients(dtype)
            self.assert_same(clipped(gradients, 1), clipped([each.cpu() for each in gradients], 1))

    def test_it_never_waits(self):
        parameters = with_gradients(self.gradients(torch.bfloat16) + self.gradients(torch.float32))
        dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
        self.addCleanup(dist.destroy_process_group)
        for order, group in itertools.product(ORDERS, (None, dist.group.WORLD)):
            clip_grad_norm_(parameters, 1, order, group=group)
            with self.assert_no_wait():
                clip_grad_norm_(parameters, 1, order, group=group)

    def test_a_cuda_graph(self):
        gradients = self.gradients(torch.float32)
        parameters, graph = with_gradients(gradients), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            norm = clip_grad_norm_(parameters, 1)
        graph.replay()
        self.assert_same((norm, [each.grad for each in parameters]), clipped(gradients, 1))

    def test_fully_shard(self):
        dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
        self.addCleanup(dist.destroy_process_group)
        from torch.distributed.fsdp import fully_shard

        model = fully_shard(torch.nn.Linear(9, 5).cuda())
        model(self.wild(4, 9)).sum().backward()
        want = clipped([each.grad.full_tensor() for each in model.parameters()], 1)
        norm = clip_grad_norm_(model.parameters(), 1).full_tensor()
        self.assert_same((norm, [each.grad.full_tensor() for each in model.parameters()]), want)
