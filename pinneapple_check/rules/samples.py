"""PC451 to PC453: the samples of a data set, and the frames of a series."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import Reason
from pinneapple_check.records import Check, Status, not_run, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import RULES, rule, variant
from pinneapple_check.rules.sampling import Tally, checks_on, examine, spot_checks

if TYPE_CHECKING:
    from pinneapple_check.targets.dataset import DatasetTarget
    from pinneapple_check.targets.result import ResultTarget

_LISTED = 10
_KEPT = 1000
"""Of the samples that break a rule, the worst are kept for the report's evidence."""


@rule("PC451", "bad-sample", on=["dataset"], critical=True, judges=["path"], claim=claims.SOUND_SAMPLES)
def bad_sample(target: DatasetTarget) -> Iterator[Check]:
    """Samples of a data set break a rule for fields.

    Detects: Samples that are not finite, leave their `bounds`, break a constraint or a boundary value, or do
    not solve the declared equation. Each rule gives one check, which counts the samples that break it and
    names the worst by index, from 0. The measure and the tolerance are that rule's.

    Assumes: Samples lie along the first axis, or in numbered groups. `axes` and `domain` describe one sample.
    The samples of `test` are judged too.

    Cannot see: What that rule cannot see, and a data set whose samples are each right but cover the wrong
    range.

    Method: Each sample is judged as a result of its own. Where a rule has a quick upper bound for a batch,
    only the samples that it does not clear are judged in full, the most suspect first. After five of a batch
    have failed, its other suspects are only counted. PC305 solves the first three samples, or all of them if
    its tolerance is set or `select` names it.

    Fix: Generate the named samples again, or drop them. If nearly all fail, compare the declaration with
    the generator.
    """
    tallies = target.derived(_tallies)
    if target.spec.physics or target.spec.equation:
        tallies = tallies | spot_checks(target, tallies)
    for id, tally in sorted(tallies.items()):
        if id != "PC452":
            yield from _summary(target, id, tally)


def _tallies(target: DatasetTarget) -> dict[str, Tally]:
    """By rule. One pass serves PC451 and the repeated frames of PC452."""
    found: dict[str, Tally] = {}
    for outcome in target.in_pieces(partial(examine, target)):
        for id, tally in outcome.items():
            found.setdefault(id, Tally()).merge(tally)
    return dict(sorted(found.items()))


def _summary(target: DatasetTarget, id: str, tally: Tally) -> Iterator[Check]:
    total, title = sum(part.count for part in target.parts.values()), f"{id} ({RULES[id].name})"
    judged = f"{tally.only} solved" if tally.only else f"{total:,}"
    if tally.faults:
        yield from tally.faults.values()
    elif tally.worst:
        _, (label, index), worst = tally.worst
        name, location = target.parts[label].locate(index)
        broken = [sample for _, sample in sorted(tally.broken, key=lambda each: -each[0])]
        notes = [f"worst first: {_listed(broken)}"] if broken[1:] else []
        notes += (
            [f"{tally.suspects:,} more are suspect, and were not judged in full"] if tally.suspects else []
        )
        count = f"{'at least ' * bool(tally.suspects)}{len(broken):,} of {judged} samples"
        evidence: dict[str, Any] = {"count": len(broken), "suspects": tally.suspects}
        for part in target.parts:
            evidence[f"{part}s".replace(" ", "_")] = [index for own, index in broken[:_KEPT] if own == part]
        yield replace(
            worst,
            status=Status.WARN if RULES[id].severity == "warning" else worst.status,
            subject=id,
            message=f"{count} break{'s' * (not broken[1:])} {title}; in {label} {name}, {worst.message}",
            location=location or worst.location,
            notes=[*notes, *worst.notes],
            evidence={**worst.evidence, **evidence},
            extent={**worst.extent, "samples": len(broken) + tally.suspects},
        )
    elif tally.reason:
        label, index = tally.unsettled[0]
        count = f"{title} cannot judge {len(tally.unsettled):,} of {total:,} samples"
        yield not_run(
            f"{count}; in {label} {index}, {tally.reason.message}",
            tally.reason.reason or Reason.MISSING_DATA,
            subject=id,
            location=tally.reason.location,
        )
    else:
        yield verdict(True, f"all {judged} samples pass {title}", subject=id)


def _listed(samples: Sequence[tuple[str, int]]) -> str:
    names = [f"{label.removesuffix('sample')}{index}" for label, index in samples[:_LISTED]]
    return ", ".join(names) + ", ..." * (len(samples) > _LISTED)


