"""PC601 and PC602: false alarms in 1 to 20 inputs, and 10^5 queries against 10^6 samples."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row, check, cost
from pinneapple_check.uncertainty import TrainingSamples

INPUTS = (1, 2, 3, 5, 10, 20)
DESIGNS = {
    "uniform": lambda random, n, d: random.random((n, d)),
    "normal": lambda random, n, d: random.normal(size=(n, d)),
    "log-normal": lambda random, n, d: random.lognormal(size=(n, d)),
    "correlated": lambda random, n, d: random.normal(size=(n, 1)) + 0.05 * random.normal(size=(n, d)),
}


def named(points):
    return {f"x{i}": column for i, column in enumerate(points.T)}


def false_alarms(design, samples, inputs, repeats=10, queries=1000):
    random = np.random.default_rng([samples, inputs])
    draws = (design(random, samples + queries, inputs) for _ in range(repeats))
    return np.mean([TrainingSamples(named(x[queries:])).gaps(named(x[:queries])).in_gap for x in draws])


def timing(work, inputs):
    random, folder = np.random.default_rng(0), work / f"queries-{inputs}"
    folder.mkdir(exist_ok=True)
    np.savez(folder / "train.npz", **named(random.random((10**6, inputs))))
    np.savez(folder / "queries.npz", **named(random.random((10**5, inputs))))
    (folder / "model.py").write_text("def predict(x):\n    return {'y': x['x0']}\n")
    (folder / "pinneapple.toml").write_text(
        f'[[model]]\npath = "model.py:predict"\ninputs = {[f"x{i}" for i in range(inputs)]}\n'
        'train-samples = "train.npz"\nqueries = "queries.npz"\n'
    )
    seconds, mebibytes = cost(check("--select", "PC601,PC602"), folder)
    run = f"10^5 queries against 10^6 samples, {inputs} inputs"
    return Row(run, f"{seconds:.1f} s, {mebibytes:.0f} MiB", "30 s", seconds < 30)


def rows(work: Path) -> Iterator[Row]:
    for name, design in DESIGNS.items():
        for samples in (200, 2000):
            rates = [false_alarms(design, samples, inputs) for inputs in INPUTS]
            run = f"PC602 false alarms, {samples} {name} samples, {INPUTS} inputs"
            yield Row(run, ", ".join(f"{rate:.2%}" for rate in rates), "under 1 % of rows", max(rates) < 0.01)
    for inputs in (2, 8, 20):
        yield timing(work, inputs)
