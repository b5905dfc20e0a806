"""The line of every key in a TOML document that is known to be valid. No TOML library keeps them."""

from __future__ import annotations

import re
from collections import Counter

import tomli

from pinneapple_check.errors import Key
from pinneapple_check.schema import kebab

# Before Python 3.11.5, a possessive repeat of a group that looks ahead ends in the wrong place.
_TOKEN = re.compile(
    r'''"""(?>(?:[^"\\]|\\.|"(?!""))*)"{3,5}|\'\'\'(?>(?:[^']|'(?!\'\'))*)'{3,5}|"(?:[^"\\]|\\.)*+"|'[^']*+'
    |\#[^\n]*+|[\n\[\]{}=,.]|[^\s\[\]{}=,."'\#]++''',
    re.VERBOSE | re.DOTALL,
)


class Positions:
    """A tree of keys and list indices, each with the line where it first appears."""

    def __init__(self, line: int = 1) -> None:
        self.line = line
        self.children: dict[str | int, Positions] = {}

    def find(self, key: Key) -> Positions:
        """The deepest node on the way of `key`. Parts that the text leaves out are stepped over."""
        node = self
        for part in key:
            respelt = (child for name, child in node.children.items() if kebab(name) == kebab(part))
            node = node.children.get(part) or next(respelt, node)
        return node

    def child(self, part: str | int, line: int) -> Positions:
        return self.children.setdefault(part, Positions(line))


def scan(text: str) -> Positions:
    return _Scanner(text).document()


class _Scanner:
    def __init__(self, text: str) -> None:
        self.tokens: list[tuple[str, int]] = []
        line = 1
        for token in _TOKEN.findall(text):
            if not token.startswith("#"):
                self.tokens.append((token, line))
            line += token.count("\n")
        self.tokens.append(("", line))
        self.tokens.reverse()
        self.entries: Counter[Positions] = Counter()

    def peek(self) -> str:
        return self.tokens[-1][0]

    def skip(self, *symbols: str) -> None:
        while self.peek() in symbols:
            self.tokens.pop()

    def document(self) -> Positions:
        root = table = Positions()
        self.skip("\n")
        while self.peek():
            if self.peek() == "[":
                table = self.header(root)
            else:
                self.pair(table)
            self.skip("\n")
        return root

    def header(self, root: Positions) -> Positions:
        _, line = self.tokens.pop()
        repeated = self.peek() == "["
        self.skip("[")
        table = self.key(root)
        self.skip("]")
        if not repeated:
            return table
        self.entries[table] += 1
        return table.child(self.entries[table] - 1, line)

    def key(self, node: Positions) -> Positions:
        while True:
            text, line = self.tokens.pop()
            node = node.child(tomli.loads(f"k = {text}")["k"] if text[0] in "\"'" else text, line)
            if self.peek() != ".":
                return node
            self.tokens.pop()
            if self.entries[node]:  # [model.domain] belongs to the latest [[model]]
                node = node.children[self.entries[node] - 1]

    def pair(self, table: Positions) -> None:
        node = self.key(table)
        self.skip("=")
        self.value(node)

    def value(self, node: Positions) -> None:
        opening, _ = self.tokens.pop()
        if opening not in ("[", "{"):
            while self.peek() not in ("", "\n", ",", "]", "}"):  # the rest of a float or a date
                self.tokens.pop()
            return
        self.skip("\n")
        while self.peek() not in ("]", "}"):
            if opening == "[":
                self.value(node.child(len(node.children), self.tokens[-1][1]))
            else:
                self.pair(node)
            self.skip("\n", ",")
        self.tokens.pop()
