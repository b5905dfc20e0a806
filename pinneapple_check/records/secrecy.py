"""Keeping secrets out of reports, which are uploaded, and baselines, which are committed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any
from urllib.parse import quote, quote_plus, unquote

MASK = "***"
SHORTEST = 6
"""Shorter values are switches such as "false", and would match ordinary words."""
_SECRET_NAME = re.compile(
    r"TOKEN(?!I)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|CONNECTION_?STRING|AUTHORIZATION"
    r"|KEYS?(_|\d|$)|(^|_)(AUTH|DSN|JWT|PASS|PAT)(_|\d|$)|_PWD$",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://(?:[^/:@\s]*:)?([^/@\s]+)@")


def masked(value: Any) -> Any:
    """A text, or the texts in records, lists and mappings, without the values of secret-looking variables."""
    return _masked(value, sorted(set(_secrets()), key=len, reverse=True))


def _masked(value: Any, secrets: list[str]) -> Any:
    if type(value) is str:
        for secret in secrets:
            value = value.replace(secret, MASK)
    elif isinstance(value, Mapping):
        return {key: _masked(item, secrets) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(_masked(item, secrets) for item in value)
    elif is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **_masked({each.name: getattr(value, each.name) for each in fields(value)}, secrets)
        )
    return value


def _secrets() -> Iterator[str]:
    """Each as it stands, and as an address or a `repr` would spell it."""
    for name, value in os.environ.items():
        found = _URL_PASSWORD.findall(value)
        if _SECRET_NAME.search(name):
            found += [value.strip(), *map(str.strip, value.splitlines()), value.rpartition(" ")[2]]
        for secret in found:
            if len(secret) >= SHORTEST:
                raw = os.fsencode(secret)
                yield from (secret, unquote(secret), quote(raw), quote_plus(raw), repr(secret)[1:-1])
