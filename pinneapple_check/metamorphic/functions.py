"""Where a file has an expression, Python may have a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pinneapple_check.errors import DeclarationError
from pinneapple_check.expressions import Expression


class PythonFunction(Expression):
    """It takes one dict of columns, else columns by name, else the column `subject` that it replaces."""

    def __init__(self, function: Callable[..., Any], subject: str | None = None, table: bool = False) -> None:
        """With `table` it gives a dict of columns, and otherwise one."""
        self.function, self.subject, self.table = function, subject, table
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):  # such as a NumPy ufunc
            parameters = []
        self._needs = [
            each.name
            for each in parameters
            if each.default is each.empty and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        ]

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        result = self._call(values)
        rows = max((len(value) for value in values.values() if np.ndim(value)), default=1)
        if rows == 1 or not np.isscalar(result):
            return result
        # One number for a batch, as `.mean()` gives, would mix its samples: it is meant for each.
        columns = [name for name, value in values.items() if np.shape(value)[:1] == (rows,)]
        samples = ({**values, **{name: values[name][[row]] for name in columns}} for row in range(rows))
        return np.array([self._call(sample) for sample in samples])

    def _call(self, values: Mapping[str, Any]) -> Any:
        def copies() -> dict[str, Any]:
            return {name: np.copy(value) for name, value in values.items()}

        forms: list[Callable[[], Any]] = [lambda: self.function(copies())]
        if self.subject in values:
            forms.append(lambda: self.function(np.copy(values[str(self.subject)])))
        if self._needs and all(name in values for name in self._needs):
            # A dict goes first, as `x` may name an input too: a column in its place could be misread quietly.
            forms.insert(1, lambda: self.function(**{name: np.copy(values[name]) for name in self._needs}))
        errors = []
        for form in forms:
            try:
                result = form()
            except Exception as error:
                errors.append(error)
                continue
            if isinstance(result, Mapping) if self.table else np.asarray(result).dtype.kind in "biuf":
                return result
        raised = " or ".join(dict.fromkeys(f"{type(error).__name__} ({error})" for error in errors))
        raise DeclarationError(
            f"{self} {f'raised {raised}' if len(errors) == len(forms) else 'gave the wrong kind of answer'}: "
            f"it must take one dict of columns, or columns by name, from {', '.join(values)}, "
            f"and return {'a dict of new values by name' if self.table else 'an array'}"
        ) from next(iter(errors), None)

    def __str__(self) -> str:
        name = getattr(self.function, "__name__", "<lambda>")
        return "the function" if name == "<lambda>" else f"{name}(...)"
