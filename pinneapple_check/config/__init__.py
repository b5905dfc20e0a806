"""From TOML to typed targets."""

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
