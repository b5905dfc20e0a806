"""The built-in kinds of physics, and how a declaration's names get their meaning."""
