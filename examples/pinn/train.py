"""Train a physics-informed network on a cooling rod, and a twin with a slip in its diffusivity."""

from pathlib import Path

import numpy as np
import torch


def train(alpha: float) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    layers = [torch.nn.Linear(2, 20), torch.nn.Linear(20, 20), torch.nn.Linear(20, 1)]
    network = torch.nn.Sequential(layers[0], torch.nn.Tanh(), layers[1], torch.nn.Tanh(), layers[2])
    inside, line = torch.rand(400, 2, requires_grad=True), torch.linspace(0, 1, 40)
    edges = torch.cat(
        [torch.stack(pair, 1) for pair in ((line, 0 * line), (0 * line, line), (0 * line + 1, line))]
    )
    known = torch.sin(torch.pi * edges[:, :1])  # the start, and zero at both ends
    optimiser = torch.optim.LBFGS(
        network.parameters(), max_iter=1000, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def slopes(values: torch.Tensor) -> torch.Tensor:
        return torch.autograd.grad(values.sum(), inside, create_graph=True)[0]

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        u_x, u_t = slopes(network(2 * inside - 1)).T
        residual = u_t - alpha * slopes(u_x)[:, 0]
        total = 1000 * (residual.square().mean() + 10 * (network(2 * edges - 1) - known).square().mean())
        total.backward()
        return total

    optimiser.step(loss)
    return {
        f"{name}{index}": getattr(layer, name).detach().numpy()
        for index, layer in enumerate(layers)
        for name in ("weight", "bias")
    }


if __name__ == "__main__":
    np.savez(Path(__file__).with_name("weights.npz"), **train(alpha=0.1))
    np.savez(Path(__file__).with_name("faulty.npz"), **train(alpha=0.15))
