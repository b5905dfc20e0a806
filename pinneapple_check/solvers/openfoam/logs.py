"""A solver's logs. Only their two ends and a sample of their steps are read, so their size costs nothing."""

from __future__ import annotations

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pinneapple_check.solvers.openfoam.layout import listing
from pinneapple_check.solvers.openfoam.sources import MAX_GZIP_RATIO, head

TAIL_BYTES = 2**18
SAMPLE_BYTES = 2**22
"""A longer log is read in windows that add up to this."""
_LOG_NAME = re.compile(r"(?i)log.*|.*[._]log|.*\.(?:out|txt|o\d+)")
_EXEC = re.compile(r"^Exec +: *(\S+)(.*)", re.MULTILINE)
# foamMultiRun indents every line, to make room for the names of regions.
_STEP = re.compile(
    r"^ *(?:Time =|Iteration:) (-?\d{1,20}\.?\d*(?:e[-+]?\d\d?)?) ?[A-Za-z]*\s*$", re.MULTILINE
)
_END = re.compile(r"^ *(?:End|Finalising parallel run)\s*$", re.MULTILINE)
_VALUE = r"([-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))"
_SOLVED = re.compile(rf"Solving for (\S+), Initial residual = {_VALUE}, Final residual = {_VALUE}")
_COURANT = re.compile(
    rf"\s*(?:Region: )?(?:(\S+) +)?"
    rf"(?:Courant Number mean: \S+ max:|Mean and max Courant Numbers = \S+) {_VALUE}"
)
_REGION = re.compile(r"Solving for (?:fluid|solid) region (\S+)")
_MODEL = re.compile(r"Selecting (?:(?:RAS|LES) turbulence model|turbulence model type) (\w+)")
_START = re.compile(r"Create .{0,20}mesh .{0,80}?for time = (\d+\.?\d*(?:e[-+]?\d+)?)")
_ASKED_TO_STOP = re.compile("setting up write and stop|Re-reading object controlDict")
_CAUSES = {
    "a floating-point exception": r"sigFpe::sigHandler|Floating point exception(?! trapping)",
    "a segmentation fault": r"sigSegv::sigHandler|Segmentation fault",
    "a fatal error": r"FOAM FATAL",
}


class Log(NamedTuple):
    path: Path
    application: str
    reached: float | None
    closed: bool
    converged: bool
    cause: str | None
    solved: frozenset[str]
    asked_to_stop: bool
    """By a signal, or by an edit of `controlDict` while it ran."""


@dataclass
class LoggedStep:
    time: float
    initial: dict[str, float] = field(default_factory=dict)
    """By field, of its first solution in the last outer loop."""
    latest: dict[str, float] = field(default_factory=dict)
    """The initial residual of its last solution."""
    final: dict[str, float] = field(default_factory=dict)
    courant: float | None = None


def solver_log(case: Path, application: str) -> Log | None:
    """Of several, as after a restart, the one that got furthest. A checkout leaves no dates to go by."""
    return next(reversed(solver_logs(case, application)), None)


def solver_logs(case: Path, application: str) -> list[Log]:
    """In the order of how far they got."""
    return sorted(_logs(case, application), key=lambda log: (log.reached or 0.0, log.closed))


def _logs(case: Path, application: str) -> Iterator[Log]:
    for folder in (case, case / "log", case / "logs"):
        for name in listing(folder, folders=False):
            if folder != case or _LOG_NAME.fullmatch(name.removesuffix(".gz")):
                start = head(folder / name).decode(errors="replace")
                tail = _tail(folder / name) if _EXEC.search(start) else ""
                # One file may hold a script's whole output, in which the solver follows the mesher.
                runs = list(_EXEC.finditer(tail))
                own = [run for run in runs if _is_solver(run, application)]
                first = next((run[1] for run in _EXEC.finditer(start) if _is_solver(run, application)), "")
                if own:
                    stop = next((run.start() for run in runs if run.start() > own[-1].start()), None)
                    yield _read(folder / name, own[-1][1], tail[own[-1].start() : stop])
                elif first or (not runs and "ExecutionTime" in tail and "Solving for" in tail):
                    yield _read(folder / name, first, tail[: runs[0].start() if runs else None])


def _is_solver(run: re.Match[str], application: str) -> bool:
    """potentialFoam often only gives another solver its start."""
    name = run[1].rpartition("/")[2]
    usual = re.fullmatch(r"foam(?:Multi)?Run|(?!potentialFoam|paraFoam)\w+(?<!To)Foam", name)
    return bool(name == application or usual) and not re.search("-postProcess|-dry-run", run[2])


def _text(path: Path, start: int, size: int) -> str:
    """A negative `start` counts from the end."""
    with _open(path) as file:
        file.seek(start if start >= 0 else max(0, file.seek(0, os.SEEK_END) + start))
        return file.read(size).decode(errors="replace")


