"""The XML of an XDMF file: what its elements include or refer to, and the arrays that they stand for."""

from __future__ import annotations

import math
import re
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, parse

import numpy as np
from numpy.typing import NDArray

from pinneapple_check import expressions
from pinneapple_check.errors import Unreadable
from pinneapple_check.readers.limits import check_size, reading
from pinneapple_check.readers.numerals import parse_numbers, significant_digits
from pinneapple_check.readers.variables import Variable

_NUMBER_TYPES = {"float": "f", "int": "i", "uint": "u", "char": "i", "uchar": "u"}


def word(element: Element, *names: str) -> str:
    return next((element.attrib[name].strip().lower() for name in names if name in element.attrib), "")


def _archive(path: Path) -> Any:
    from pinneapple_check.readers.hdf5 import Archive

    return Archive(path)


class Document:
    def __init__(self, path: Path) -> None:
        self.path, self.root = path, parse(path).getroot()
        self.top = Element("document")
        self.top.append(self.root)
        self.select, self.archive = cache(self._select), cache(_archive)
        self.included: dict[Path, Document] = {}
        self._folders: dict[Element, Path] = {}

    def heavy(self, item: Element) -> tuple[Path, str]:
        """The file that holds an array, and its name there."""
        text = (item.text or "").strip()
        name, _, inside = text.rpartition(":") if word(item, "Format") == "hdf" else (text, "", "")
        return self._folders.get(item, self.path.parent) / name, inside

    def _include(self, link: Element) -> list[Element]:
        pointer = link.get("xpointer")
        if not link.get("href") or (path := self.path.parent / link.attrib["href"]) == self.path:
            return self.select(link.attrib["xpointer"])
        with reading(path):
            if path not in self.included:
                other = Document(path)
                if any(each.tag.endswith("include") or each.get("Reference") for each in other.root.iter()):
                    raise Unreadable("an included file may hold no include or reference: check it by itself")
                self.included[path] = other
                self._folders |= dict.fromkeys(other.root.iter("DataItem"), path.parent)
            return self.included[path].select(pointer) if pointer else [self.included[path].root]

    def _select(self, pointer: str) -> list[Element]:
        """The part of XPath that writers use to share a mesh between times."""
        if steps := re.fullmatch(r"element\(((?:/\d+)+)\)", pointer):
            found = self.top
            for step in steps[1].split("/")[1:]:
                found = found[int(step) - 1]
            return [found]
        way = re.sub(r"^xpointer\((.*)\)$", r"\1", pointer.strip())
        way, _, choice = way.partition("[self::")
        if not (chosen := [e for e in self.top.findall("." + way) if not choice or e.tag in choice]):
            raise Unreadable(f"nothing is at the reference {pointer[:80]}: write it again")
        return chosen

    def children(self, parent: Element, tag: str) -> list[Element]:
        """With what they include, or refer to, in their place."""
        found = []
        for child in parent:
            if child.tag.endswith("include"):
                found += self._include(child)
            elif reference := child.get("Reference"):
                found += self.select((child.text or "") if reference == "XML" else reference)[:1]
            else:
                found.append(child)
        return [each for each in found if each.tag == tag]

    def array(self, item: Element) -> Variable:
        kind, form = word(item, "ItemType", "Type"), word(item, "Format") or "xml"
        if kind == "hyperslab":
            choice, source = map(self.array, self.children(item, "DataItem"))
            box = tuple(
                slice(at, at + step * n, step) for at, step, n in choice.values.astype(int).reshape(3, -1).T
            )
            return Variable.of("", source.read(box))
        if kind == "function":
            return Variable.of("", self._function(item))
        if kind not in ("", "uniform"):
            raise Unreadable(f"a DataItem of type {kind[:20]} is not read: store its values")
        if form == "hdf":
            path, name = self.heavy(item)
            with reading(path):
                stored: Variable = self.archive(path).stored(name)
                return stored
        shape = tuple(map(int, item.get("Dimensions", "-1" * (form == "xml")).split()))
        code = _NUMBER_TYPES[word(item, "NumberType", "DataType") or "float"]
        if form == "xml":
            values = parse_numbers(item.text or "", np.dtype(code + "8"), "a DataItem")
            return Variable.of("", values.reshape(shape), digits=significant_digits(item.text or ""))
        width = 1 if "char" in word(item, "NumberType", "DataType") else int(item.get("Precision", 4))
        dtype = np.dtype(f"{'>' if word(item, 'Endian') == 'big' else '='}{code}{width}")
        path, start = self.heavy(item)[0], int(item.get("Seek", 0))
        if start + math.prod(shape) * width > path.stat().st_size:
            raise Unreadable(f"{path.name} is too short for an array of shape {shape}: write it again", path)
        return Variable.of("", np.fromfile(path, dtype, math.prod(shape), offset=start).reshape(shape))

    def arrays(self, holder: Element) -> list[NDArray[Any]]:
        return [self.array(item).values for item in self.children(holder, "DataItem")]

    def _function(self, item: Element) -> NDArray[Any]:
        """Arithmetic on the arrays `$0`, `$1`, ..., or a `JOIN` of such terms into a vector."""
        text = item.attrib["Function"].replace("$", "a").lower()
        arrays = {f"a{at}": each.ravel() for at, each in enumerate(self.arrays(item))}
        joined = re.fullmatch(r"\s*join\s*\((.*)\)\s*", text, re.DOTALL)
        terms = joined[1].split(",") if joined else [text]
        check_size("a function", 8 * len(terms) * arrays["a0"].size, arrays["a0"].size, self.path)
        try:
            columns = [expressions.parse(term).evaluate(arrays) for term in terms]
        except expressions.ExpressionError:
            raise Unreadable(f"the function {item.get('Function', '')[:60]} is not read: store it") from None
        return np.column_stack(np.broadcast_arrays(*columns))
