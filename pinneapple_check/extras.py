"""Optional dependencies."""

import importlib
from types import ModuleType

from pinneapple_check.errors import PinneappleError


class MissingExtra(PinneappleError, ImportError):
    """An optional library is needed and not installed."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it. `purpose` reads like "reading ONNX files"."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{purpose} needs the '{extra}' extra ({error}): install pinneapple-check[{extra}] "
            f'from its folder or git URL, as in pip install ".[{extra}]"'
        ) from None
