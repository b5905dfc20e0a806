"""PC801 to PC804: whether the files are the released ones, and safe to load."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import DeclarationError
from pinneapple_check.files import walk
from pinneapple_check.records import Check, Location, verdict
from pinneapple_check.rules import claims
from pinneapple_check.rules.registry import rule, variant
from pinneapple_check.targets import Target

if TYPE_CHECKING:
    from pinneapple_check.integrity.guard import Guard
    from pinneapple_check.targets.model import ModelTarget

_DECLARED = ("model", "result", "dataset", "study")


def _guard(target: Target[Any]) -> Guard:
    from pinneapple_check.targets.artefact import guard_of

    return guard_of(target)


def _files(target: Target[Any]) -> list[Path]:
    return list(dict.fromkeys(file for path in target.files() for file in walk(path) if file.is_file()))


def _passes_as_one(checks: Iterable[Check], summary: str) -> Iterator[Check]:
    """Every finding, then one check for all the files that pass."""
    passed = []
    for check in checks:
        if check.passed:
            passed.append(check)
        else:
            yield check
    yield from [verdict(True, f"{len(passed)} {summary}", subject="files")] if len(passed) > 1 else passed


@rule(
    "PC801",
    "hash-mismatch",
    on=_DECLARED,
    critical=True,
    stage="before-load",
    decisive=True,
    claim=claims.RELEASED,
    names_cure=True,
)
def hash_mismatch(target: Target[Any]) -> Iterator[Check]:
    """A file is not the one whose hash was recorded.

    Detects: A file whose SHA-256 differs from the target's `sha256` or from its line in the manifest, a
    listed file that is missing, an entry that leads outside the manifest's folder, and a line that is no
    entry. A model that reads such a file is not loaded, even if this rule is ignored.

    Assumes: The manifest is as `sha256sum` writes it, with names relative to its own folder.

    Cannot see: A file and its hash that were changed together. Sign the manifest against that (PC802).

    Method: SHA-256 (FIPS 180-4), read as a stream.

    Fix: Restore the file. If the change is meant, run `pinneapple manifest` or update `sha256`.
    """
    if target.spec.sha256 or target.project.integrity.manifest:
        guard = _guard(target)
        if target.spec.sha256 and not guard.pinned:
            raise DeclarationError(
                f"`sha256` is the hash of one file, and {target.spec.shown_path} names no single file of the "
                "project: list the files in a manifest, under [integrity]",
                ("sha256",),
            )
        checks = (check for file in _files(target) if file != guard.manifest for check in guard.hashes(file))
        located = (replace(check, location=check.location or target.locate("sha256")) for check in checks)
        yield from _passes_as_one({check.message: check for check in located}.values(), "hashes match")


@variant("PC801", on=["integrity"])
def manifest_mismatch(target: Target[Any]) -> Iterator[Check]:
    guard = _guard(target)
    if guard.manifest and not guard.entries:
        name = guard.show(guard.manifest)
        message = f"{name} lists no file: run `pinneapple manifest`"
        yield verdict(False, message, subject=name, location=Location(str(guard.manifest)))
    yield from _passes_as_one(map(guard.entry, guard.entries), "files match the manifest")


@rule(
    "PC802",
    "bad-signature",
    on=_DECLARED,
    critical=True,
    stage="before-load",
    decisive=True,
    claim=claims.RELEASED,
    names_cure=True,
)
def bad_signature(target: Target[Any]) -> Iterator[Check]:
    """A file that must be signed has no signature, or one that does not verify.

    Detects: A file that matches `signed` and whose `<file>.sig` is missing or was not made over these bytes
    with the private half of `public-key`, and a pattern in `signed` that matches nothing. A model that
    reads such a file, or a file in such a manifest, is not loaded, even if this rule is ignored.

    Assumes: Whoever can change the files cannot change the public key or the configuration.

    Cannot see: An older file that is put back with its own signature, or a stolen key.

    Method: Ed25519 (RFC 8032), or ECDSA on P-256 with SHA-256 (FIPS 186), in the forms of `openssl`.

    Fix: Restore the file. If the change is meant, run `pinneapple sign --key KEY`.
    """
    if target.project.integrity.signed:
        yield from _passes_as_one(_guard(target).signatures(_files(target)), "signatures verify")


@variant("PC802", on=["integrity"])
def unsigned_release(target: Target[Any]) -> Iterator[Check]:
    guard, at = _guard(target), target.locate("signed")
    for pattern in (pattern for pattern in guard.patterns if not guard.matches(pattern)):
        message = f"no file matches signed = '{pattern}': restore the files, or correct the pattern"
        yield verdict(False, message, subject=pattern, location=at)
    for check in _passes_as_one(guard.signatures(guard.signed), "signatures verify"):
        yield replace(check, location=at)


@rule(
    "PC803",
    "unsafe-pickle",
    on=["model"],
    critical=True,
    stage="before-load",
    claim=claims.RELEASED,
    names_cure=True,
)
def unsafe_pickle(target: ModelTarget) -> Iterator[Check]:
    """Loading a model file would import something outside the allow-list.

    Detects: A pickle or skops file that names anything but the listed classes and functions of Python,
    NumPy, SciPy, pandas, scikit-learn and PyTorch; code in the graph of a `torch.export` archive; and a
    file that cannot be parsed. Pickles are found by content, through compression and inside archives. The
    file is not loaded, even if this rule is ignored.

    Assumes: The listed names do no harm when they are called with a file's arguments.

    Cannot see: What a TorchScript or exported graph computes, a fault in an allowed library, or a pickle
    that a Python target opens itself. Those are programs, to be trusted by hash or signature.

    Method: The opcodes are followed with stand-ins for objects, so nothing is imported or called. Names
    must match exactly. A name under `__torch__` must be defined in its archive's own `code/`.

    Fix: Export the model to ONNX. If you trust the file, add each name to `allow-pickle` in `[integrity]`.
    """
    for file in (file for file in target.model_files() if file.is_file()):
        for check in target.guard.pickles(file):
            yield replace(check, location=target.locate("path"))


@variant("PC803", on=["artefact"])
def unsafe_artefact(target: Target[Any]) -> Iterator[Check]:
    name = target.spec.path
    for file in _files(target):
        yield from list(_guard(target).pickles(file)) or [
            verdict(True, f"{name} holds no pickle", subject=name)
        ]


@variant("PC803", on=["integrity"])
def unsafe_release(target: Target[Any]) -> Iterator[Check]:
    guard = _guard(target)
    checks = (check for file in _files(target) for check in guard.pickles(file))
    yield from _passes_as_one(checks, "files import only allowed names")


@rule(
    "PC804",
    "unlisted-file",
    on=["integrity"],
    severity="warning",
    stage="before-load",
    claim=claims.RELEASED,
    names_cure=True,
)
def unlisted_file(target: Target[Any]) -> Iterator[Check]:
    """A file lies in the manifest's folder, and the manifest does not list it.

    Detects: A file at any depth under the manifest's folder that has no entry, apart from `.sig` files and
    what `exclude` names.

    Assumes: The manifest covers its whole folder.

    Cannot see: Files in hidden folders, in virtual environments or behind a link to a folder.

    Method: The folder's listing is compared with the manifest's.

    Fix: Remove the file, or run `pinneapple manifest` to record it.
    """
    from pinneapple_check.integrity.manifest import files_to_list

    guard = _guard(target)
    if guard.manifest is None:
        return
    manifest, at = guard.show(guard.manifest), Location(str(guard.manifest))
    files = files_to_list(guard.manifest, target.project.excludes)
    unlisted = [guard.show(file) for file in files if not guard.entries_of(file)]
    for name in unlisted:
        message = f"{name} is not in {manifest}: remove it, or run `pinneapple manifest`"
        yield verdict(False, message, subject=name, location=at)
    if not unlisted:
        yield verdict(True, f"{manifest} lists every file of its folder", subject=manifest)
