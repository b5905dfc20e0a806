"""`[integrity]`, and the targets that are files and nothing more."""

from __future__ import annotations

from typing import ClassVar

from pinneapple_check.config.target import TargetSpec
from pinneapple_check.config.values import PathText
from pinneapple_check.schema import Several, Table


class IntegritySpec(Table):
    manifest: PathText | None = None
    public_key: PathText | None = None
    signed: Several[PathText] = ()
    allow_pickle: Several[str] = ()


class ArtefactSpec(TargetSpec):
    """A discovered model file, which is scanned and never loaded."""

    kind: ClassVar[str] = "artefact"


class ReleaseSpec(TargetSpec):
    """Everything that `[integrity]` covers, as one target."""

    kind: ClassVar[str] = "integrity"
