"""One whole run."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pinneapple_check.config import Declaration
from pinneapple_check.config.document import CheckSpec
from pinneapple_check.engine.baseline import Baseline
from pinneapple_check.engine.cache import Cache
from pinneapple_check.engine.checking import Outcome, conclude
from pinneapple_check.engine.jobs import Done, Job, Progress, run_here, run_in_workers
from pinneapple_check.engine.options import Options, Selection
from pinneapple_check.engine.picking import Picked
from pinneapple_check.engine.plan import make_plan
from pinneapple_check.engine.premises import HASHED_BYTES
from pinneapple_check.engine.watch import unwatched
from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative, walk
from pinneapple_check.records import Check, Report, TargetSummary, summarise
from pinneapple_check.records.report import strictest
from pinneapple_check.records.secrecy import masked
from pinneapple_check.rules import RULES
from pinneapple_check.schema import validate


def run_picked(picked: Picked, options: Options, cache: Cache | None = None) -> Report:
    selection = _validated(options.selection)
    baselines = _open_baselines(picked, options)

    def planned(declaration: Declaration[Any], selection: Selection) -> Job:
        root, spec = declaration.project.root, declaration.spec
        is_known = options.write_baseline or (root in baselines and baselines[root].knows(root, spec.label))
        plan = make_plan(declaration, selection, options.seed)
        return Job(declaration, plan._replace(thorough=is_known and spec.kind == "model"))

    everything = [planned(each, selection) for each in picked.declarations]
    names = _unique_names(picked.declarations)
    index, count = options.shard or (1, 1)
    jobs = everything[index - 1 :: count]

    # A target that is evidence for a method runs once, if it is wanted with the same rules anyway.
    needed = {(job.declaration, job.plan): job for job in jobs}
    evidence = {
        job: [
            needed.setdefault((each.declaration, each.plan), each) for each in _evidence(job, picked, planned)
        ]
        for job in jobs
    }
    done = _execute(list(needed.values()), options, cache or (Cache() if options.cache else None))

    checks: list[Check] = []
    targets, errors = [], []
    for job in jobs:
        support = {
            each.declaration.spec.label: conclude(each.declaration, each.plan, done[each].outcome, {}).checks
            for each in evidence[job]
        }
        outcome = conclude(job.declaration, job.plan, done[job].outcome, support)
        name = names[job.declaration]
        own = _against_baseline(job, outcome, baselines.get(job.declaration.project.root), options)
        checks += [for_reader(check, name) for check in own]
        targets.append(summary_of(job.declaration, own)._replace(name=name))
        errors += outcome.errors

    notices = []
    for baseline in dict.fromkeys(baselines.values()):
        if not options.write_baseline:
            notices += baseline.notices()
        elif not errors:
            notices.append(f"wrote {relative(baseline.path)}, with {baseline.save()} known finding(s)")
    empty = False
    if all(each.spec.kind == "unread" for each in picked.declarations):
        empty = not (options.allow_empty or picked.may_be_empty)
        notices.append(
            "nothing to check: no target reads these paths, and no result that can be read lies in them"
            + "; `pinneapple init` writes a configuration, and --allow-empty accepts this" * empty
        )
    gates = [each.project.check.fail_on for each in picked.declarations]
    return Report(
        checks,
        targets,
        notices,
        errors,
        _provenance(everything, done) if options.provenance else {},
        options.shard,
        strictest(gates),
        empty,
    )


def _validated(typed: Selection) -> Selection:
    given = {"select": typed.select or (), "extend-select": typed.extend_select, "ignore": typed.ignore}
    words = {key: " ".join(listed).replace(",", " ").split() for key, listed in given.items()}
    known = validate(CheckSpec, words, rules=RULES)
    select = None if typed.select is None else known.select
    return Selection(select, known.extend_select, known.ignore, typed.no_code)


def summary_of(declaration: Declaration[Any], checks: Sequence[Check]) -> TargetSummary:
    spec, limits = declaration.spec, declaration.project.check
    summary = summarise(spec.label, spec.kind, spec.shown_path, checks, limits.min_coverage, limits.min_score)
    at = declaration.locate("path")
    return summary._replace(location=at and at._replace(path=relative(at.path)))


def for_reader(check: Check, target: str) -> Check:
    """With its path as seen from the working directory."""
    location = check.location and check.location._replace(path=relative(check.location.path))
    return replace(check, target=target, location=location)


def _unique_names(declarations: Sequence[Declaration[Any]]) -> dict[Declaration[Any], str]:
    """Targets of different configurations may share a name; the folder then tells them apart."""
    uses = Counter(each.spec.label for each in declarations)
    return {
        each: each.spec.label + (f" ({relative(each.project.root)})" if uses[each.spec.label] > 1 else "")
        for each in declarations
    }


def _evidence(
    job: Job, picked: Picked, planned: Callable[[Declaration[Any], Selection], Job]
) -> Iterator[Job]:
    """The targets that the job's method rests on, with every rule that their file does not ignore."""
    project = job.declaration.project
    method = project.methods.get(job.declaration.spec.method)
    if method and method.status == "validated" and "PC901" in job.plan.rules:
        everything = Selection(["ALL"], project.check.extend_select, project.check.ignore)
        for each in picked.config_of(job.declaration).declarations:
            if each.spec.label in method.evidence:
                yield planned(each, everything)


