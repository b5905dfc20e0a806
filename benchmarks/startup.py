"""Small runs, where start-up is most of the cost, and very many of them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import IMPORT_NUMPY, Row, against, check, compare, peer

SLAB = "def predict(q, L, k, T0):\n    return {'T': T0 + q * L**2 / (8 * k)}\n"
MODEL = """
[[model]]
path = "slab.py:predict"
domain = { q = [1e3, 1e5], L = [0.01, 0.1], k = [1, 400], T0 = [250, 350] }
relations = [
  { name = "hotter", kind = "monotonic", input = "q", direction = "increasing" },
  { name = "cooler", kind = "monotonic", input = "k", direction = "decreasing" },
  { name = "similar", kind = "invariant", inputs = { q = "4*q", L = "L/2" }, tol = 1e-9 },
]
"""
GRID = """
[[result]]
path = "{name}.npz"
equation = "lap(u) = 0"
bc."x=min".u = 0
"""


def write_grids(folder: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    x = np.linspace(0, 1, 64)
    for index in range(count):
        np.savez(
            folder / f"{index}.npz", x=x, y=x, u=(1 + index) * np.outer(np.sinh(np.pi * x), np.sin(np.pi * x))
        )
    (folder / "pinneapple.toml").write_text("".join(GRID.format(name=index) for index in range(count)))
    return folder


def physics_lint(work: Path) -> list[str | Path]:
    """The same Laplace problem, in that tool's format."""
    x = np.linspace(0, 1, 64)
    metadata = {
        "pde": "laplace",
        "grid_shape": [64, 64],
        "domain": {"x": [0.0, 1.0], "y": [0.0, 1.0]},
        "periodic": False,
        "boundary_condition": {"kind": "dirichlet"},
        "field": {"type": "grid", "backend": "fd"},
    }
    u = np.outer(np.sinh(np.pi * x), np.sin(np.pi * x))
    np.savez(work / "dump.npz", prediction=u, metadata=np.array(metadata, dtype=object))
    return [peer(work, "physics-lint==1.1.0 torch==2.13.0", "physics-lint"), "check", work / "dump.npz"]


def rows(work: Path) -> Iterator[Row]:
    model = work / "slab"
    model.mkdir(exist_ok=True)
    (model / "slab.py").write_text(SLAB)
    (model / "pinneapple.toml").write_text(MODEL)
    grid = write_grids(work / "grids-1", 1)
    commit = [model / "README.md", model / "train.py"]
    for file in commit:
        file.write_text("# No target reads this.\n")
    runs = {
        "A 64 x 64 grid": (check(grid), 3.5),
        "A small model, three relations of 20,000 rows": (check(model), 4),
        "The same, cached": ([word for word in check(model) if word != "--no-cache"], 1.5),
        "A commit that touches no target": ([word for word in check(*commit) if word != "--no-cache"], 1.5),
    }
    environment = {"PINNEAPPLE_CACHE_DIR": str(work / "cache")}
    commands = (command for command, _ in runs.values())
    numpy, *ours = compare(IMPORT_NUMPY, *commands, repeats=11, env=environment)
    for (run, (_, most)), cost in zip(runs.items(), ours, strict=True):
        yield against(run, cost, numpy, "`import numpy`", most)

    theirs, mine = compare(physics_lint(work), check(grid), statuses=(0, 1))
    yield against("The 64 x 64 grid", mine, theirs, "physics-lint", 1)

    few, many = compare(
        *(check(write_grids(work / f"grids-{count}", count)) for count in (100, 1000)), repeats=1
    )
    yield against("1,000 small grids", many, few, "100 of them", 11)
