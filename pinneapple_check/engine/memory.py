"""Answering a command that was given before, without loading what it took to answer it.

The run itself is not written twice. It is watched, and its answer stands while all that it saw stays the
same. Watching cannot be undone, so only the command line does it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pinneapple_check.engine.cache import Cache
from pinneapple_check.engine.options import Options
from pinneapple_check.engine.premises import Premises
from pinneapple_check.engine.watch import unwatched, watching
from pinneapple_check.records import Report


def run_or_recall(
    config: Path | None, paths: Sequence[Path], names: Sequence[str], options: Options
) -> Report:
    cache = Cache() if options.cache else None
    # A baseline must really be written, and a shard also goes by the sizes of other shards' files.
    memory = Memory(cache) if cache and not (options.write_baseline or options.shard) else None
    asked = [Path.cwd(), options._replace(progress=None, jobs=None)]

    def run(picked: Any) -> Report:
        from pinneapple_check.engine.run import run_picked

        return run_picked(picked, options, cache)

    def pick_and_run() -> Report:
        from pinneapple_check.engine.picking import Picked

        picked = Picked(config, paths, names, memory.recall if memory else None)
        if picked.declarations or not memory:
            return run(picked)
        # The answer is the same for whichever files a commit has.
        return memory.recall_report(["nothing", *asked, picked.may_be_empty], partial(run, picked))

    if not memory:
        return pick_and_run()
    key = ["run", *asked, config, paths, names]
    return memory.recall_report(key, pick_and_run, keep=lambda report: bool(report.targets))


class Memory:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def recall(
        self,
        key: Any,
        compute: Callable[[], Any],
        encode: Callable[[Any], Any] = lambda value: value,
        decode: Callable[[Any], Any] = lambda value: value,
    ) -> Any:
        """What `compute` gave for this key, if its premises hold. What `encode` makes None of is not kept."""
        cache = self.cache
        with unwatched():
            if found := cache.load(key):
                return decode(found[0])
        first = len(cache.premises)
        with watching(whole_process=True) as reads:
            value = compute()
        with unwatched(), contextlib.suppress(OSError):
            encoded = encode(value)
            cache.premises.append(None)
            if encoded is not None and reads.complete:
                # Python takes the time of each folder in which it looks for modules; only their names matter.
                reads.stamps = {path: at for path, at in reads.stamps.items() if path not in reads.searched}
                reads.stamps |= cache.plugin_sources
                own = Premises.of(reads, by_name=True)
                cache.premises[-1] = None if own.changed_since(cache.started) else own
                cache.store(key, encoded, cache.premises[first:])
        return value

    def recall_report(
        self, key: Any, compute: Callable[[], Report], keep: Callable[[Report], bool] = lambda report: True
    ) -> Report:
        def encode(report: Report) -> Any:
            if report.errors or not keep(report):
                return None
            return {**report.to_json(), "checks": [check.to_json(strict=False) for check in report.checks]}

        report: Report = self.recall(key, compute, encode, Report.from_json)
        return report
