"""A deck as cards: a keyword line and its lines of data. Blanks and letter case mean nothing."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pinneapple_check.errors import Unreadable
from pinneapple_check.fields.structure import Array, Entry
from pinneapple_check.files import decode
from pinneapple_check.readers.limits import MAX_NESTING, MAX_TEXT_BYTES, reading
from pinneapple_check.readers.numerals import parse_numbers
from pinneapple_check.records import Location

MAX_INCLUDES = 10_000
_CONTINUED = re.compile(r"\n[ \t]*\*(\*[^\n]*|(?:[^\n]*,[ \t]*\n(?=[^*\n]*=))*[^\n]*)")
_BLANKS = str.maketrans("", "", ' \t"')
_BARE_EXPONENT = re.compile(r"(?<=[\d.])(?=[-+]\d+$)")
_FEW_ROWS = 8


class Row(NamedTuple):
    words: list[str]
    location: Location
    is_continued: bool = False

    def error(self, message: str) -> Unreadable:
        return Unreadable(f"{Path(self.location.path).name}: {message}", *self.location)

    def word(self, index: int) -> str:
        return self.words[index] if index < len(self.words) else ""

    def number(self, index: int, default: float = 0.0) -> float:
        word = self.word(index).replace("D", "E")
        with suppress(ValueError):
            if math.isfinite(value := float(_BARE_EXPONENT.sub("E", word)) if word else default):
                return value
        raise self.error(f"'{self.word(index)[:40]}' is no number: correct it")

    def whole(self, index: int, default: int = 0) -> int:
        if abs(value := self.number(index, default)) >= 2**31 or value % 1:
            raise self.error(f"'{self.word(index)[:40]}' is no whole number under 2**31: correct it")
        return int(value)

    def numbers(self, start: int = 0, stop: int | None = None) -> list[float]:
        return [self.number(index) for index in range(start, len(self.words) if stop is None else stop)]


class Card:
    def __init__(self, line: str, location: Location) -> None:
        title, *options = line.replace("\n", "").split(",")
        self.title, self.location = "*" + " ".join(title.upper().split())[:40], location
        self.name = title.translate(_BLANKS).upper()
        pairs = [option.partition("=") for option in options if option.strip()]
        self.typed = {key.translate(_BLANKS).upper(): value.strip().strip('"') for key, _, value in pairs}
        self.options = {key: value.translate(_BLANKS).upper() for key, value in self.typed.items()}
        self.pieces: list[tuple[str, Location]] = []
        """Its data, which comments and includes may break up."""

    def error(self, message: str) -> Unreadable:
        return Row([], self.location).error(f"{self.title} {message}")

    def required(self, option: str) -> str:
        if not self.options.get(option):
            raise self.error(f"lacks {option}=: add it")
        return self.options[option]

    def number(self, option: str, default: float = 0.0) -> float:
        return Row([self.options.get(option, "")], self.location).number(0, default)

    def entry(self, detail: str = "") -> Entry:
        return Entry(f"{self.title}, {detail[:60]}" if detail else self.title, self.location)

    def rows(self) -> list[Row]:
        return [
            Row(line.rstrip(",").split(","), Location(path, first + offset), line.endswith(","))
            for text, (path, first) in self.pieces
            for offset, line in enumerate(text.translate(_BLANKS).upper().split("\n"))
            if line.strip(",")
        ]

    def first_row(self) -> Row:
        return next(iter(self.rows()), Row([], self.location))

    def entries(self) -> Iterator[tuple[Row, Entry]]:
        """A finding can name one of a few rows, and else the whole card."""
        rows, whole = self.rows(), self.entry()
        return ((row, self.entry(", ".join(row.words)) if len(rows) <= _FEW_ROWS else whole) for row in rows)

    def table(self, width: int, per_line: bool = False) -> Array | None:
        """All of its numbers at once, if they make rows of this width."""
        text = "\n".join(filter(None, (text.strip() for text, _ in self.pieces)))
        with suppress(Unreadable):
            flat = parse_numbers(text.replace(",", " "), np.dtype(float), self.title)
            fits = len(flat) == width * (text.count("\n") + 1) if per_line else not len(flat) % width
            if fits and (np.abs(flat[::width]) < 2**31).all() and np.isfinite(flat).all():
                return flat.reshape(-1, width)
        return None


def read_cards(path: Path, files: list[Path] | None = None) -> list[Card]:
    """With its includes in place, which are added to `files`.

    CalculiX looks for them from the job's folder.
    """
    cards: list[Card] = []
    opened, size = [] if files is None else files, 0

    def read(file: Path, within: tuple[Path, ...]) -> None:
        nonlocal size
        with reading(file):
            if (size := size + file.stat().st_size) > MAX_TEXT_BYTES:
                raise Unreadable(f"the deck is over {MAX_TEXT_BYTES >> 30} GiB with its includes: coarsen it")
            text = data.decode() if (data := file.read_bytes()).isascii() else decode(data)
        text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
        (before, *parts), name = _CONTINUED.split(text), str(file)
        line = before.count("\n")
        if cards:
            cards[-1].pieces.append((before, Location(name, 0)))
        for keyword, rows in zip(parts[::2], parts[1::2], strict=True):
            line += 1
            if not keyword.startswith("*"):
                card = Card(keyword, Location(name, line))
                cards.extend([card] * (card.name != "INCLUDE"))
                if card.name == "INCLUDE" or ("INPUT" in card.options and card.name != "SUBMODEL"):
                    include(card, (*within, file.resolve()))
            line += keyword.count("\n")
            if cards:
                cards[-1].pieces.append((rows, Location(name, line)))
            line += rows.count("\n")

    def include(card: Card, within: tuple[Path, ...]) -> None:
        card.required("INPUT")
        opened.append(file := path.parent / card.typed["INPUT"].replace("\\", "/").replace("\0", ""))
        if len(within) > MAX_NESTING or len(opened) > MAX_INCLUDES:
            raise card.error(
                f"passes the limit of {MAX_INCLUDES:,} includes, {MAX_NESTING} deep: join the files"
            )
        with reading(path):
            if not file.is_file():
                raise card.error(f"names {card.typed['INPUT'][:80]}, which is missing: restore it")
        if file.resolve() in within:
            raise card.error(f"includes {file.name} within itself: remove it")
        read(file, within)

    read(path, ())
    return cards
