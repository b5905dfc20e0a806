"""10,000 Darcy samples of 64 x 64, two of them wrong, and a tenth as many."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import diags, eye, kron
from scipy.sparse.linalg import spsolve

from benchmarks.measure import Row, check, cost

SIZE, SOLVED = 64, 50
CONFIG = """
[[dataset]]
path = "darcy.npz"
inputs = ["a"]
axes = ["x", "y"]
physics = "darcy"
parameters = { a = "a", f = 1 }
bc."x=min".u = 0
"""


def darcy(random: np.random.Generator, size: int = SIZE) -> tuple[np.ndarray, np.ndarray]:
    """A random permeability, and the finite-volume solution of -div(a grad u) = 1 that is 0 all round."""
    modes = np.cos(np.pi * np.outer(np.linspace(0, 1, size), np.arange(4)))
    a = np.exp(0.3 * modes @ random.standard_normal((4, 4)) @ modes.T)
    step = diags([1.0, -1.0], [0, -1], (size - 1, size - 2)) * (size - 1)
    across = [
        (kron(step, eye(size - 2)), a[:-1, 1:-1], a[1:, 1:-1]),
        (kron(eye(size - 2), step), a[1:-1, :-1], a[1:-1, 1:]),
    ]
    matrix = sum(d.T @ diags((2 / (1 / left + 1 / right)).ravel()) @ d for d, left, right in across)
    return a, np.pad(spsolve(matrix.tocsc(), np.ones((size - 2) ** 2)).reshape(size - 2, -1), 1)


def write(folder: Path, count: int) -> list[int]:
    """A few solutions, each scaled in many ways that keep it one. Gives the samples that were spoilt."""
    random = np.random.default_rng(0)
    a, u = np.array([darcy(random) for _ in range(SOLVED)], np.float32).swapaxes(0, 1)
    which, factors = np.arange(count) % SOLVED, random.uniform(0.5, 2, (count, 1, 1)).astype(np.float32)
    a, u, spoilt = a[which] * factors, u[which] / factors, [count // 3, count - 7]
    u[spoilt] *= 1.3
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "darcy.npz", x=np.linspace(0, 1, SIZE), y=np.linspace(0, 1, SIZE), a=a, u=u)
    (folder / "pinneapple.toml").write_text(CONFIG)
    return spoilt


def rows(work: Path) -> Iterator[Row]:
    for count in (1_000, 10_000):
        spoilt = write(folder := work / f"darcy-{count}", count)
        seconds, mebibytes = cost(check("--json", "report.json"), folder, statuses=[1])
        checks = json.loads((folder / "report.json").read_text())["checks"]
        named = [
            index for each in checks if each["status"] == "fail" for index in each["evidence"]["samples"]
        ]
        if sorted(named) != spoilt:
            raise RuntimeError(f"samples {spoilt} are wrong, and the report names {named}")
        measured = f"{count / seconds:,.0f} samples a second ({seconds:.2f} s), {mebibytes:.0f} MiB"
        goal = (
            ("1,000 a second, 300 MiB", count / seconds >= 1000 and mebibytes <= 300) if count > 1000 else ()
        )
        yield Row(f"{count:,} Darcy samples of {SIZE} x {SIZE}", measured, *goal)
