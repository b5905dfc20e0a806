"""A linter for physics: checks what must hold in simulation results and surrogate models."""

from typing import TYPE_CHECKING

from pinneapple_check.lazy import lazy_exports
from pinneapple_check.version import __version__

if TYPE_CHECKING:
    from pinneapple_check.api import check_model, check_result, load_model, run, trust_card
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
    "load_model",
    "run",
    "trust_card",
]

# Importing one of the libraries must not start the whole checker.
_, __getattr__ = lazy_exports(
    __name__,
    {
        "api": "check_model check_result load_model run trust_card",
        "errors": "PinneappleError UsageError",
        "records": "Check Decision Report Status",
    },
)
