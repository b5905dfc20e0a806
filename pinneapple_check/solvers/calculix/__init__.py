"""CalculiX jobs, and decks in Abaqus's format beside a converted result."""

import re
from pathlib import Path

from pinneapple_check.solvers.interface import Case

_STEP = re.compile(rb"[ \t]*\*[ \t]*step\b", re.IGNORECASE)
_INCLUDE = re.compile(rb"[ \t]*\*[ \t]*include\b", re.IGNORECASE)


def recognise(path: Path, region: str | None = None) -> Case | None:
    """A deck with no step is a mesh that another includes. A result with no deck is a job all the same."""
    from pinneapple_check.solvers.calculix.job import Job

    is_result = path.suffix.lower() == ".frd"
    deck = path.with_suffix(".inp") if is_result else path
    if deck.is_file() and _is_main(deck):
        return Job(deck.absolute())
    return Job(path.absolute()) if is_result else None


def _is_main(deck: Path) -> bool:
    has_run = deck.with_suffix(".frd").exists()
    try:
        with deck.open("rb") as lines:
            return any(
                _STEP.match(line) or (has_run and _INCLUDE.match(line)) for line in lines if b"*" in line
            )
    except OSError:
        return has_run  # reading it gives the cause
