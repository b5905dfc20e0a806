"""False alarms of the drift tests, and coverage of the bootstraps, on simulated series."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.measure import Row
from pinneapple_check.uncertainty import DriftThresholds, assess_drift, block_bootstrap, group_bootstrap

RHOS = (0, 0.5, 0.9)
REPEATS = 1000


def series(n, rho):
    """`REPEATS` AR(1) series with mean 0 and variance 1."""
    white = np.random.default_rng(n).normal(size=(REPEATS, n + 100))
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], white)[:, 100:]


def drifts(errors, random):
    x, train = random.random(len(errors)), random.random(500)
    data = {"std": 1.0, "inputs": {"x": x}, "train_samples": {"x": train}}
    return assess_drift(100 * x, 100 * x + errors, **data, thresholds=DriftThresholds(floor=0)).action != "ok"


def covers(estimate):
    return estimate.low <= 0 <= estimate.high


def rows(work: Path) -> Iterator[Row]:
    random, runs = np.random.default_rng(0), np.arange(500) // 50
    trials = [
        *((f"drift false alarms, {n} rows", n, lambda e: drifts(e, random)) for n in (30, 100, 1000)),
        ("95 % block bootstrap, 500 rows", 500, lambda e: covers(block_bootstrap(e, resamples=400))),
        ("the same with block = 1", 500, lambda e: covers(block_bootstrap(e, block=1, resamples=400))),
        (
            "95 % group bootstrap, 10 x 50 rows",
            500,
            lambda e: covers(group_bootstrap(e, runs, resamples=400)),
        ),
    ]
    for name, n, trial in trials:
        shares = [np.mean([trial(errors) for errors in series(n, rho)]) for rho in RHOS]
        yield Row(f"{name}, AR(1) correlation {RHOS}", ", ".join(f"{share:.1%}" for share in shares))
