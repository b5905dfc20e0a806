"""Trains the operator on exact steps of advection and diffusion."""

import numpy as np
import torch
from fno import Operator

WAVES = 2 * np.pi * np.fft.rfftfreq(32, 1 / 32)
random = np.random.default_rng(0)


def starts(count):
    modes = random.normal(size=(count, 3)) + 1j * random.normal(size=(count, 3))
    return 1 + np.fft.irfft(np.c_[np.zeros(count), 2 * modes / [1, 2, 3]], 32)


def step(u):
    return np.fft.irfft(np.fft.rfft(u) * np.exp((-0.005 * WAVES**2 - 0.5j * WAVES) * 0.02))


torch.manual_seed(0)
network, before = Operator(), starts(256)
given, wanted = torch.tensor(before).float(), torch.tensor(step(before)).float()
optimiser = torch.optim.Adam(network.parameters(), 0.02)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 1500)
for _ in range(1500):
    optimiser.zero_grad()
    (network(given) - wanted).square().mean().backward()
    optimiser.step()
    schedule.step()
torch.save(network.state_dict(), "weights.pth")
np.savez("starts.npz", u=starts(32).astype(np.float32))
