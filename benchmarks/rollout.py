"""A rollout of 60 steps from 32 starts, against the model's own calls and the checker's start-up."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import IMPORT_NUMPY, Row, check, compare

STEP = """
import numpy as np

random = np.random.default_rng(0)
lift, mix = random.normal(size=(1, 32)), random.normal(size=(4, 32, 32)) / 32
waves = 2 * np.pi * np.fft.rfftfreq(128, 1 / 128)


def predict(u):
    '''The exact step, with the work of a Fourier operator of four layers and 32 channels.'''
    hidden = u[..., None] @ lift
    for weights in mix:
        hidden = np.tanh(np.fft.irfft(np.fft.rfft(hidden, axis=1), axis=1) + hidden @ weights)
    exact = np.fft.irfft(np.fft.rfft(u) * np.exp((-0.005 * waves**2 - 0.5j * waves) * 0.02))
    return exact + 1e-12 * hidden.mean(-1)
"""
OWN_CALLS = (
    "import numpy as np, step\nu = np.load('starts.npz')['u']\nfor _ in range(60): u = step.predict(u)"
)
CONFIG = """
[[model]]
path = "step.py:predict"
domain = { u = { samples = "starts.npz:u" } }
grid = { x = { range = [0, 1], periodic = true } }
rollout = { feed = { u = "u_next" }, dt = 0.02, steps = 60 }
equation = "dt(u) + 0.5*dx(u) = 0.005*lap(u)"
conserved = ["u"]
bounds = { u = [0, 2] }
"""


def rows(work: Path) -> Iterator[Row]:
    (folder := work / "rollout").mkdir(exist_ok=True)
    (folder / "step.py").write_text(STEP)
    (folder / "pinneapple.toml").write_text(CONFIG)
    phases = np.arange(128) / 128 + np.linspace(0, 1, 32)[:, None]
    np.savez(folder / "starts.npz", u=1 + 0.5 * np.sin(2 * np.pi * phases))
    commands = check(), [sys.executable, "-c", OWN_CALLS], check("--select", "PC001")
    whole, own, start, numpy = (each.seconds for each in compare(*commands, IMPORT_NUMPY, cwd=folder))
    ratio = whole / (own - numpy + start)
    run = "A rollout of 60 steps from 32 starts of 128 points"
    yield Row(run, f"{ratio:.2f} x the model's own calls and start-up", "1.5", ratio <= 1.5)