def _open(path: Path) -> BinaryIO:
    return io.BytesIO(_ends(path, path.stat().st_mtime_ns)) if path.suffix == ".gz" else path.open("rb")


@lru_cache(4)
def _ends(path: Path, changed: int) -> bytes:
    """A gzip stream is read once, for its two ends and evenly spread windows. A damaged one tells nothing."""
    windows: list[bytes] = []
    last, stride, limit = b"", 1, SAMPLE_BYTES + MAX_GZIP_RATIO * path.stat().st_size
    try:
        with gzip.open(path) as file:
            for index, piece in enumerate(iter(partial(file.read, TAIL_BYTES), b"")):
                if index * TAIL_BYTES > limit:
                    return b""
                last = last[-TAIL_BYTES:] + piece
                windows += [piece] * (index % stride == 0)
                if len(windows) * TAIL_BYTES > SAMPLE_BYTES:
                    windows, stride = windows[::2], 2 * stride
    except (EOFError, zlib.error, gzip.BadGzipFile):
        return b""
    if stride == 1:
        return b"".join(windows)
    # Each window is cut at a step, so that two halves of steps do not join.
    marks = [
        (each, [found.start() for found in _STEP.finditer(each.decode("latin-1"))])
        for each in (*windows[:-2], last)
    ]
    cuts = [each[at[min(1, len(at) - 1)] * bool(n) : at[-1]] for n, (each, at) in enumerate(marks) if at]
    return b"".join(cuts) + last[(marks[-1][1] or [0])[-1] :]


def _tail(path: Path) -> str:
    return _text(path, -TAIL_BYTES, TAIL_BYTES)


def _read(path: Path, command: str, text: str) -> Log:
    steps = list(_STEP.finditer(text))
    last = text[steps[-1].start() :] if steps else text
    return Log(
        path,
        command.rpartition("/")[2],
        float(steps[-1][1]) if steps else None,
        bool(_END.search(last)),
        "solution converged in" in last,
        next((cause for cause, sign in _CAUSES.items() if re.search(sign, last)), None),
        frozenset(re.findall(r"Solving for ([\w.]+)", last)),
        bool(_ASKED_TO_STOP.search(text[steps[-3].start() if steps[2:] else 0 :])),
    )


def turbulence_model(log: Log) -> str | None:
    return _announced(log, _MODEL)


def start_of(log: Log) -> float | None:
    return float(_announced(log, _START) or 0) or None


def _announced(log: Log, pattern: re.Pattern[str]) -> str | None:
    """By the last run in the log, if its start is near either end of the file."""
    texts = (_text(log.path, start, TAIL_BYTES) for start in (-TAIL_BYTES, 0))
    return next((str(found[-1]) for text in texts if (found := pattern.findall(text))), None)


def logged_steps(log: Log, region: str) -> Iterator[LoggedStep]:
    """All of a short log. Of a long one, evenly spread steps and the last ones."""
    with _open(log.path) as file:
        size, tail = file.seek(0, os.SEEK_END), _tail(log.path)
    if size <= SAMPLE_BYTES:
        yield from _steps(_text(log.path, 0, size), region, whole=log.closed)
        return
    window = 3 * TAIL_BYTES // max(len(_STEP.findall(tail)), 1)
    count = min(max(SAMPLE_BYTES // window, 20), 400)
    for index in range(count):
        start = index * (size - TAIL_BYTES) // count
        yield from _steps(_text(log.path, start, min(window, (size - TAIL_BYTES) // count)), region)
    yield from _steps(tail, region, whole=log.closed)


def _steps(text: str, region: str, whole: bool = False) -> Iterator[LoggedStep]:
    """Unless the text is `whole`, its last step may be cut."""
    marks = [(float(found[1]), found.end()) for found in _STEP.finditer(text)]
    for (time, start), (_, stop) in pairwise([*marks, *[(0.0, len(text))] * whole]):
        step, current, seen = LoggedStep(time), "", set[str]()
        for line in text[start:stop].splitlines():
            if "Initial residual" in line and (solved := _SOLVED.search(line)):
                *prefix, _ = line[: solved.start()].split() or [""]
                if not region or (prefix[0] if prefix else current) == region:
                    name = solved[1]
                    step.latest[name], step.final[name] = float(solved[2]), float(solved[3])
                    step.initial[name] = step.initial[name] if name in seen else step.latest[name]
                    seen.add(name)
            elif "Courant" in line and (courant := _COURANT.match(line)):
                step.courant = float(courant[2]) if (courant[1] or "") == region else step.courant
            elif "PIMPLE: " in line and "teration " in line:
                seen.clear()
            elif entered := _REGION.match(line):
                current = entered[1]
        if step.initial or step.courant is not None:
            yield step
