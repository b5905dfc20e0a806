"""Python doors."""
