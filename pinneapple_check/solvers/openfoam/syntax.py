"""The text of an OpenFOAM file as a `Dictionary`. Macros and includes are expanded, and no code is run."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from pinneapple_check.errors import Unreadable
from pinneapple_check.records import Location
from pinneapple_check.solvers.openfoam.dictionary import Dictionary, Dimensions, Entry, Quoted, Unknown
from pinneapple_check.solvers.openfoam.lists import GAP, NUMBER, WIDTHS, Encoding, read_list
from pinneapple_check.solvers.openfoam.sources import Source, find, load

MAX_DEPTH = 64
"""Of brackets, braces and includes together."""
MAX_ITEMS = 1_000_000
"""In one file with its includes and expanded macros. A typed list of numbers is one item."""
MAX_INCLUDES = 1000

_TOKEN = re.compile(
    GAP
    + rb"""(?:(?P<mark>[;{}()])
    |"(?P<quoted>(?:[^"\\]++|\\(?s:.))*+)"
    |\[(?P<dimensions>[^\[\];]{0,200})\]
    |(?P<code>\#\{(?s:.*?)\#\}|\$\{\{(?s:.*?)\}\})
    |(?P<word>\$\{(?:[^{}\s]|\{[^{}\s]*+\})*+\}|(?!/\*|\#\{|\$\{\{)(?:[^\s;{}()"/]++|/(?![/*]))++)
    |(?P<end>\Z))""",
    re.VERBOSE,
)
_GAP = re.compile(GAP)
_ARGUMENTS = re.compile(rb'[^\s;{}"]{1,1000}')
_LINE = re.compile(rb"[^\n]*+")
_NUMBER = re.compile(NUMBER)
_BARE = "#overwrite #merge #warn #error #print #dump #exit #codeBlock #endCodeBlock".split()
"""Directives that take no argument."""
_ADD_NOTHING = ("#inputMode", "#codeInclude", "#message")
_FOLDERS = {
    "$FOAM_CASE": "",
    "${FOAM_CASE}": "",
    "<case>": "",
    "<constant>": "constant",
    "<system>": "system",
}


class Punctuation(str):
    """Punctuation, or the end of the text when empty."""


class Budget:
    def __init__(self) -> None:
        self.items = 0
        self.includes = 0


class Parser:
    def __init__(self, source: Source, case: Path, budget: Budget | None = None) -> None:
        self.source = source
        self.case = case
        self.budget = budget or Budget()
        self.offset = source.start
        self.encoding = Encoding()
        self.kind = ""
        """The class in the header."""
        self.noted_cells: int | None = None
        self._counted, self._line = source.start, 1
        self._conditional = 0

    def header(self) -> None:
        start = self.offset
        if self._token() != "FoamFile" or not _is(self._token(), "{"):
            self.offset = start
            return
        header = self._body(Dictionary(), 1, "}")
        arch = header.word("arch")
        order = ">" if "MSB" in arch else "<"
        self.kind = header.word("class")
        if noted := re.search(r"nCells: ?(\d{1,18})", header.word("note")):
            self.noted_cells = int(noted[1])
        self.encoding = Encoding(
            header.word("format") == "binary",
            order + ("i8" if "label=64" in arch else "i4"),
            order + ("f4" if "scalar=32" in arch else "f8"),
        )

    def dictionary(self) -> Dictionary:
        """The rest of the file as entries."""
        return self._body(Dictionary(), 0, "")

    def named_list(self) -> Dictionary:
        """The rest of the file as `n (name {...} ...)`, which is how a mesh lists its patches."""
        token = self._token()
        if not _is(self._token() if isinstance(token, int) else token, "("):
            raise self._damaged("expected the list of patches")
        return self._body(Dictionary(), 1, ")")

    def _body(self, into: Dictionary, depth: int, closing: str) -> Dictionary:
        self._descend(depth)
        while not _is(key := self._token(), closing):
            if _is(key, ";"):
                continue
            if isinstance(key, Punctuation):
                raise self._unexpected(key, closing)
            if _starts(key, "#"):
                self._directive(key, into, depth)
            else:
                self._entry(key if isinstance(key, str) else str(key), into, depth)
        return into

    def _entry(self, key: str, into: Dictionary, depth: int) -> None:
        location, spent = self._here(), self.budget.items
        value: Dictionary | list[Any]
        if self._next_is(b"{"):
            self._token()
            value = self._body(Dictionary(into), depth + 1, "}")
        elif _starts(key, "$"):
            items = self._expand(key, into)
            if items and isinstance(items[0], Dictionary):
                into.update(items[0])
            else:
                into.gaps.append(f"{key} is not defined in the case")
            return
        else:
            value = self._items(into, depth, ";")
            value = value[0] if len(value) == 1 and isinstance(value[0], Dictionary) else value
        if self._conditional:
            value = [Unknown("#if")]
        into.put(key, Entry(value, location, 1 + self.budget.items - spent))

    def _items(self, scope: Dictionary, depth: int, closing: str) -> list[Any]:
        self._descend(depth)
        items: list[Any] = []
        while not _is(token := self._token(), closing):
            if _is(token, "("):
                items.append(self._items(scope, depth + 1, ")"))
            elif _is(token, "{"):
                items.append(self._body(Dictionary(scope), depth + 1, "}"))
            elif isinstance(token, Punctuation):
                if token != ";":
                    raise self._unexpected(token, closing)
            elif _starts(token, "$"):
                items += self._expand(token, scope)
            elif _starts(token, "#"):
                items.append(Unknown(token))
                if token == "#neg":
                    items[-1:] = self._negated(scope)
                elif self._next_is(b"{"):
                    self._skip_group()
                    if closing == ";" and not self._next_is(b";"):
                        break
            elif _starts(token, "List<") and token[5:-1] in WIDTHS:
                values, self.offset = read_list(self.source, self.offset, token[5:-1], self.encoding)
                items.append(values)
            else:
                items.append(token)
        return items

    def _negated(self, scope: Dictionary) -> list[Any]:
        token = self._token()
        items = self._expand(token, scope) if _starts(token, "$") else [token]
        return [-items[0] if len(items) == 1 and isinstance(items[0], int | float) else Unknown("#neg")]

    def _expand(self, macro: str, scope: Dictionary) -> list[Any]:
        entry = _look_up(macro[1:].removeprefix("{").removesuffix("}"), scope)
        if entry is None:
            return [Unknown(macro)]
        self._spend(entry.weight)
        return entry.value if isinstance(entry.value, list) else [entry.value]

    def _directive(self, name: str, into: Dictionary, depth: int) -> None:
        if name in ("#include", "#includeIfPresent", "#sinclude"):
            self._include(str(self._token()), into, depth, needed=name == "#include")
        elif name in ("#if", "#ifeq", "#ifEq", "#elif", "#else", "#endif"):
            self._conditional = max(0, self._conditional + name.startswith("#if") - (name == "#endif"))
            line = _LINE.match(self.source.data, self.offset, self.source.stop)
            self.offset = line.end() if line else self.offset
        elif name == "#remove":
            token = self._token()
            for key in self._items(into, depth + 1, ")") if _is(token, "(") else [token]:
                into.entries.pop(str(key), None)
        elif name == "#default":
            default = Dictionary(into)
            self._entry(key := str(self._token()), default, depth)
            if key not in into.entries:
                into.update(default)
        elif name not in _BARE:
            argument = "" if self._next_is(b"{") else self._token()
            if self._next_is(b"(") or self._next_is(b"{"):
                self._skip_group()
            if name not in _ADD_NOTHING:
                into.gaps.append(f"{name} {argument}".strip() + " is not followed")

    def _include(self, name: str, into: Dictionary, depth: int, needed: bool) -> None:
        first, _, rest = name.partition("/")
        path = self.case / _FOLDERS[first] / rest if first in _FOLDERS else self.source.path.parent / name
        try:
            found = find(path)
            inside = (found or path).resolve().is_relative_to(self.case.resolve())
        except (OSError, ValueError, RuntimeError):  # not a name that a file can have, or a loop of links
            found, inside = None, True
        if not inside or (needed and not found):
            into.gaps.append(f'#include "{name}" is ' + ("missing" if inside else "outside the case"))
        elif found:
            self.budget.includes += 1
            if self.budget.includes > MAX_INCLUDES:
                raise self._damaged(f"over {MAX_INCLUDES} includes: does a file include itself?")
            parser = Parser(load(found, 0), self.case, self.budget)
            parser._conditional = self._conditional
            parser.header()
            parser._body(into, depth + 1, "")

    def _skip_group(self) -> None:
        level = 0
        while True:
            token = self._token()
            if _is(token, ""):
                raise self._unexpected(token, "}")
            level += (token in "({") - (token in ")}") if isinstance(token, Punctuation) else 0
            if level <= 0:
                return

    def _token(self) -> Any:
        self._spend(1)
        match = _TOKEN.match(self.source.data, self.offset, self.source.stop)
        if match is None or match.lastgroup is None:
            raise self._damaged("a quote, a comment or a piece of code is not closed")
        kind, self.offset = match.lastgroup, match.end()
        text = match[kind].decode(errors="replace")
        if kind != "word":
            return {"quoted": Quoted, "dimensions": Dimensions, "code": Unknown}.get(kind, Punctuation)(text)
        if _NUMBER.fullmatch(text):
            return int(text) if len(text) < 19 and text.lstrip("+-").isdigit() else float(text)
        return text + self._arguments() if text[0].isalpha() and not text.startswith("List<") else text

    def _arguments(self) -> str:
        """The brackets that belong to a word such as `div(phi,U)`."""
        if self.source.data[self.offset : self.offset + 1] != b"(":
            return ""
        match = _ARGUMENTS.match(self.source.data, self.offset, self.source.stop)
        text, level, length = match[0] if match else b"", 0, 0
        for index, byte in enumerate(text):
            level += (byte == ord("(")) - (byte == ord(")"))
            if level < 0:
                break
            length = length if level else index + 1
        self._spend(len(text) // 16)
        self.offset += length
        return text[:length].decode(errors="replace")

    def _next_is(self, mark: bytes) -> bool:
        gap = _GAP.match(self.source.data, self.offset, self.source.stop)
        return gap is not None and self.source.data[gap.end() : gap.end() + 1] == mark

    def _here(self) -> Location:
        self._line += self.source.newlines(self._counted, self.offset)
        self._counted = self.offset
        return Location(str(self.source.path), self._line)

    def _spend(self, items: int) -> None:
        self.budget.items += items
        if self.budget.items > MAX_ITEMS:
            raise self._damaged(f"over {MAX_ITEMS:,} items, macros expanded; write long lists as List<type>")

    def _descend(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._damaged(f"brackets or includes are nested over {MAX_DEPTH} deep")

    def _unexpected(self, token: str, closing: str) -> Unreadable:
        if not token:
            return self._damaged(f"the file ends before its '{closing}': it is cut short; write it again")
        return self._damaged(
            f"found '{token}' where " + (f"'{closing}'" if closing else "a key") + " belongs"
        )

    def _damaged(self, problem: str) -> Unreadable:
        return self.source.damaged(problem, self.offset)


def _is(token: Any, mark: str) -> bool:
    return isinstance(token, Punctuation) and token == mark


def _starts(token: Any, prefix: str) -> bool:
    return type(token) is str and token.startswith(prefix)


def _look_up(name: str, scope: Dictionary) -> Entry | None:
    """`a` in the nearest scope with it; `a/b` or `a.b` inside; `../a` above; `/a`, `:a`, `!a` at the top."""
    scopes = [scope]
    while scopes[-1].parent:
        scopes.append(scopes[-1].parent)
    if name[:1] in ("/", ":", "!"):
        name, scopes = name[1:], scopes[-1:]
    elif upward := re.match(r"(?:\.\./)+|\.+/?", name):
        levels = upward[0].count("../") or upward[0].count(".") - 1
        name, scopes = name[upward.end() :], scopes[levels : levels + 1]
    for way in ([name], name.split("/"), name.split(".")):
        for each in scopes:
            for key in way[:-1]:
                each = each.child(key)
            if entry := each.find(way[-1]):
                return entry
    return None


def read_dictionary(path: Path, case: Path) -> Dictionary:
    parser = Parser(load(path, 0), case)
    parser.header()
    return parser.dictionary()
