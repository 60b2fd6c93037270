"""A step as a CUDA graph, which launches all of its kernels at once. Not yet run on a GPU."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch

Tensor: TypeAlias = Any


def capture(function: Callable[[], None]) -> Callable[[], None]:
    """Run `function` once, and return one that replays its kernels."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # cuBLAS sets itself up on first use, which a graph forbids
        function()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        function()
    return graph.replay  # type: ignore[no-any-return]


class Recording:
    """`step(tensors, X, Y)`, recorded on these very tensors: a graph's addresses are fixed."""

    def __init__(self, step: Callable[..., None], tensors: list[Tensor], X: Tensor, Y: Tensor):
        self.step, self.tensors, self.X, self.Y = step, tensors, X, Y
        self.replay = capture(lambda: step(tensors, X, Y))

    def run(self, tensors: list[Tensor], X: list[Tensor], Y: list[Tensor], steps: range) -> None:
        """Take `steps` on their batches of X and Y, and leave the results in `tensors`."""
        torch._foreach_copy_(self.tensors, tensors)
        for step in steps:
            x, y = X[step % len(X)], Y[step % len(Y)]
            if x.shape != self.X.shape:  # the short batch
                self.step(self.tensors, x, y)
                continue
            if len(X) > 1 or step == steps.start:
                torch._foreach_copy_([self.X, self.Y], [x, y])
            self.replay()
        torch._foreach_copy_(tensors, self.tensors)
