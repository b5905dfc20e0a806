"""Known findings that do not fail the run while they get no worse."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pinneapple_check.errors import UsageError
from pinneapple_check.files import decode, relative, write_atomically
from pinneapple_check.records import Check, Status, number, plain

FORMAT_VERSION = 1
MARGIN = 0.2
"""A value may grow by this share before it counts as worse: a new solve or search moves it a little."""


class Entry(NamedTuple):
    """A finding without its line, so that it survives edits above it."""

    folder: str
    """Of the target's configuration, from the baseline's own."""
    target: str
    rule: str
    subject: str
    status: str
    value: float | None
    message: str

    def covers(self, check: Check) -> bool:
        if check.status is Status.FAIL and self.status != Status.FAIL:
            return False
        if self.value is None or check.value is None or not math.isfinite(check.value):
            return self.message == check.message  # with no measure, another message is another fault
        return check.value <= self.value + MARGIN * abs(self.value)


class Baseline:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        self.stale: list[Entry] = []
        for entry in self._read() if path.exists() else ():
            self.entries[entry.folder, entry.target].append(entry)

    def apply(self, root: Path, target: str, rules: Collection[str], checks: Sequence[Check]) -> list[Check]:
        """Mark the findings that are recorded, and note the entries that nothing matches any more."""
        unused = list(self.entries.get((self._folder(root), target), ()))
        marked = []
        for check in checks:
            same = [entry for entry in unused if (entry.rule, entry.subject) == (check.rule, check.subject)]
            if same and check.is_finding:
                entry = next((entry for entry in same if entry.covers(check)), same[0])
                unused.remove(entry)
                if entry.covers(check):
                    check = replace(check, baselined=True)
                else:
                    was = entry.message if entry.value is None else f"{number(entry.value)} ({entry.status})"
                    check = replace(check, notes=(f"worse than the baseline, which has: {was}", *check.notes))
            marked.append(check)
        self.stale += [entry for entry in unused if _was_judged(entry, rules, checks)]
        return marked

    def record(self, root: Path, target: str, rules: Collection[str], checks: Sequence[Check]) -> None:
        """Replace the target's entries, but keep those that this run did not judge."""
        key = self._folder(root), target
        found = [
            Entry(*key, check.rule, check.subject, str(check.status), plain(check.value), check.message)
            for check in checks
            if check.is_finding and check.rule != "PC001"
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
        """Write the file, and give the number of its entries."""
        entries = sorted(
            (e for some in self.entries.values() for e in some), key=lambda e: (e[:5], e.message)
        )
        content = {"version": FORMAT_VERSION, "findings": [entry._asdict() for entry in entries]}
        write_atomically(self.path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")
        return len(entries)

    def _folder(self, root: Path) -> str:
        return relative(root, self.path.parent)

    def _read(self) -> list[Entry]:
        from pydantic import TypeAdapter

        name = relative(self.path)
        try:
            content = json.loads(decode(self.path.read_bytes()))
            if (version := content["version"]) == FORMAT_VERSION:
                return TypeAdapter(list[Entry]).validate_python(content["findings"])
        except OSError as error:
            raise UsageError(f"cannot read the baseline {name}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            place = f"{name}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else name
            raise UsageError(
                f"{place}: this is no valid baseline; restore it, or delete it and use --write-baseline"
            ) from None
        raise UsageError(f"{name} is a baseline of version {version}: upgrade pinneapple-check to read it")


def _was_judged(entry: Entry, rules: Collection[str], checks: Sequence[Check]) -> bool:
    """Whether this run could have found the entry again."""
    return entry.rule in rules and not any(
        check.rule in ("PC001", "PC003")
        or (check.rule == entry.rule and check.subject in ("", entry.subject) and _is_unsettled(check))
        for check in checks
    )


def _is_unsettled(check: Check) -> bool:
    return check.status is Status.NOT_RUN or check.cut_short
