"""Train the operator on the solver's answers, and write weights.npz and the test fields in fields.npz."""

from pathlib import Path

import numpy as np
import torch
from fno import LAYERS, MODES, WEIGHTS, WIDTH, features, forward, waves
from scipy.ndimage import gaussian_filter
from solver import solve

CELLS, SAMPLES, TESTS, STEPS, BATCH = 32, 1000, 12, 1500, 16


def smooth_fields(random, count):
    """Gaussian fields of unit variance."""
    fields = gaussian_filter(random.normal(size=(count, 2 * CELLS, 2 * CELLS)), (0, 4, 4), mode="wrap")
    return fields[:, :CELLS, :CELLS] / fields.std()


def initial_weights():
    def matrix(*shape):
        return torch.randn(*shape) / shape[-2] ** 0.5

    return {
        "lift": matrix(4, WIDTH),
        "lift_bias": torch.zeros(WIDTH),
        "spectral": 0.05 * torch.randn(LAYERS, 2 * MODES - 1, MODES, WIDTH, WIDTH, dtype=torch.complex64),
        "local": matrix(LAYERS, WIDTH, WIDTH),
        "bias": torch.zeros(LAYERS, WIDTH),
        "hidden": matrix(WIDTH, 16),
        "hidden_bias": torch.zeros(16),
        "out": torch.randn(16) / 4,
    }


def main():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    a = np.exp(0.5 * smooth_fields(random, SAMPLES + TESTS)).astype(np.float16)
    f = (1 + 0.5 * np.tanh(smooth_fields(random, SAMPLES + TESTS))).astype(np.float16)
    np.savez_compressed(Path(__file__).with_name("fields.npz"), a=a[SAMPLES:], f=f[SAMPLES:])
    a, f = a.astype(float), f.astype(float)
    inputs, truth = torch.from_numpy(features(a, f)), torch.from_numpy(solve(a, f)["u"]).float()
    weights = {name: each.requires_grad_() for name, each in initial_weights().items()}
    transforms = [torch.from_numpy(each) for each in waves(CELLS)]

    def error(rows):
        difference = forward(weights, inputs[rows], *transforms) - truth[rows]
        return (difference.norm(dim=(1, 2)) / truth[rows].norm(dim=(1, 2))).mean()

    optimiser = torch.optim.Adam(weights.values())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        error(torch.randint(SAMPLES, (BATCH,))).backward()
        optimiser.step()
        schedule.step()
    np.savez_compressed(WEIGHTS, **{name: each.detach().numpy() for name, each in weights.items()})
    print(f"relative L2 error on the test fields: {error(slice(SAMPLES, None)).item():.3f}")


if __name__ == "__main__":
    main()