def _execute(jobs: Sequence[Job], options: Options, cache: Cache | None) -> dict[Job, Done]:
    for job in jobs if cache else ():
        _ = job.files  # finding them is watched; what each job reads is among its own premises
    with unwatched():
        return _cached_or_run(jobs, options, cache)


def _cached_or_run(jobs: Sequence[Job], options: Options, cache: Cache | None) -> dict[Job, Done]:
    done = {job: found for job in jobs if cache and (found := cache.get(job))}
    todo = [job for job in jobs if job not in done]
    shares: dict[int, float] = {}

    def progress(index: int, share: float) -> None:
        shares[index] = share
        if options.progress:
            options.progress(len(done) + sum(shares.values()), len(jobs))

    for index, result in _results(todo, progress, options) if todo else ():
        done[todo[index]] = result = result._replace(outcome=_without_secrets(result.outcome))
        progress(index, 0)
        del shares[index]
        if cache:
            cache.put(todo[index], result)
    if cache and todo:
        cache.prune()
    return done


def _without_secrets(outcome: Outcome) -> Outcome:
    texts = [{"message": c.message, "notes": c.notes, "evidence": c.evidence} for c in outcome.checks]
    checks = [replace(check, **own) for check, own in zip(outcome.checks, masked(texts), strict=True)]
    return outcome._replace(checks=checks, errors=masked(outcome.errors))


def _results(jobs: Sequence[Job], progress: Progress, options: Options) -> Iterator[tuple[int, Done]]:
    if options.scheduler:
        from pinneapple_check.engine.cluster import run_on_cluster

        return run_on_cluster(jobs, progress, options.scheduler)
    return run_in_workers(jobs, progress, options.jobs) if options.isolate else run_here(jobs, progress)


def _open_baselines(picked: Picked, options: Options) -> dict[Path, Baseline]:
    """By the root of each configuration that has a target in this run."""
    if options.write_baseline and (options.shard or not options.baseline):
        raise UsageError("--write-baseline goes with neither --shard nor --no-baseline")
    if isinstance(options.baseline, Path) and not (options.write_baseline or options.baseline.exists()):
        raise UsageError(f"there is no baseline {options.baseline}: --write-baseline makes it")
    opened: dict[Path, Baseline] = {}
    by_root = {}
    for config in dict.fromkeys(map(picked.config_of, picked.declarations)) if options.baseline else ():
        root, own = config.project.root, config.project.check.baseline
        path = options.baseline.absolute() if isinstance(options.baseline, Path) else root / own
        by_root[root] = baseline = opened[path] = opened.get(path) or Baseline(path)
        if config.declarations:
            baseline.drop_missing(root, {each.spec.label for each in config.declarations})
        else:  # a discovered target is named by its path
            baseline.drop_missing(
                root, {name for _, name in baseline.entries if os.path.lexists(root / name)}
            )
    return by_root


def _against_baseline(job: Job, outcome: Outcome, baseline: Baseline | None, options: Options) -> list[Check]:
    # A target that fails a check of its files is not loaded. To accept that would accept all that it holds.
    is_unloaded = job.declaration.spec.kind not in ("artefact", "integrity") and any(
        check.is_finding and RULES[check.rule].stage == "before-load" for check in outcome.checks
    )
    if baseline is None or is_unloaded:
        return outcome.checks
    rules = () if job.declaration.named else job.plan.rules  # a part says nothing of the others' entries
    scope = job.declaration.project.root, job.declaration.spec.label, rules, outcome.checks
    if options.write_baseline:
        baseline.record(*scope)
    return baseline.apply(*scope)


def _provenance(everything: Sequence[Job], done: Mapping[Job, Done]) -> dict[str, Any]:
    """Hashes of what was read. By `run` and `other_shards`, `merge` knows the shards of one run."""
    from pinneapple_check.verification.provenance import provenance

    paths: set[Path] = set()
    for job, (_, reads) in done.items():
        paths.update(filter(None, [job.declaration.project.file]))
        for path in job.files:
            if path.is_dir() and reads:  # of a case with many times, only those that were judged
                paths.update(file for file in map(Path, reads.files) if file.is_relative_to(path))
            elif not (reads and str(path) in reads.written):
                paths.add(path)
    whole = [
        (job.declaration.spec.label, job.declaration.keys, job.plan.rules, job.plan.seed)
        for job in everything
    ]
    seed = everything[0].plan.seed if everything else 0
    existing = sorted(path for path in paths if path.exists())
    record = {
        **provenance(existing, seed=seed, root=Path.cwd()),
        "run": hashlib.sha256(repr(whole).encode()).hexdigest(),
    }
    if others := {file for job in everything if job not in done for file in _small_files(job)} - paths:
        record["other_shards"] = provenance(others)["inputs"]
    return record


def _small_files(job: Job) -> Iterator[Path]:
    """As many of a target's files as cost little to hash."""
    budget = HASHED_BYTES
    files = (file for path in job.files for file in walk(path) if os.access(file, os.R_OK))
    for size, file in sorted((file.stat().st_size, file) for file in files):
        if (budget := budget - size) >= 0:
            yield file
