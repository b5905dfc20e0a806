"""Probes a model for the relations that it obeys, and for those that it almost obeys."""

from pinneapple_check.suggest.testing import Suggestions, suggest
from pinneapple_check.suggest.text import render

__all__ = ["Suggestions", "render", "suggest"]
