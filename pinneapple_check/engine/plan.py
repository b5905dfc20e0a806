"""Which rules run on a target, and how severe each is."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from pinneapple_check.config import Declaration
from pinneapple_check.engine.options import Selection
from pinneapple_check.errors import UsageError
from pinneapple_check.rules import RULES


class Plan(NamedTuple):
    rules: tuple[str, ...]
    warnings: frozenset[str]
    """The rules whose findings are warnings."""
    seed: int = 0
    ignores_faults: bool = False
    """PC003 was ignored on purpose, and not merely left out of a narrow selection."""
    withheld: tuple[str, ...] = ()
    """The selected rules that need a model which may not be run."""
    loads: bool = True
    """Loading a model runs its code, so it is loaded only for a rule that needs it."""
    errors: tuple[str, ...] = ()
    """The rules that `severity` makes errors, even where they would lower a finding to a warning."""
    thorough: bool = False
    """See `Session`."""


def make_plan(
    declaration: Declaration[Any], selection: Selection | None = None, seed: int | None = None
) -> Plan:
    settings = declaration.project.check
    layers = (
        Selection(settings.select, settings.extend_select, settings.ignore),
        selection or Selection(),
        Selection(ignore=declaration.spec.ignore),
    )
    states = {id: _state(id, layers) for id in RULES}
    if not any(_state(id, layers[:2]) for id in RULES):
        raise UsageError("no rule is selected, so nothing would be checked: select some, such as PC3, or ALL")
    always = {"PC001"} if states["PC004"] is False else {"PC001", "PC004"}
    selected = [id for id, state in states.items() if state or id in always]
    is_model, no_code = declaration.spec.kind == "model", layers[1].no_code
    kinds = ("model", "operator") if is_model and declaration.spec.is_operator else ("model",)
    running = [
        id for id in selected if is_model and RULES[id].runs_model and any(map(RULES[id].judge_for, kinds))
    ]
    withheld = tuple(running if no_code else ())
    warnings = frozenset(
        id
        for id in RULES
        if id != "PC001" and (_override(id, settings.severity) or RULES[id].severity) == "warning"
    )
    return Plan(
        tuple(id for id in selected if id not in withheld),
        warnings,
        settings.seed if seed is None else seed,
        states["PC003"] is False,
        withheld,
        not is_model or (not no_code and bool(running or states["PC001"])),
        tuple(id for id in selected if _override(id, settings.severity) == "error"),
    )


def _match(id: str, selectors: Iterable[str]) -> int:
    """The length of the longest selector that matches, with 0 for ALL and -1 for none."""
    prefixes = ("" if selector == "ALL" else selector for selector in selectors)
    return max((len(prefix) for prefix in prefixes if id.startswith(prefix)), default=-1)


def _state(id: str, layers: Iterable[Selection]) -> bool | None:
    """True if selected, False if ignored, None if no selector speaks of it. Ignoring wins a tie."""
    state = None
    for layer in layers:
        if layer.select is not None:
            state = None
        chosen = _match(id, (*(layer.select or ()), *layer.extend_select))
        ignored = _match(id, layer.ignore)
        if max(chosen, ignored) >= 0:
            state = chosen > ignored
    return state


def _override(id: str, overrides: dict[str, str]) -> str | None:
    closest = max(overrides, key=lambda selector: _match(id, [selector]), default=None)
    return overrides[closest] if closest and _match(id, [closest]) >= 0 else None
