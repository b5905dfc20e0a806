"""Numbers as spreadsheets and solvers print them."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinneapple_check.errors import Unreadable

ABSENT = frozenset(("", "na", "n/a", "#n/a", "null", "none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"))
_FAILED = re.compile(r"#(?:div/0|num|value)!|[-+]?(?:nan\(.*\)|1\.#(?:qnan|snan|ind)\d*)")
_PLAIN = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "d": "e", "\N{INFINITY}": "inf", "_": "?"}
    | dict.fromkeys("'\N{RIGHT SINGLE QUOTATION MARK}")
)
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")
_GROUPED = {
    mark: re.compile(rf"[-+(]?[1-9]\d{{0,2}}(?:[{mark}]\d\d)*(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?[)%]?")
    for mark, other in (",.", ".,")
}
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD](?=[-+\d])|(?=[-+]\d{3}(?!\S)))")
"""`1.5D3`, and `0.1-100`, where a third digit has pushed the letter out."""
_WINDOWS_WORD = re.compile(r"1\.#(QNAN|SNAN|IND|INF)\d*")
_MANTISSA = re.compile(r"(?<![\w.,+-])[-+]?[0.]*+(\d[\d.]*)")


def to_number(cell: str, decimal: str = ".") -> float | None:
    """The value of a cell that is not absent, or `None` for text."""
    text = _SPACED_THOUSANDS.sub("", cell.strip().lower())
    text = text if text.isascii() else text.translate(_FULL_WIDTH)
    if _FAILED.fullmatch(text):
        return float("nan")
    text = text.translate(_PLAIN)
    thousands = "," if decimal == "." else "."
    if thousands in text:
        if not _GROUPED[thousands].fullmatch(text):
            return None
        text = text.replace(thousands, "")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    try:
        return float(text.replace(decimal, ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    return to_number(cell) is not None or to_number(cell, ",") is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that some cell can only be read with. `1,234` settles nothing."""
    for cell in cells:
        if "," in cell or "." in cell:
            with_point, with_comma = to_number(cell) is not None, to_number(cell, ",") is not None
            if with_point != with_comma:
                return "." if with_point else ","
    return None


def parse_numbers(text: str, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """Numbers between white space, as programs write them."""
    if not text or text.isspace():
        return np.zeros(0, dtype)
    with suppress(ValueError, DeprecationWarning):
        return _split(text, dtype)
    with suppress(ValueError, DeprecationWarning):
        text = _WINDOWS_WORD.sub(lambda word: "inf" if word[1] == "INF" else "nan", text)
        values = _split(_FORTRAN_EXPONENT.sub("e", text), np.dtype(float))
        if dtype.kind == "f" or (values.astype(dtype) == values).all():
            return values.astype(dtype)
    raise Unreadable(f"'{name}' holds text that is no number of its type: write it again")


def _split(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    with warnings.catch_warnings(action="error"):  # older releases of NumPy only warn, and stop there
        return np.fromstring(text, dtype, sep=" ")


def significant_digits(text: str) -> int | None:
    """The most digits that any number in `text` has. Round numbers alone say nothing of rounding."""
    if len(text) > 4000:  # values on a boundary are often round, so look at the middle as well
        text = text[:2000] + " " + text[len(text) // 2 : len(text) // 2 + 2000]
    most = max((len(digits.replace(".", "")) for digits in _MANTISSA.findall(text)), default=0)
    return most if 3 <= most < 16 and "." in text else None


def reports_failure(cell: str) -> bool:
    """Whether a cell holds what a script writes for a run that gave no number."""
    return bool(re.fullmatch(r"(?i)fail(ed|ure)?|diverged|crash(ed)?|error|timeout|(not |un)converged", cell))
