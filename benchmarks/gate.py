"""What `QueryGate` adds to each row of a batch of 10,000, without the residual."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Row
from pinneapple_check.trust import QueryGate

ROWS = 10_000


def member(factor):
    return lambda x: {"T": 300 + factor * sum(x.values())}


def microseconds(call):
    call()
    started = time.process_time()
    for _ in range(10):
        call()
    return (time.process_time() - started) / 10 / ROWS * 1e6


def row(inputs, samples):
    random, names = np.random.default_rng(0), [f"x{i}" for i in range(inputs)]
    members = [member(factor) for factor in (10, 10.1, 9.9)]
    gate = QueryGate(
        members[0],
        train_range=dict.fromkeys(names, (0, 1)),
        train_samples={name: random.random(samples) for name in names},
        ensemble=members[1:],
        units={"T": "K"},
    )
    queries = {name: 1.01 * random.random(ROWS) for name in names}
    added = microseconds(lambda: gate(queries).statuses) - microseconds(
        lambda: [each(queries) for each in members]
    )
    run = f"QueryGate with PC601-603, PC402 and PC403: {inputs} inputs, {samples:,} training samples"
    return Row(run, f"{added:.1f} microseconds a row", "20", added < 20)


def rows(work: Path) -> Iterator[Row]:
    for inputs, samples in ((2, 2000), (5, 10_000), (10, 100_000), (20, 100_000)):
        yield row(inputs, samples)
