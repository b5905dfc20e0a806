"""What rules look at: a declaration together with the model or data that it names."""

from importlib import import_module
from typing import Any

from pinneapple_check.targets.base import Session, Target

__all__ = ["Session", "Target", "target_class"]

_CLASSES = {
    "model": "model:ModelTarget",
    "result": "result:ResultTarget",
    "dataset": "dataset:DatasetTarget",
    "study": "study:StudyTarget",
    "artefact": "artefact:ArtefactTarget",
    "setup": "setup:SetupTarget",
    "unread": "base:Target",
    "integrity": "artefact:ReleaseTarget",
}


def target_class(kind: str) -> type[Target[Any]]:
    """Imported on first use, so that a run pays only for the kinds that it has."""
    module, name = _CLASSES[kind].split(":")
    found: type[Target[Any]] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
