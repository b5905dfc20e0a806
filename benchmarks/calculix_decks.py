"""CalculiX's own test decks: each is solved and checked, then changed by 5 % and checked again.

Most of them only print, so each step is asked to store its fields. The table of all verdicts is left in the
work folder as calculix-decks.tsv.
"""

import gzip
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.calculix_job import STORED, STORED_HEAT, solve
from benchmarks.measure import Row
from pinneapple_check import run
from pinneapple_check.records import Report, Status

DECKS = Path("/usr/share/doc/calculix-ccx-test/examples/test")
SECONDS = 6
_NOT_PLAIN = re.compile(
    r"NLGEOM|TYPE=(?!C3D|DC3D|CP[SE]|CAX|DCOUP|ISO|ORTHO|ANISO|ENG|NODE|ELEMENT|TEMPERATURE|STRESS|PLASTICSTRAIN|[CR]\b)"
    r"|^\*(?:CONTACTPAIR|PLASTIC|HYPER|CREEP|USERMATERIAL|DEFORMATIONP|FREQUENCY|BUCKLE|DYNAMIC|MODALDYNAMIC|COUPLEDT"
    r"|UNCOUPLEDT|ELECTROM|SENSITIVITY|SUBSTRUCTURE|VISCO|NOANALYSIS)|^\*HEATTRANSFER.*(?:FREQUENCY|MODAL)",
    re.MULTILINE,
)
"""What makes a deck other than a linear static or a heat deck of solid elements."""


class Verdict(NamedTuple):
    name: str
    is_plain: bool
    errors: str
    solved: bool
    """PC305 passed."""
    named: str
    """The cards that could not be reproduced."""
    modulus: bool | None
    load: bool | None
    """Whether the change was caught, if the deck has such a thing."""


def _storing(step: re.Match[str]) -> str:
    if re.search(r"(?im)^\*NODE ?(FILE|OUTPUT)[^\n]*\n[^*]*\b(U|NT)\b", step[0]) and re.search(
        r"(?im)^\*(EL ?FILE|ELEMENT OUTPUT)", step[0]
    ):
        return step[0]
    cards = STORED_HEAT if re.search(r"(?im)^\*HEAT", step[0]) else STORED
    return re.sub(r"(?im)^\*END ?STEP", f"{cards}*END STEP", step[0])


def _changed(deck: str, columns: Callable[[str, list[str]], range]) -> str:
    """With 1.05 times the numbers that `columns` picks from each row of each card."""
    lines, card = [], ""
    for line in deck.splitlines():
        if not line.startswith("*"):
            words = line.replace(" ", "").upper().split(",")
            picked = [
                i for i in columns(card, words) if re.fullmatch(r"[-+.\dED]+", "".join(words[i : i + 1]))
            ]
            if any(float(words[i].replace("D", "E")) for i in picked):
                line = ",".join(
                    f"{1.05 * float(w.replace('D', 'E')):.9g}" if i in picked else w
                    for i, w in enumerate(words)
                )
        elif not line.startswith("**"):
            card = line.replace(" ", "").upper()
        lines.append(line)
    return "\n".join([*lines, ""])


def _moduli(card: str, words: list[str]) -> range:
    if card.startswith("*CONDUCTIVITY"):
        return range(3 if "ORTHO" in card else 1)
    return range((8 if re.search("ORTHO|ANISO", card) else 1) * card.startswith("*ELASTIC"))


def _loads(card: str, words: list[str]) -> range:
    """Or, of a film, its coefficient. A prescribed value counts as a load too."""
    column = {
        "*CLOAD": 2,
        "*DLOAD": 2,
        "*CFLUX": 2,
        "*DFLUX": 2,
        "*FILM": 3,
        "*RADIATE": 3,
        "*BOUNDARY": 3,
        "*TEMPERATURE": 1,
    }.get(card.split(",")[0])
    return range(column, column + 1) if column and "NP" not in "".join(words[1:2]) else range(0)


def _errors(report: Report) -> str:
    return " ".join(
        sorted(
            {check.rule for check in report.checks if check.status is Status.FAIL}
            | {"internal"[: 8 * bool(report.errors)]}
        )
    ).strip()


def verdict(deck: Path) -> Verdict:
    def checked() -> Report:
        return run(paths=[deck.parent], cache=False, isolate=False, provenance=False)

    text, report = deck.read_text("latin-1"), checked()
    bare = re.sub(r"(?m)^\*\*.*\n| ", "", text.upper())
    cards = "\n".join(re.findall(r"(?m)^\*.*", bare))
    own = [check for check in report.checks if check.rule == "PC305"]
    is_plain, solved = not _NOT_PLAIN.search(cards), any(check.passed for check in own)
    caught: list[bool | None] = [None, None]
    for index, columns in enumerate((_moduli, _loads) if is_plain and solved else ()):
        if (changed := _changed(text, columns)) != _changed(text, lambda card, words: range(0)):
            try:
                deck.write_text(changed, "latin-1")
                caught[index] = bool({*_errors(checked()).split()} - {*_errors(report).split()})
            finally:
                deck.write_text(text, "latin-1")
    named = "; ".join(check.subject for check in own if check.status is Status.NOT_RUN)
    return Verdict(deck.stem, is_plain, _errors(report), solved, named, *caught)


def solved_decks(folder: Path) -> Iterator[Path]:
    for source in sorted(DECKS.glob("*.inp*")):
        name = source.name.partition(".")[0]
        deck, outcome = folder / name / f"{name}.inp", folder / f"{name}.solved"
        if not outcome.exists():
            text = (gzip.decompress if source.suffix == ".gz" else bytes)(source.read_bytes()).decode(
                "latin-1"
            )
            shutil.rmtree(deck.parent, ignore_errors=True)
            deck.parent.mkdir(parents=True)
            deck.write_text(re.sub(r"(?ims)^\*STEP.*?^\*END ?STEP", _storing, text), "latin-1")
            outcome.write_text("yes" * solve(deck, SECONDS))
        if outcome.read_text():
            yield deck


def rows(work: Path) -> Iterator[Row]:
    if not (shutil.which("ccx") and DECKS.is_dir()):
        yield Row("CalculiX's decks", "not measured: install Debian's calculix-ccx-test", met=False)
        return
    found = [verdict(deck) for deck in solved_decks(work / "calculix-decks")]
    table = [Verdict._fields, *found]
    (work / "calculix-decks.tsv").write_text("".join("\t".join(map(str, each)) + "\n" for each in table))

    def row(run: str, outcomes: list[bool], least: float) -> Row:
        return Row(
            run,
            f"{sum(outcomes)} of {len(outcomes)}",
            f"{least:.0%}" * bool(least),
            sum(outcomes) >= least * len(outcomes),
        )

    erring = "; ".join(f"{each.name} ({each.errors})" for each in found if each.errors)
    yield Row(f"Errors on the {len(found)} decks that CalculiX solves in {SECONDS} s", erring or "none")
    plain = [each for each in found if each.is_plain]
    yield row("Linear static and heat decks of solids: judged by PC305", [each.solved for each in plain], 0.9)
    yield row("The same, with every card reproduced", [each.solved and not each.named for each in plain], 0)
    yield row(
        "Modulus or conductivity 5 % higher: caught",
        [e.modulus for e in plain if e.modulus is not None],
        0.95,
    )
    yield row("Loads 5 % higher: caught", [each.load for each in plain if each.load is not None], 0.95)
