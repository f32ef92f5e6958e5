"""Trains a graph network twice from one seed, and counts the weights that come out different.

    python examples/python/graph_network.py

The model is plain PyTorch. On a GPU its messages are added in an order that changes from run to
run, and so the weights do too. Inside `warpfold.torch.exact()` the order doesn't matter.
"""

from __future__ import annotations

import argparse
import contextlib
from typing import NamedTuple

import torch
import warpfold.torch
from torch import Tensor, nn

CLASSES = 8
EDGES_FOR_A_NODE = 20


class Graph(NamedTuple):
    features: Tensor
    labels: Tensor
    sources: Tensor
    targets: Tensor


def make_graph(edges: int, features: int, device: str, skew: float = 1) -> Graph:
    """A power law: a node's share of the edges falls as 1 / rank ** skew."""
    torch.manual_seed(0)
    nodes = edges // EDGES_FOR_A_NODE
    shares = torch.arange(1, nodes + 1, dtype=torch.float64) ** -skew
    ranks = torch.multinomial(shares, 2 * edges, replacement=True).view(2, edges)
    sources, targets = torch.randperm(nodes)[ranks]
    labels = torch.randint(CLASSES, (nodes,))
    noisy = torch.randn(CLASSES, features)[labels] + 8 * torch.randn(nodes, features)
    return Graph(*(each.to(device) for each in (noisy, labels, sources, targets)))


class Layer(nn.Module):  # type: ignore[misc]
    """GraphSAGE: each node joins its own features with the mean of its neighbours'."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.own, self.neighbours = nn.Linear(features, features), nn.Linear(features, features)

    def forward(self, x: Tensor, graph: Graph, degrees: Tensor) -> Tensor:
        messages = self.neighbours(x)[graph.sources]
        sums = torch.zeros_like(x).index_add_(0, graph.targets, messages)
        return torch.relu(self.own(x) + sums / degrees)


class Training:
    def __init__(self, graph: Graph) -> None:
        torch.manual_seed(1)
        nodes, features = graph.features.shape
        self.graph, self.degrees = (
            graph,
            graph.targets.bincount(minlength=nodes).clamp(min=1)[:, None],
        )
        self.model = nn.ModuleList([Layer(features), Layer(features), nn.Linear(features, CLASSES)])
        self.optimizer = torch.optim.Adam(self.model.to(graph.labels.device).parameters(), 0.003)

    def step(self) -> Tensor:
        *layers, classifier = self.model
        x = self.graph.features
        for layer in layers:
            x = layer(x, self.graph, self.degrees)
        loss = nn.functional.cross_entropy(classifier(x), self.graph.labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()


def train(graph: Graph, steps: int) -> tuple[Tensor, float]:
    """The weights as one vector, and the last loss."""
    training = Training(graph)
    losses = [training.step() for _ in range(steps)]
    return nn.utils.parameters_to_vector(training.model.parameters()).detach(), losses[-1].item()


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a graph network twice, in two ways.")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--edges", type=int, default=100_000)
    parser.add_argument("--features", type=int, default=32)
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    graph = make_graph(options.edges, options.features, options.device)

    print(f"Two runs of {options.steps} steps on {options.device}, with {options.edges} edges")
    for name, setting in (
        ("ordinarily", contextlib.nullcontext),
        ("under exact()", warpfold.torch.exact),
    ):
        with setting():
            (first, loss), (second, _) = train(graph, options.steps), train(graph, options.steps)
        differing = f"{(first != second).sum().item()} of {len(first)} weights differ"
        print(f"{name + ':':<15}{differing}; the loss is {loss:.4f}")

    training = Training(graph)
    with warpfold.torch.coverage() as coverage:
        training.step()
    print(f"\nThe operations that add, in one step\n{coverage}")


if __name__ == "__main__":
    main()
