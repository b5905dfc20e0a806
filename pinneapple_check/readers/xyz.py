"""Extended XYZ, in which interatomic potentials keep their training data, as a table with a row a frame."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.files import decode
from pinneapple_check.readers.limits import MAX_TEXT_BYTES, check_size, reading
from pinneapple_check.readers.tables import Table
from pinneapple_check.readers.variables import Variable

_ELEMENTS = (
    "X H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr "
    "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu "
    "Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr "
    "Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og"
)
_PAIR = re.compile(r'(?<!\S)([^\s="]++)\s*+=\s*+("(?:[^"\\]|\\.)*+"|[\[{][-+.,\w\s\[\]]*[\]}]|\S+)')
_PROPERTY = re.compile(r"([^:]++):([SRIL]):(\d{1,4})(?::|$)")
_PLAIN = "species:S:1:pos:R:3"


class AtomsFrame(NamedTuple):
    line: int
    keys: dict[str, str]
    atoms: Sequence[str]


def read_xyz(path: Path) -> Table:
    """NaN fills the atoms that a frame lacks. `species` gives `numbers`, and `Lattice` gives `cell`."""
    with reading(path):
        if (size := path.stat().st_size) > MAX_TEXT_BYTES:
            raise Unreadable(f"a text table may have {MAX_TEXT_BYTES >> 30} GiB at most: keep a part of it")
        frames = list(_frames(decode(path.read_bytes()).rstrip().splitlines()))
        found: dict[str, dict[int, Any]] = defaultdict(dict)
        for row, frame in enumerate(frames):
            for name, values in (*_of_atoms(frame), *_of_frame(frame)):
                found[name][row] = values
        variables, total = [], 0
        for name, rows in found.items():
            if len({each.shape[1:] if each.ndim else None for each in rows.values()}) == 1:
                shape = (len(frames), *max(each.shape for each in rows.values()))
                check_size(name, total := total + 8 * int(np.prod(shape)), size, path)
                column = np.full(shape, np.nan)
                for row, values in rows.items():
                    column[row : row + 1].reshape(-1)[: values.size] = values.ravel()
                variables.append(Variable.of(name, column))
        return Table(variables, path, lines=np.array([frame.line for frame in frames]))


def _frames(lines: Sequence[str]) -> Iterator[AtomsFrame]:
    at = 0
    while at < len(lines):
        if not re.fullmatch(r"\s*0*[1-9]\d{0,8}\s*", lines[at]):
            raise Unreadable("a frame must start with its number of atoms: correct this line", line=at + 1)
        if (end := at + 2 + int(lines[at])) > len(lines):
            raise Unreadable("the last frame is cut short: write the file again", line=at + 1)
        keys = {key: value.strip('"') for key, value in _PAIR.findall(lines[at + 1])}
        yield AtomsFrame(at + 1, keys, lines[at + 2 : end])
        at = end


def _of_atoms(frame: AtomsFrame) -> Iterator[tuple[str, Any]]:
    listed = next((value for key, value in frame.keys.items() if key.lower() == "properties"), _PLAIN)
    properties = [(name, kind, int(width)) for name, kind, width in _PROPERTY.findall(listed)]
    cells, at = np.array(" ".join(frame.atoms).split(), object), 0
    if len(cells) != len(frame.atoms) * (count := sum(width for *_, width in properties)):
        message = f"each atom of this frame needs the {count} columns that `Properties` lists: correct it"
        raise Unreadable(message, line=frame.line)
    for name, kind, width in properties:
        part, at = cells.reshape(len(frame.atoms), count)[:, at : at + width], at + width
        if kind in "RI":
            yield name, (part[:, 0] if width == 1 else part).astype(float)
        elif name == "species":
            symbols, index = np.unique(part[:, 0], return_inverse=True)
            with suppress(ValueError):  # labels that are no elements
                yield "numbers", np.array([_ELEMENTS.split().index(each.title()) for each in symbols])[index]


def _of_frame(frame: AtomsFrame) -> Iterator[tuple[str, Any]]:
    """Its keys that hold numbers."""
    for key, text in frame.keys.items():
        with suppress(ValueError):
            values = np.array(re.findall(r"[^\s,\[\]{}]+", text), float)
            if key.lower() == "lattice":
                yield "cell", values.reshape(3, 3)
            elif values.size:
                yield key, values.squeeze()
