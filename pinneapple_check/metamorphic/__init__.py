"""Metamorphic relations."""
