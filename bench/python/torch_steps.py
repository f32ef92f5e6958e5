"""Times training steps under warpfold.torch.exact(), and gradient clipping, beside PyTorch's own.

Each way of working has a process of its own, so that PyTorch's times are from one that has never
routed anything. The processes take turns. A time is the median over the turns of the mean of many
steps in a row, with one wait at their end.

Usage: PYTHONPATH=build/python python3 bench/python/torch_steps.py [PATTERN]
"""

from __future__ import annotations

import functools
import itertools
import multiprocessing
import os
import re
import runpy
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import warpfold
import warpfold.torch
from torch import Tensor, nn

EXAMPLE = Path(__file__).parents[2] / "examples/python/graph_network.py"
EDGES, FEATURES = 10**7, 128
# Short turns even out the host's changing speed. Work whose steps are longer gets fewer.
MOST_TURNS, LEAST_TURNS, SECONDS_IN_A_TURN = 41, 3, 0.06
Step = Callable[[], object]


def graph_network(skew: float, uses_index_select: bool, _: str) -> Step:
    example = runpy.run_path(str(EXAMPLE))
    training = example["Training"](example["make_graph"](EDGES, FEATURES, "cuda", skew))

    def forward(layer: nn.Module, x: Tensor, graph: nn.Module, degrees: Tensor) -> Tensor:
        messages = layer.neighbours(x).index_select(0, graph.sources)
        sums = torch.zeros_like(x).index_add_(0, graph.targets, messages)
        return torch.relu(layer.own(x) + sums / degrees)

    if uses_index_select:
        example["Layer"].forward = forward
    step: Step = training.step
    return step


def transformer(shape: tuple[int, int, int, int], clips: bool, _: str) -> Step:
    """A language model with GPT-2's vocabulary, in bf16 under autocast, trained by AdamW."""
    (layers, width, batch, length), vocabulary = shape, 50304
    layer = nn.TransformerEncoderLayer(
        width, width // 64, 4 * width, batch_first=True, norm_first=True
    )
    words, places = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
    body = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)
    head = nn.Linear(width, vocabulary)
    parameters = list(nn.ModuleList([words, places, body, head]).cuda().parameters())
    optimizer = torch.optim.AdamW(parameters, fused=True)
    # Zipf's law, as in text.
    tokens = (vocabulary ** torch.rand(batch, length + 1, device="cuda")).long() - 1
    positions = torch.arange(length, device="cuda")
    mask = nn.Transformer.generate_square_subsequent_mask(length, device="cuda")

    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            logits = head(body(words(tokens[:, :-1]) + places(positions), mask, is_causal=True))
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        optimizer.zero_grad()
        loss.backward()
        if clips:
            nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()

    return step


def clipping(width: int, way: str) -> Step:
    """The shapes are those of 25 layers of a transformer."""
    matrices = [(3 * width, width), (width, width), (4 * width, width), (width, 4 * width)]
    shapes = 25 * [*matrices, *((rows,) for rows, _ in matrices), *[(width,)] * 4]
    parameters = [
        nn.Parameter(torch.empty(shape, dtype=torch.bfloat16, device="cuda")) for shape in shapes
    ]
    for each in parameters:
        each.grad = torch.randn_like(each)
    clip = warpfold.torch.clip_grad_norm_ if way == "ours" else nn.utils.clip_grad_norm_
    if way == "ours":
        want = warpfold.norm2([each.grad.cpu() for each in parameters], dtype=torch.bfloat16)
        if clip(parameters, 1.0).cpu() != want:
            raise SystemExit("the GPU and the CPU disagree")
    return lambda: clip(parameters, 1.0)


def all_work() -> Iterator[tuple[str, Callable[[str], Step], list[str]]]:
    """Each has our way first, and then its peers."""
    for skew, uses_index_select in itertools.product((1, 0.5), (False, True)):
        name = f"Graph network, skew {skew}{', index_select' * uses_index_select}"
        make = functools.partial(graph_network, skew, uses_index_select)
        yield name, make, ["exact", "ordinary", "deterministic"]
    for shape, clips in itertools.product(((6, 512, 16, 512), (4, 128, 8, 64)), (False, True)):
        name = "Transformer, {} layers of {}, {} x {} tokens".format(*shape) + ", clipped" * clips
        yield name, functools.partial(transformer, shape, clips), ["exact", "ordinary"]
    for width in (128, 768, 2048):
        name = f"Clipping 300 bf16 gradients, width {width}"
        yield name, functools.partial(clipping, width), ["ours", "ordinary"]


@functools.lru_cache(1)
def prepared(name: str, way: str) -> Step:
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(way == "deterministic")
    warpfold.torch.set_exact(way == "exact")
    step = next(make for own, make, _ in all_work() if own == name)(way)
    step()
    return step


def milliseconds(name: str, way: str, steps: int) -> float:
    step = prepared(name, way)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / steps * 1e3


def release() -> None:
    prepared.cache_clear()
    torch.cuda.empty_cache()


def main(pattern: str = "") -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # The deterministic mode asks for it.
    context = multiprocessing.get_context("spawn")
    pools = {
        way: ProcessPoolExecutor(1, context)
        for way in ("exact", "ours", "ordinary", "deterministic")
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Work | ms | Peer | Peer's ms | Ratio |\n" + "|---" * 5 + "|")
    for name, _, ways in all_work():
        if not re.search(pattern, name):
            continue
        for started in [pools[way].submit(milliseconds, name, way, 1) for way in ways]:
            started.result()
        first = [pools[way].submit(milliseconds, name, way, 1).result() for way in ways]
        steps = [max(1, round(SECONDS_IN_A_TURN * 1e3 / each)) for each in first]
        count = round(MOST_TURNS * min(1, SECONDS_IN_A_TURN * 1e3 / max(first)))
        turns = [
            [pools[way].submit(milliseconds, name, way, n).result() for way, n in zip(ways, steps)]
            for _ in range(max(count, LEAST_TURNS))
        ]
        own, *peers = map(statistics.median, zip(*turns))
        for way, theirs in zip(ways[1:], peers):
            print(f"| {name} | {own:.2f} | {way} | {theirs:.2f} | {theirs / own:.2f} |", flush=True)
        for way in ways:
            pools[way].submit(release).result()


if __name__ == "__main__":
    main(*sys.argv[1:])
