"""The registry. Every module of this package holds one family of rules, and registers it on import."""

import pkgutil
from importlib import import_module

from pinneapple_check.errors import UsageError
from pinneapple_check.plugins import entry_points
from pinneapple_check.rules.registry import RULES, Rule, rule, variant

__all__ = ["RULES", "Rule", "rule", "variant"]


def _register() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    for plugin in entry_points(group="pinneapple_check.rules"):
        try:
            plugin.load()
        except Exception as error:
            raise UsageError(
                f"the plug-in '{plugin.name}' does not load ({error}): fix or remove it"
            ) from error
    for id in sorted(RULES):
        RULES[id] = RULES.pop(id)


_register()
