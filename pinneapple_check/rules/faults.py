"""PC001 to PC004, and PC006: what could not be checked. The engine raises most of these itself."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pinneapple_check.errors import CannotJudge, DeclarationError, ModelFailure, PinneappleError, Unreadable
from pinneapple_check.fields.ending import Unfinished
from pinneapple_check.records import Check, Location, not_run, verdict
from pinneapple_check.rules import claims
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
    if isinstance(error, Unfinished):
        return replace(check, rule="PC005", subject="run", location=Location(str(error.path)), value=1.0)
    if not isinstance(error, Unreadable) or error.path is None:
        return replace(check, subject=target.spec.shown_path, location=target.locate("path"))
    file = target.path(os.fspath(error.path))
    # A line of a text file is the line to change. Otherwise a reviewer can only be shown the declaration.
    location = Location(str(file), error.line) if error.line else target.locate("path")
    return replace(check, subject=target.show(file), location=location or Location(str(file)))


@rule("PC001", "unreadable-target", critical=True, judges=["path"], claim=claims.CHECKABLE, names_cure=True)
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


@rule(
    "PC002",
    "nothing-applied",
    severity="warning",
    claim=claims.RuleClaim(claims.CODE, "Something is declared that can be checked"),
    names_cure=True,
)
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


@rule("PC003", "unusable-declaration", judges=["path"], claim=claims.CHECKABLE, names_cure=True)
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


@rule("PC004", "not-judged", claim=claims.CHECKABLE, names_cure=True)
def not_judged(gap: tuple[str, Sequence[Check]]) -> Iterator[Check]:
    """Something is declared, and no selected rule could judge it.

    Detects: A declared equation, condition, bound, relation or reference for which every rule that tried is
    `not_run`: the reference is missing, the mesh is too coarse to tell, the model returns noise, a timeout
    cut the search to a few rows. It comes once for each declaration, whenever a selected rule meets it.

    Assumes: Whatever is declared is meant to gate the run. A discovered target declares nothing.

    Cannot see: A check that runs and is too weak to fail. `pinneapple mutate` measures that.

    Method: The checks of a target are sorted by the key and the subject that they judge.

    Fix: The message gives the cause and its remedy. To accept the gap, put the rule that could not run in the
    target's `ignore`, or record the finding in the baseline.
    """
    key, tried = gap
    first = tried[0]
    # A data set's checks have the rule for samples as their subject.
    ids = dict.fromkeys(each.subject if each.rule == "PC451" else each.rule for each in tried)
    listed = ", ".join(f'"{id}"' for id in ids if id and not id.startswith("PC0"))
    what = f"`{key}`" if first.subject in ("", key, *ids) else f"`{key}` ({first.subject})"
    others = (f"{each.rule}: {each.message}" for each in tried if each.message != first.message)
    accept = f"add ignore = [{listed}] to the target, or " * bool(listed) + "record it with --write-baseline"
    yield verdict(
        False,
        f"{what} was not judged: {first.message}",
        rule="PC004",
        subject=f"{key}: {first.subject}" if first.subject not in ("", key) else key,
        value=float(len({each.subject for each in tried})),
        tolerance=0.0,
        location=first.location,
        extent={str(first.reason): 1.0},
        notes=[*dict.fromkeys(others), *first.notes, f"to accept that, {accept}"],
        evidence={"reason": first.reason, "not_run": [[each.rule, each.subject] for each in tried]},
    )


@rule("PC006", "unread-file", on=["unread"], severity="warning", claim=claims.CHECKABLE, names_cure=True)
def unread_file(target: Target[Any]) -> Iterator[Check]:
    """Discovery passed over something that looks like a result or a model.

    Detects: In a folder with no declared target: a Git LFS pointer, an empty file, a table that does not
    parse, a link to nothing, and a solver's or a library's format that no reader takes. When such a result is
    named on the command line or declared, it is PC001.

    Assumes: A result shows by its suffix or, if it is a table or a file of arrays, by its names and units.

    Cannot see: A result under an unknown suffix, and anything in a hidden or excluded folder.

    Method: The name and the first bytes of each file are read.

    Fix: The message names the cause. To leave the file out on purpose, add it to `exclude`.
    """
    yield verdict(False, f"{target.spec.path} was not checked; {target.spec.cause}", subject=target.spec.path)
