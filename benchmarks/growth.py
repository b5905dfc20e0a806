"""Long inputs, each beside a short or a clean one of its kind."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, against, check, compare

SERIES = """[[result]]
path = "rod.npz"
physics = "heat"
parameters = { alpha = 0.1 }
units = { T = "K" }
bc."x=min".T = 300
integrals = [{ of = "T", equals = "300 + 2/pi*exp(-0.1*pi**2*t)" }]
"""
TABLE = '[[result]]\npath = "rows.csv"\nmask = "nan"\n'


def configured(folder: Path, config: str) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "pinneapple.toml").write_text(config)
    return folder


def series(work: Path, frames: int) -> Path:
    folder = configured(work / f"series-{frames}", SERIES)
    x, t = np.linspace(0, 1, 21), np.linspace(0.1, 1, frames)
    np.savez(folder / "rod.npz", x=x, t=t, T=300 + np.outer(np.exp(-0.1 * np.pi**2 * t), np.sin(np.pi * x)))
    return folder


def table(work: Path, name: str, lines: list[str]) -> Path:
    folder = configured(work / f"table-{name}", TABLE)
    (folder / "rows.csv").write_text("\n".join(lines) + "\n")
    return folder


def rows(work: Path) -> Iterator[Row]:
    short, long = compare(*(check(series(work, frames)) for frames in (100, 10_000)))
    yield against("10,000 frames of 21 points", long, short, "100 frames", 3)

    values = np.random.default_rng(0).random((300_000, 4))
    lines = ["a,b,c,d", *(",".join(f"{value:.6f}" for value in row) for row in values.tolist())]
    tables = {
        "clean": lines,
        "gap": [*lines[:-2], "0.5,,0.5,0.5", lines[-1]],
        "text": [f"{lines[0]},material", *(f"{line},steel" for line in lines[1:])],
    }
    clean, gap, text = compare(*(check(table(work, name, each)) for name, each in tables.items()))
    yield against("A table of 300,000 rows with one empty cell", gap, clean, "a clean one", 1.5)
    yield against("The same with a column of text", text, clean, "a clean one", 1.5)
