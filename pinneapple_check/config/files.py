"""The targets that are files and nothing more."""

from __future__ import annotations

from typing import ClassVar

from pinneapple_check.config.target import TargetSpec


class ArtefactSpec(TargetSpec):
    """A discovered model file, which is scanned and never loaded."""

    kind: ClassVar[str] = "artefact"


class SetupSpec(TargetSpec):
    """A discovered case of a solver that has not run."""

    kind: ClassVar[str] = "setup"

    region: str | None = None


class UnreadSpec(TargetSpec):
    """What discovery passed over."""

    kind: ClassVar[str] = "unread"

    cause: str


class ReleaseSpec(TargetSpec):
    """Everything that `[integrity]` covers, as one target."""

    kind: ClassVar[str] = "integrity"
