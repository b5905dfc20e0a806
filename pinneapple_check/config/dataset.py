"""`[[dataset]]`: many samples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

from pinneapple_check.config.result import LayoutSpec
from pinneapple_check.config.target import paths_among
from pinneapple_check.config.values import PathText
from pinneapple_check.schema import Several


class DatasetSpec(LayoutSpec):
    kind: ClassVar[str] = "dataset"

    test: PathText | None = None
    inputs: Several[str] = ()

    def files(self) -> Iterator[str]:
        yield from super().files()
        yield from paths_among(self.test)
