"""The names that a declaration mentions, and the parameters that it gives and never uses."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pinneapple_check.errors import DeclarationError, nearest
from pinneapple_check.expressions.given import arguments_of
from pinneapple_check.physics.kinds import KINDS
from pinneapple_check.schema import kebab
from pinneapple_check.targets.base import Target

_WITH_EXPRESSIONS = (
    "equation bc ic conserved flux integrals constraints reference where relations roles".split()
)
_WORD = re.compile(r"`([^`]+)`|([^\W\d][\w.]*)")


def mentioned(target: Target[Any]) -> set[str]:
    """In any expression, or by the built-in physics. They are read as typed, as loading folds some in."""
    spec, keys = target.spec, {kebab(key): value for key, value in target.declaration.keys.items()}
    names = {word for key in _WITH_EXPRESSIONS for word in _words(keys.get(key))}
    names |= {name for condition in spec.constraints for name in condition.names}  # a monitor adds its own
    for name, amount in spec.parameters.items():
        names |= amount.expression.names - {name}
    physics = spec.physics or target.declaration.spec.physics  # an operator's fields take it over
    return names | set(KINDS[physics].parameters if physics else ())


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from (quoted or word for quoted, word in _WORD.findall(value))
    elif callable(value):
        yield from arguments_of(value)
    elif isinstance(value, Mapping | list | tuple):
        for part in (*value, *value.values()) if isinstance(value, Mapping) else value:
            yield from _words(part)


def unused_parameters(target: Target[Any]) -> Iterator[DeclarationError]:
    """A source under the wrong name would be left out of the equation, and its absence approved."""
    spec = target.spec
    used = mentioned(target) if spec.parameters else set()
    # A monitor offers the inputs of each case as parameters too, which need not be used.
    typed = {kebab(name) for name in target.declaration.keys.get("parameters") or ()}
    for name in (name for name in spec.parameters if name not in used and kebab(name) in typed):
        if spec.physics and (known := KINDS[spec.physics].parameters):
            cure = f"{nearest(name, [each.replace('_', '-') for each in known])}"
        else:
            cure = "remove it, or declare the `physics` or `equation` that it belongs to"
        yield DeclarationError(f"nothing uses the parameter {name}; {cure}", ("parameters", name))
