"""A program that reads CSV rows on standard input and writes them on standard output."""

from __future__ import annotations

import csv
import io
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pinneapple_check.callables.answers import BadAnswer
from pinneapple_check.callables.columns import Columns, as_matrix, rows_of
from pinneapple_check.errors import PinneappleError, Unreadable
from pinneapple_check.files import decode
from pinneapple_check.records.secrecy import masked

FREE_BYTES, BYTES_PER_ROW = 2**26, 2**12
"""A program may write 64 MiB, and 4 KiB more for each row."""
_NUMBER = re.compile(r"[\s\"]*[-+]?(\.?\d|nan\b|inf(inity)?\b)", re.IGNORECASE)
_PLAIN = str.maketrans(',;"dD', "   ee")
"""Separators and quotes become spaces. Fortran writes 1.5D+02."""


class ProgramFailure(PinneappleError):
    def __init__(self, message: str, notes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.notes = notes


class Program:
    """Takes columns, and starts the program once for each batch, without a shell."""

    takes_columns = True

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        inputs: Sequence[str],
        outputs: Sequence[str],
        parse_table: Callable[[str], Any],
    ) -> None:
        self.parse_table = parse_table
        self.name, self.folder, self.inputs, self.outputs = arguments[0], folder, inputs, outputs
        own = folder.absolute() / self.name
        program = shutil.which(str(own) if "/" in self.name else self.name)
        if program is None:
            cure = "build or install it"
            if own.is_file():
                cure = "make it executable" if "/" in self.name else f"write it as ./{self.name}"
            raise Unreadable(f"cannot run the program {self.name}: {cure}")
        self.arguments = [program, *arguments[1:]]
        self._headers = [True, False]

    def __call__(self, columns: Columns) -> Any:
        """The rows go with a header, unless the first call shows that the program takes none."""
        failures: list[Exception] = []
        for header in self._headers:
            try:
                answer = self._answer(
                    self._run(self._rows(columns, header), rows_of(columns)), rows_of(columns)
                )
            except (ProgramFailure, BadAnswer) as failure:
                failures.append(failure)
            else:
                self._headers = [header]
                return answer
        raise failures[0]

    def _rows(self, columns: Columns, header: bool) -> str:
        """Numbers have the shortest digits that read back exactly. A field's entries are `a_0`, ..."""
        flat = {name: columns[name].reshape(rows_of(columns), -1) for name in self.inputs or columns}
        names = [
            f"{name}_{index}" if columns[name].ndim > 1 else name
            for name, entries in flat.items()
            for index in range(entries.shape[1])
        ]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [names] * header + as_matrix(list(flat.values())).tolist()
        )
        return text.getvalue()

    def _run(self, text: str, rows: int) -> str:
        limit = FREE_BYTES + BYTES_PER_ROW * rows
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as remarks:
            given.write(text.encode())
            given.seek(0)
            try:
                process = subprocess.Popen(
                    self.arguments, cwd=self.folder, stdin=given, stdout=subprocess.PIPE, stderr=remarks
                )
            except OSError as error:
                raise Unreadable(f"cannot run the program {self.name}: {error.strerror}") from None
            with process:
                assert process.stdout is not None
                if len(output := process.stdout.read(limit + 1)) > limit:
                    process.kill()
                    raise Unreadable(
                        f"{self.name} wrote over {limit >> 20} MiB for {rows} rows: write only the table"
                    )
            if status := process.returncode:
                remarks.seek(max(0, remarks.seek(0, io.SEEK_END) - 2000))
                end = (
                    f"exited with status {status}" if status > 0 else f"crashed ({signal.strsignal(-status)})"
                )
                raise ProgramFailure(f"{self.name} {end}", decode(remarks.read()).splitlines()[-8:])
        return decode(output)

    def _answer(self, text: str, rows: int) -> Any:
        """A matrix where there is no header, and else named columns."""
        if not (lines := [line for line in text.splitlines() if line.strip()[:1] not in ("", "#")]):
            raise BadAnswer("wrote nothing on standard output: write a row there for each sample")
        try:
            if _NUMBER.match(lines[0]):
                answer: Any = np.loadtxt([line.translate(_PLAIN) for line in lines], ndmin=2)
                found = len(answer)
            else:
                table = self.parse_table(text)
                answer = {name: table.column(name) for name in self.outputs} or table.columns
                found = table.rows
        except (PinneappleError, ValueError) as error:
            raise BadAnswer(f"wrote no usable table ({error}); it begins {masked(text)[:60]!r}") from None
        if found != rows:
            raise BadAnswer(f"wrote {found} row{'s' * (found != 1)} for {rows} samples: write one for each")
        return answer
