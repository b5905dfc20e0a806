"""A linter for physics."""
