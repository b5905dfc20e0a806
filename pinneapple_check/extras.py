"""Optional dependencies."""

import importlib.util
import os
from types import ModuleType

from pinneapple_check.errors import PinneappleError


class MissingExtra(PinneappleError, ImportError):
    """An optional library is needed and not installed."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it. `purpose` reads like "reading ONNX files"."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing(extra, purpose, f" ({error})") from None


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def missing(extra: str, purpose: str, cause: str = "") -> MissingExtra:
    cure = f'install pinneapple-check[{extra}] from its folder or git URL, as in pip install ".[{extra}]"'
    if os.environ.get("PRE_COMMIT"):
        cure = f'add ".[{extra}]" to the hook\'s additional_dependencies, or use pinneapple-check-system'
    return MissingExtra(f"{purpose} needs the '{extra}' extra{cause}: {cure}")
