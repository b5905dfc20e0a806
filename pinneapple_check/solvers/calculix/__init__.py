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
    if is_result and path in side_files(path.with_suffix("").with_suffix(".inp")):
        return None
    deck = path.with_suffix(".inp") if is_result else path
    if deck.is_file() and _is_main(deck):
        return Job(deck.absolute())
    return Job(path.absolute()) if is_result else None


def side_files(deck: Path) -> list[Path]:
    """What CalculiX writes beside a result: logs, and meshes to look at when something goes wrong."""
    own = (deck.with_suffix(each) for each in (".sta", ".dat", ".cvg", ".net.frd", ".rfn.frd", ".urf.frd"))
    shared = ("ResultsForLastIterations", "TetMasterSubmodel", "TriMasterContactTie")
    return [each for each in (*own, *(deck.with_name(f"{name}.frd") for name in shared)) if each.exists()]


def _is_main(deck: Path) -> bool:
    has_run = deck.with_suffix(".frd").exists()
    try:
        with deck.open("rb") as lines:
            return any(
                _STEP.match(line) or (has_run and _INCLUDE.match(line)) for line in lines if b"*" in line
            )
    except OSError:
        return has_run  # reading it gives the cause
