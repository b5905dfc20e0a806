"""The options of a `.cfg` file, with the line of each."""

from __future__ import annotations

import math
import re
from pathlib import Path

from pinneapple_check.files import decode
from pinneapple_check.records import Location

MAX_BYTES = 2**22
_SOLVER = re.compile(
    r"(?:INC_|NEMO_|FEM_)?(?:EULER|NAVIER_STOKES|RANS|LES)|HEAT_EQUATION\w*|ELASTICITY|MULTIPHYSICS"
)


class Options:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.entries: dict[str, tuple[list[str], int]] = {}
        self.repeated: dict[str, int] = {}
        """The second line of each option that has two."""
        words: list[str] = []
        is_continued = False
        for number, line in enumerate(text.splitlines(), 1):
            line = line.partition("%")[0].strip()
            if not is_continued:
                key, equals, line = line.partition("=")
                key, words = key.strip().upper(), []
                if equals and key in self.entries:
                    self.repeated.setdefault(key, number)
                elif equals:
                    self.entries[key] = words, number
            words += re.findall(r"[^\s,;:(){}\[\]\\]+", line)
            is_continued = line.endswith("\\")

    @classmethod
    def of(cls, path: Path) -> Options | None:
        try:
            data = path.read_bytes() if path.stat().st_size <= MAX_BYTES else b""
        except OSError:
            return None
        if not re.search(rb"(?i)MARKER_|MESH_FILENAME", data.replace(b"\0", b"")):
            return None
        options = cls(path.absolute(), decode(data))
        return options if _SOLVER.fullmatch(options.solver) else None

    @property
    def solver(self) -> str:
        return self.choice("SOLVER") or self.choice("PHYSICAL_PROBLEM")

    def words(self, key: str) -> list[str]:
        words = self.entries[key][0] if key in self.entries else []
        return [] if [each.upper() for each in words] == ["NONE"] else words

    def choice(self, key: str, default: str = "") -> str:
        return next(iter(self.words(key)), default).upper()

    def is_on(self, key: str) -> bool:
        return self.choice(key, "NO") != "NO"

    def numbers(self, key: str) -> list[float] | None:
        """`None` if it is not given, or holds anything else."""
        return _numbers(self.words(key))

    def rows(self, key: str, width: int) -> list[tuple[str, list[float]]]:
        """Each marker's name, with its numbers or else NaN."""
        words = self.words(key)
        rows = (words[at : at + width] for at in range(0, len(words) - width + 1, width))
        return [(name, _numbers(rest) or [math.nan] * len(rest)) for name, *rest in rows]

    def number(self, key: str, default: float = math.nan) -> float:
        return (self.numbers(key) or [math.nan if self.words(key) else default])[0]

    def locate(self, *keys: str) -> Location:
        """The first of these that is given."""
        return Location(
            str(self.path), next((self.entries[key][1] for key in keys if key in self.entries), 1)
        )


def _numbers(words: list[str]) -> list[float] | None:
    try:
        found = [float(word) for word in words]
    except ValueError:
        return None
    return found if found and all(abs(each) < 1e100 for each in found) else None
