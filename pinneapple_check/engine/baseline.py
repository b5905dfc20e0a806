"""Known findings that do not fail the run while they get no worse."""

from __future__ import annotations

import json
import math
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import UsageError
from pinneapple_check.files import decode, relative, write_atomically
from pinneapple_check.records import Check, Status, number, plain
from pinneapple_check.records.secrecy import masked
from pinneapple_check.rules import RULES

FORMAT_VERSION = 1
MARGIN = 0.2
"""A value may grow by this share before it counts as worse: a new solve or search moves it a little."""
NEVER_KNOWN = frozenset({"PC001", "PC003"})
"""These stand for all that was left unchecked, which may be anything."""
LOCK_SECONDS = 30


class BaselineEntry(NamedTuple):
    """A finding without its line, so that it survives edits above it."""

    folder: str
    """Of the target's configuration, from the baseline's own."""
    target: str
    rule: str
    subject: str
    status: str
    value: float | None
    message: str
    extent: Mapping[str, float | None] | None = None
    """A size that is not finite is None. An entry without any is compared by its value alone."""
    vicinity: Mapping[str, Sequence[tuple[float, float]]] | None = None
    """Of a search's violations: for each input, the stretches in and around which they lie."""

    def exceeded_by(self, check: Check) -> str:
        """What the entry has, where the check is worse. It is empty if the entry covers the check."""
        was = self.message if self.value is None else f"{number(self.value)} ({self.status})"
        if check.status is Status.FAIL and self.status != Status.FAIL:
            return was
        if self.value is None or check.value is None or not math.isfinite(check.value):
            # With no measure, another message is another fault.
            if self.message != check.message:
                return was
        # The value of a search is that of one counterexample, and its extent that of all.
        elif not (_within(check.value, self.value) or (self.vicinity and self.extent and check.extent)):
            return was
        for name, size in check.extent.items():
            known = None if self.extent is None else self.extent.get(name, 0.0)
            if known is not None and not _within(size, known):
                return f"{name} = {number(known)}, and not {number(size)}"
        for name, stretches in (self.vicinity or {}).items():
            for low, high in check.evidence.get("places", {}).get(name, ()):
                if not any(start <= low and high <= end for start, end in stretches):
                    found = " to ".join(dict.fromkeys(map(number, (low, high))))
                    near = " and ".join(f"{number(start)} to {number(end)}" for start, end in stretches)
                    return f"violations only within {name} = {near}, and not at {found}"
        return ""


def _within(size: float, known: float) -> bool:
    return size <= known + MARGIN * abs(known)


