"""PC601 and PC602: is the model asked where it was trained?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from pinneapple_check.records import Check, Curve, Figure, Mark, not_run, number, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule

if TYPE_CHECKING:
    from pinneapple_check.arrays import Floats
    from pinneapple_check.readers.tables import Table
    from pinneapple_check.targets import Target
    from pinneapple_check.targets.training import Training
    from pinneapple_check.uncertainty.training_box import TrainingBox
    from pinneapple_check.uncertainty.training_gaps import QueryGaps, TrainingSamples

_FURTHER_ROWS = 10
_SAMPLES_DRAWN = 1500


@rule(
    "PC601",
    "outside-training-range",
    on=["model", "result"],
    judges=["queries", "train-range"],
    runs_model=False,
    claim=claims.RuleClaim(claims.APPLICABILITY, "The queries lie in the training range", True),
)
def outside_training_range(target: Target[Any]) -> Iterator[Check]:
    """A query lies outside the box that the model was trained on.

    Detects: A row of `queries` with an input outside `train-range`, or one that is not a number. The
    measure is the distance outside over the width of the range, on a log scale where the domain says so.
    Without `train-range`, the box is the range of `train-samples` with a margin for their thinning tails,
    or else the `domain`. Also a `domain` that reaches beyond `train-samples` by more than their width, misses
    them altogether, or has a category that they lack; and a `rollout` that goes as far beyond them.
    With no training range, equation or `bounds`, a rollout is held to the range of its starts. It fails
    beyond one width if its steps double in the last third, and beyond ten if they have doubled since the
    first and it is still moving away. Any other beyond ten widths is a warning.

    Assumes: Queries use the model's units, unless their header and `units` both name one.

    Cannot see: Holes and empty corners inside the box, which PC602 finds, or how wrong the answer is.

    Method: Each input is compared with its range, allowing for rounding to single precision.

    Fix: Check the query's units. Otherwise run the real solver for it, or train on a wider range.
    """
    if getattr(target.spec, "train_samples", None) is not None:
        yield from _untrained_domain(target)
    if target.spec.queries is not None:
        training, table = _queries(target)
        queries = training.columns(table, training.box.ranges, "queries")
        yield box_check(training.box, queries, table, training.categories)
    elif target.spec.kind == "result" and target.spec.train_range:
        reason = "nothing says which inputs this result was predicted for: add queries"
        yield not_run(reason, subject="queries", location=target.locate("train-range"))


@rule(
    "PC602",
    "gap-in-training-data",
    on=["model"],
    severity="warning",
    tolerances=["gap"],
    judges=["train-samples"],
    runs_model=False,
    claim=claims.RuleClaim(claims.APPLICABILITY, "The queries lie near training data", True),
)
def gap_in_training_data(target: Target[Any]) -> Iterator[Check]:
    """A query lies far from every training sample.

    Detects: A row of `queries` whose distance to the nearest of `train-samples` is over the tolerance, in
    median spacings between neighbouring samples. Inputs are standardised, on a log scale where the domain
    says so. Correlated inputs are also whitened, so that a query off their common line counts as far.
    Where the samples themselves lie farther apart than the tolerance, their own spacing is the limit.

    Assumes: All inputs matter alike, and there are ten distinct samples or more.

    Cannot see: A hole no wider than the spacing, which in many inputs is most holes, or how wrong the
    answer is.

    Method: Nearest neighbours in a k-d tree. Each sample's distance to its own neighbour shows how far a
    query that is drawn like the samples may lie.

    Fix: Add training samples near the query, or run the real solver for it.
    """
    if target.spec.queries is not None and target.spec.train_samples is not None:
        training, table = _queries(target)
        queries = training.columns(table, training.sample_columns, "queries")
        gap = target.tolerance("gap")
        yield gap_check(training.samples, queries, training.samples.gaps(queries, gap), gap, table)


def _untrained_domain(target: Target[Any]) -> Iterator[Check]:
    from pinneapple_check.targets.training import Training
    from pinneapple_check.uncertainty.training_box import TrainingBox

    training = Training(target)
    for name, (low, high) in training.domain_ranges.items():
        if (column := training.sample_columns.get(name)) is None:
            continue
        details: dict[str, Any] = {
            "subject": name,
            "location": target.locate("domain", name),
            "tolerance": 0.0,
        }
        if declared := training.domain[name].categories:
            if unseen := [each for code, each in enumerate(declared) if code not in column]:
                message = f"no training sample has {name} = {' or '.join(unseen)}: train on it, or remove it"
                yield verdict(False, message, value=float(len(unseen)), **details)
            continue
        ends = {name: np.array([low, high])}
        excess = TrainingBox({name: (column.min(), column.max())}, training.log).excess(ends)
        misses = (high < column.min() or low > column.max()) and (
            low < high or TrainingBox.around({name: column}, training.log).excess(ends).any()
        )
        if misses or excess.max() > 1:
            yield verdict(
                False,
                f"the domain has {name} in [{low:.6g}, {high:.6g}], and the training samples in "
                f"[{column.min():.6g}, {column.max():.6g}]: check its unit, or narrow the domain",
                value=float(excess.max()),
                **details,
            )


def _queries(target: Target[Any]) -> tuple[Training, Table]:
    from pinneapple_check.targets.training import Training

    training = Training(target)
    return training, training.table("queries")


def box_check(
    box: TrainingBox,
    queries: Mapping[str, Floats],
    table: Table | None = None,
    categories: Mapping[str, Any] = {},
) -> Check:
    by_input = box.excess_by_input(queries)
    excess = np.max(list(by_input.values()), axis=0)
    row = int(np.argmax(excess))
    details: dict[str, Any] = {"subject": "queries", "value": float(excess[row]), "tolerance": 0.0}
    if not excess[row]:
        return verdict(True, f"every query is in the training range ({len(excess):,} in all)", **details)
    name = max(by_input, key=lambda name: by_input[name][row])
    (low, high), entries = box.ranges[name], np.ravel(queries[name][row])
    value = float(entries[np.argmax(np.abs(entries - (low + high) / 2))])
    ends = f"[{low:.6g}, {high:.6g}]"
    distance = (
        f" by {number(excess[row])} {'times' if excess[row] > 1 else 'of'} its width"
        if np.isfinite(excess[row])
        else ""
    )
    distance += " (log scale)" * (bool(distance) and name in box.log)
    message = (
        f"{_query(row, len(excess))} has {name} = {value:.7g}, outside the training range {ends}{distance}"
    )
    if name in categories:
        message = f"{_query(row, len(excess))} has a {name} that the model was not trained on"
    return _finding(message, excess > 0, row, name, queries, table, details)


def gap_check(
    samples: TrainingSamples,
    queries: Mapping[str, Floats],
    gaps: QueryGaps,
    gap: float,
    table: Table | None = None,
) -> Check:
    row = gaps.worst
    distance, limit, nearest = float(gaps.distance[row]), float(gaps.limit[row]), int(gaps.nearest[row])
    details: dict[str, Any] = {"subject": "queries", "value": distance, "tolerance": limit}
    allowed = f"the limit of {number(limit)}" + " that the samples' own scatter sets" * (limit > gap)
    if not gaps.in_gap[row]:
        message = (
            f"the farthest query is {number(distance)} spacings from a training sample, within {allowed}"
        )
        return verdict(True, message, **details)
    query = {name: np.asarray(queries[name])[[row]] for name in samples.columns}
    name = samples.farthest_input(query, nearest)
    far = f"{number(distance)} median spacings from every training sample"
    message = f"{_query(row, len(gaps.distance))} is {far}, over {allowed}"
    if samples.columns[name].ndim == 1:
        here, there = query[name][0], samples.columns[name][nearest]
        message += f"; it has {name} = {here:.6g}, and the nearest (sample {nearest + 1}) has {there:.6g}"
    details["figure"] = _gap_figure(samples, query, name) if table else None
    return _finding(message, gaps.in_gap, row, name, queries, table, details)


def _query(row: int, rows: int) -> str:
    return f"query {row + 1}" if rows > 1 else "the query"


def _finding(
    message: str,
    flagged: Any,
    row: int,
    name: str,
    queries: Mapping[str, Floats],
    table: Table | None,
    details: Mapping[str, Any],
) -> Check:
    """Rows count from 1."""
    rows = np.flatnonzero(flagged) + 1
    listed = ", ".join(map(str, rows[:_FURTHER_ROWS])) + ", ..." * (len(rows) > _FURTHER_ROWS)
    return verdict(
        False,
        message,
        location=table and table.location(row),
        notes=[f"{len(rows):,} of {len(flagged):,} queries in all: {listed}"] if len(rows) > 1 else (),
        counterexample={"input": {each: column[row] for each, column in queries.items()}},
        evidence={"row": row + 1, "input": name, "count": len(rows), "share": len(rows) / len(flagged)},
        extent={"queries": len(rows)},
        **details,
    )


def _gap_figure(samples: TrainingSamples, query: Mapping[str, Floats], name: str) -> Figure | None:
    """Only for two inputs: a projection of more would fill the hole."""
    if len(samples.columns) != 2 or any(column.ndim > 1 for column in samples.columns.values()):
        return None
    x, y = samples.columns
    step = len(samples.columns[name]) // _SAMPLES_DRAWN + 1
    across, up = ([float(f"{value:.5g}") for value in samples.columns[each][::step]] for each in (x, y))
    curves, marks = [Curve("training samples", across, up, "dots")], [Mark("query", query[x][0], query[y][0])]
    return Figure("Gap in the training data", x, y, curves, None, marks, x in samples.log, y in samples.log)
