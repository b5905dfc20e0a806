"""From TOML to typed targets."""

from typing import TYPE_CHECKING

from pinneapple_check.lazy import lazy_exports

if TYPE_CHECKING:
    from pinneapple_check.config.declaration import Config, Declaration, Project
    from pinneapple_check.config.finding import ConfigError, find_config, is_config
    from pinneapple_check.config.loading import load_config
    from pinneapple_check.config.tolerances import DEFAULT_TOLERANCES

__all__ = [
    "DEFAULT_TOLERANCES",
    "Config",
    "ConfigError",
    "Declaration",
    "Project",
    "find_config",
    "is_config",
    "load_config",
]

# Finding a configuration must not load its tables.
_, __getattr__ = lazy_exports(
    __name__,
    {
        "declaration": "Config Declaration Project",
        "finding": "ConfigError find_config is_config",
        "loading": "load_config",
        "tolerances": "DEFAULT_TOLERANCES",
    },
)
