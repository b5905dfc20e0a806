"""Stored fields in memory: what every reader gives and every calculus back end takes."""