class Baseline:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[tuple[str, str], list[BaselineEntry]] = defaultdict(list)
        self.stale: list[BaselineEntry] = []
        self._opened = self._read()
        for entry in self._opened:
            if entry.rule not in NEVER_KNOWN:
                self.entries[entry.folder, entry.target].append(entry)

    def knows(self, root: Path, target: str) -> bool:
        return bool(self.entries.get((self._folder(root), target)))

    def apply(self, root: Path, target: str, rules: Collection[str], checks: Sequence[Check]) -> list[Check]:
        """Mark the findings that are recorded, and note the entries that nothing matches any more."""
        unused = list(self.entries.get((self._folder(root), target), ()))
        marked = []
        for check in checks:
            same = [entry for entry in unused if (entry.rule, entry.subject) == (check.rule, check.subject)]
            if same and check.is_finding:
                entry = next((entry for entry in same if not entry.exceeded_by(check)), same[0])
                unused.remove(entry)
                if was := entry.exceeded_by(check):
                    check = replace(check, notes=(f"worse than the baseline, which has: {was}", *check.notes))
                else:
                    check = replace(check, baselined=True)
            marked.append(check)
        self.stale += [entry for entry in unused if _was_judged(entry, rules, checks)]
        return marked

    def record(self, root: Path, target: str, rules: Collection[str], checks: Sequence[Check]) -> None:
        """Replace the target's entries, but keep those that this run did not judge."""
        key = self._folder(root), target
        found = [
            BaselineEntry(
                *key,
                check.rule,
                check.subject,
                str(check.status),
                plain(check.value),
                check.message,
                plain(check.extent),
                check.evidence.get("vicinity"),
            )
            for check in checks
            if check.is_finding and check.rule not in NEVER_KNOWN
        ]
        again = {(entry.rule, entry.subject) for entry in found}
        kept = (entry for entry in self.entries[key] if (entry.rule, entry.subject) not in again)
        self.entries[key] = [*found, *(entry for entry in kept if not _was_judged(entry, rules, checks))]

    def drop_missing(self, root: Path, targets: Collection[str]) -> None:
        """Given every target of a configuration, the entries of any other are stale."""
        folder = self._folder(root)
        for key in [key for key in self.entries if key[0] == folder and key[1] not in targets]:
            self.stale += self.entries.pop(key)

    def notices(self) -> list[str]:
        return [
            f"{relative(self.path)}: stale entry {entry.rule} '{entry.subject}' of {entry.target} "
            "is no longer found; --write-baseline removes it"
            for entry in self.stale
        ]

    def save(self) -> int:
        """Make this run's changes to the file as it is now, and give the number of its entries."""
        from filelock import SoftFileLock, Timeout

        lock = Path(f"{self.path.resolve()}.lock")
        try:
            with SoftFileLock(lock, timeout=LOCK_SECONDS):
                entries = sorted(self._joined_with(self._read()), key=lambda e: (e[:5], e.message))
                findings = [entry._asdict() for entry in entries]
                content = {"version": FORMAT_VERSION, "findings": findings}
                write_atomically(self.path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
        except Timeout:
            raise UsageError(
                f"another run is writing {relative(self.path)}: "
                f"run again, or if none is, delete {relative(lock)}"
            ) from None
        except OSError as error:
            raise UsageError(f"cannot write {relative(self.path)}: {error.strerror}") from None
        return len(entries)

    def _joined_with(self, current: Sequence[BaselineEntry]) -> list[BaselineEntry]:
        """Another run may have written since the file was opened. Its entries stay, unless ours changed."""
        before, ours = _by_finding(self._opened), _by_finding(chain(*self.entries.values()))
        changed = {key: ours.get(key, []) for key in before | ours if before.get(key) != ours.get(key)}
        return list(chain(*(_by_finding(current) | changed).values()))

    def _folder(self, root: Path) -> str:
        return relative(root, self.path.parent)

    def _read(self) -> list[BaselineEntry]:
        if not os.path.lexists(self.path):
            return []
        from pydantic import TypeAdapter

        name = relative(self.path)
        try:
            content = json.loads(decode(self.path.read_bytes()))
            if (version := content["version"]) == FORMAT_VERSION:
                entries = TypeAdapter(list[BaselineEntry]).validate_python(content["findings"])
                messages = masked([entry.message for entry in entries])
                return [entry._replace(message=text) for entry, text in zip(entries, messages, strict=True)]
        except OSError as error:
            raise UsageError(f"cannot read the baseline {name}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            place = f"{name}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else name
            raise UsageError(
                f"{place}: this is no valid baseline; restore it, or delete it and use --write-baseline"
            ) from None
        raise UsageError(f"{name} is a baseline of version {version}: upgrade pinneapple-check to read it")


def _by_finding(entries: Iterable[BaselineEntry]) -> dict[tuple[str, ...], list[BaselineEntry]]:
    groups: dict[tuple[str, ...], list[BaselineEntry]] = defaultdict(list)
    for entry in entries:
        groups[entry[:4]].append(entry)
    return groups


def _was_judged(entry: BaselineEntry, rules: Collection[str], checks: Sequence[Check]) -> bool:
    """Whether this run could have found the entry again."""
    needed = {entry.rule}
    if entry.rule == "PC004":  # it comes from the rules that judge the key at the head of its subject
        needed |= {id for id, rule in RULES.items() if entry.subject.partition(":")[0] in rule.judges}
    return needed <= set(rules) and not any(
        check.rule in NEVER_KNOWN
        or (check.rule == entry.rule and check.subject in ("", entry.subject) and _is_unsettled(check))
        for check in checks
    )


def _is_unsettled(check: Check) -> bool:
    return check.status is Status.NOT_RUN or check.cut_short
