"""The names that a pickle may import."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from pinneapple_check.errors import Unreadable
from pinneapple_check.integrity.pickles import Global

_watch: ContextVar[Callable[[Global], None] | None] = ContextVar("watch", default=None)


@cache
def _standard() -> dict[str, set[str]]:
    """Each entry of allowed.txt is `module: name name ...`, and goes on in indented lines."""
    text = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").replace("\n    ", " ")
    entries = (line.partition(":") for line in text.splitlines() if not line.startswith("#"))
    return {module: set(names.split()) for module, _, names in entries}


def is_allowed(name: Global, further: Collection[str]) -> bool:
    """A dotted name is a chain of attributes, which can lead anywhere, so only a user can allow one."""
    module = str(name).removesuffix(f".{name.name}")
    return name.name in _standard().get(module, ()) or str(name) in further


@contextlib.contextmanager
def only_allowed(further: Collection[str]) -> Iterator[None]:
    """Stop any unpickler that asks for another name, should it parse a file otherwise than the scan did."""

    def watch(name: Global) -> None:
        if not is_allowed(name, further):
            raise Unreadable(f"loading was stopped at {name}, which is not on the allow-list")

    _install_hook()
    token = _watch.set(watch)
    try:
        yield
    finally:
        _watch.reset(token)


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "pickle.find_class" and (watch := _watch.get()):
            watch(Global(*arguments))

    sys.addaudithook(hook)
