"""From what a `path` names (Python code, a model file or a program) to something that can be called."""
