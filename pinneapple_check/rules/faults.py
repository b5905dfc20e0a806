"""PC001 to PC003: targets and declarations that could not be checked. The engine raises these itself."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pinneapple_check.errors import CannotJudge, DeclarationError, ModelFailure, PinneappleError, Unreadable
from pinneapple_check.records import Check, Location, not_run, verdict
from pinneapple_check.rules.registry import rule
from pinneapple_check.schema import key_text
from pinneapple_check.targets import Target


def fault(target: Target[Any], error: PinneappleError, subject: str = "") -> Check:
    """The check that stands for an error, so that a rule can report one subject and go on to the next."""
    if isinstance(error, CannotJudge):
        return not_run(str(error), error.reason, subject=subject)
    if isinstance(error, DeclarationError):
        (check,) = unusable_declaration(error)
        key = error.key
        return replace(check, subject=subject or check.subject, location=target.locate(*key) if key else None)
    (check,) = unreadable_target(error)
    if not isinstance(error, Unreadable) or error.path is None:
        return replace(check, subject=target.spec.shown_path, location=target.locate("path"))
    file = target.path(os.fspath(error.path))
    # A line of a text file is the line to change. Otherwise a reviewer can only be shown the declaration.
    location = Location(str(file), error.line) if error.line else target.locate("path")
    return replace(check, subject=target.show(file), location=location or Location(str(file)))


@rule("PC001", "unreadable-target", critical=True)
def unreadable_target(error: PinneappleError) -> Iterator[Check]:
    """A target cannot be read or loaded.

    Detects: A missing, damaged, truncated or oversized file, a function that does not exist, a module that
    fails on import, and a format whose extra is not installed. This rule cannot be switched off or put in a
    baseline.

    Assumes: Paths are relative to the configuration file.

    Cannot see: Damage that leaves a file well-formed, or that lies in a part which no selected rule reads.

    Method: The file is opened by the reader that the other rules use.

    Fix: The message names the cause. Correct the path, write the file again, or install the named extra.
    """
    yield verdict(False, str(error), rule="PC001", notes=getattr(error, "notes", ()))


@rule("PC002", "nothing-applied", severity="warning")
def nothing_applied(target: Target[Any]) -> Iterator[Check]:
    """No rule applied to a target, so its silence means nothing.

    Detects: A target for which the selected rules gave no check at all.

    Assumes: A target is listed in order to be checked.

    Cannot see: Checks that run but are too weak to fail. `pinneapple mutate` measures that.

    Method: The target's checks are counted.

    Fix: Declare what must hold, such as `relations`, `physics`, `bounds` or a `reference`, or select more
    rules.
    """
    message = f"no selected rule applies to {target.spec.label}: declare what must hold, or select more rules"
    yield verdict(False, message, rule="PC002", subject=target.spec.shown_path)


@rule("PC003", "unusable-declaration")
def unusable_declaration(error: DeclarationError) -> Iterator[Check]:
    """A declaration cannot be honoured, so what it asks for was not checked.

    Detects: A patch, field or output that does not exist, a `where` that no sample meets, and a model that
    raises, exits, crashes, returns the wrong shape or outlasts its `timeout`. It is reported whenever a
    selected rule meets it, unless it is ignored; that rule is then `not_run`.

    Assumes: A model accepts every input of its declared domain.

    Cannot see: A declaration that can be honoured and is wrong physics.

    Method: Errors are caught around each rule. Models run in a worker process, which is watched.

    Fix: Correct the name at the line given. For a model, repair it at the input shown, or narrow its
    `domain`.
    """
    sample = error.sample if isinstance(error, ModelFailure) else None
    yield verdict(
        False,
        str(error),
        rule="PC003",
        subject=key_text(error.key),
        notes=error.notes,
        counterexample={"input": sample} if sample else None,
    )
