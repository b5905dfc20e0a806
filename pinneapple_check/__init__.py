"""A linter for physics: checks what must hold in simulation results and surrogate models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pinneapple_check.version import __version__

if TYPE_CHECKING:
    from pinneapple_check.api import check_model, check_result, run, trust_card
    from pinneapple_check.errors import PinneappleError, UsageError
    from pinneapple_check.records import Check, Decision, Report, Status

__all__ = [
    "Check",
    "Decision",
    "PinneappleError",
    "Report",
    "Status",
    "UsageError",
    "__version__",
    "check_model",
    "check_result",
    "run",
    "trust_card",
]


def __getattr__(name: str) -> Any:
    """Load on first use, so that importing one of the libraries does not start the whole checker."""
    for home in ("errors", "records", "api") if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