@rule(
    "PC452", "repeated-sample", on=["result"], severity="warning", per_sample=True, claim=claims.SOUND_SAMPLES
)
def repeated_frame(target: ResultTarget) -> Iterator[Check]:
    """A data set repeats samples, or a series repeats a frame.

    Detects: Samples that equal an earlier one in every array, also after rounding or a change of precision,
    as when a generator reuses its seed. In a result, a frame that equals the one before while the frames on
    both sides change, as after a restart. The measure is the share of repeats.

    Assumes: Samples are meant to be distinct. A series may rest at its start and settle at its end.

    Cannot see: Samples that are close but not equal, or mirrored or shifted copies. A repeat of the first or
    the last frame.

    Method: Each field is reduced to a few random projections (Johnson and Lindenstrauss, 1984), whose
    nearest neighbours are compared to the last place of the coarser values. No more matches than chance would
    make among so many samples count as none. Frames are compared with their neighbours.

    Fix: Seed each job of the generator differently, or drop the repeats. In a series, remove the frames that
    a restart wrote twice.
    """
    result = target.result
    if len(result.selected) < 4 or not result.frames[result.selected[-1]].geometry.axes:
        return
    from pinneapple_check.fields.repeats import repeated_frames

    count = len(result.selected)
    if not (repeats := repeated_frames(result.frames, result.selected)):
        yield verdict(
            True,
            f"none of the {count:,} frames repeats while the series changes",
            subject="frames",
            value=0.0,
        )
        return
    first, time = repeats[0], result.times[repeats[0]]
    when = "" if time is None else f" (t = {time:g})"
    more = f"; {len(repeats):,} of {count:,} frames are such repeats" if repeats[1:] else ""
    yield verdict(
        False,
        f"frame {first}{when} equals frame {first - 1}, while the series changes before and after{more}",
        subject="frames",
        value=len(repeats) / count,
        evidence={"frames": repeats[:100]},
    )


@variant("PC452", on=["dataset"])
def repeated_sample(target: DatasetTarget) -> Iterator[Check]:
    from pinneapple_check.fields.duplicates import duplicates
    from pinneapple_check.readers.tables import without_labels

    if len(target.first.result.times) > 3 and "PC452" in target.derived(_tallies):
        yield from (
            replace(check, subject="frames")
            for check in _summary(target, "PC452", target.derived(_tallies)["PC452"])
        )
    for label, part in target.parts.items():
        if part.count < 2 or not target.sketches[label]:
            continue
        repeats, originals = duplicates(
            [target.sketches[label][n] for n in without_labels(target.sketches[label])]
        )
        passed = f"all {part.count:,} {label}s are distinct"
        failed = f"{len(repeats):,} of {part.count:,} {label}s repeat an earlier one"
        yield _duplicates_check(target, label, repeats, originals, label, failed if len(repeats) else passed)


@rule("PC453", "test-set-leak", on=["dataset"], judges=["test"], claim=claims.SOUND_SAMPLES)
def leaked_sample(target: DatasetTarget) -> Iterator[Check]:
    """Test samples are also in the training set.

    Detects: Samples of `test` whose `inputs` equal those of a sample of `path`, also after rounding or a
    change of precision. The measure is their share of the test set.

    Assumes: `inputs` names everything that sets a sample apart. Without it, all arrays are compared.

    Cannot see: Samples that are close but not equal, such as neighbouring frames of one run, and mirrored or
    shifted copies. Rounding that is coarser than a tenth of the spacing between samples.

    Method: As for PC452, between the two parts.

    Fix: Split the data before any augmentation or resampling, by case or by seed, and train again. The test
    error so far is too low.
    """
    from pinneapple_check.fields.duplicates import Sketch, duplicates

    if target.test is None:
        return
    names, parts = target.inputs, list(target.sketches.values())
    if missing := [name for name in names if not all(name in part for part in parts)]:
        yield not_run(f"not every sample has {missing[0]}: store the same arrays for all", subject="test")
        return
    leaks, originals = duplicates(
        [Sketch.joined([part[name] for part in parts]) for name in names], target.train.count
    )
    count = f"{len(leaks):,}" if len(leaks) else "none"
    message = f"{count} of {target.test.count:,} test samples are in the training set, by {', '.join(names)}"
    check = _duplicates_check(target, "test sample", leaks - target.train.count, originals, "sample", message)
    yield replace(check, subject="test", location=check.location or target.locate("test"))


def _duplicates_check(
    target: DatasetTarget, label: str, found: Any, originals: Any, source: str, message: str
) -> Check:
    part = target.parts[label]
    if not len(found):
        return verdict(True, message, subject=f"{label}s", value=0.0, tolerance=0.0)
    (name, location), (original, _) = (
        part.locate(int(found[0])),
        target.parts[source].locate(int(originals[0])),
    )
    pairs = ", ".join(f"{copy} = {first}" for copy, first in zip(found[:_LISTED], originals, strict=False))
    return verdict(
        False,
        f"{message}; {label} {name} equals {source} {original}",
        subject=f"{label}s",
        value=len(found) / part.count,
        tolerance=0.0,
        location=location,
        notes=[f"by index: {pairs}" + ", ..." * (len(found) > _LISTED)] if len(found) > 1 else (),
        evidence={"count": len(found), "samples": found[:_KEPT], "originals": originals[:_KEPT]},
    )


def _on_first_sample(id: str, target: DatasetTarget) -> Iterator[Check]:
    return checks_on(target.first, id)


for _id in ("PC501", "PC502", "PC504"):  # units belong to the file, and not to a sample
    variant(_id, on=["dataset"])(partial(_on_first_sample, _id))
