"""Metamorphic relations: what must hold between a model's answers, and the search for where it does not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pinneapple_check.metamorphic.domain import Domain as Domain
    from pinneapple_check.metamorphic.domain import box_sampler as box_sampler

# Every run imports `spec` through this package, so the rest is loaded on first use.
_MODULES = {
    "domain": "Domain box_sampler",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
