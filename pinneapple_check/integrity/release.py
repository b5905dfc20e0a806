"""Writing manifests, keys and signatures."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from pinneapple_check.errors import UsageError
from pinneapple_check.files import relative, walk, write_atomically
from pinneapple_check.integrity import signatures
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.manifest import (
    format_manifest,
    is_inside,
    read_manifest,
    real,
    sha256,
    signature_of,
    without_signatures,
)


def record(manifest: Path, paths: Sequence[Path], excluded: Callable[[Path], bool]) -> str:
    """Record `paths`, or the manifest's whole folder, and say what changed. Other entries are kept."""
    folder = manifest.parent
    paths = paths or [folder]
    files = [file for file in _files(paths) if real(file) != real(manifest) and not excluded(file)]
    for file in (file for file in files if not is_inside(file, folder)):
        raise UsageError(
            f"{relative(file)} leads outside the manifest's folder: move it inside, or list less"
        )
    entries = read_manifest(manifest) if manifest.is_file() else []
    if entries and not any(entry.digest for entry in entries):
        raise UsageError(f"{relative(manifest)} is no manifest, and would be lost: choose another name")
    before = {
        Path(os.path.normpath(entry.name)).as_posix(): entry.digest for entry in entries if entry.digest
    }
    renewed = [Path(os.path.normpath(path)) for path in paths]
    after = {
        name: digest
        for name, digest in before.items()
        if is_inside(folder / name, folder)
        and not any(Path(os.path.normpath(folder / name)).is_relative_to(path) for path in renewed)
    }
    try:
        after.update({relative(file, folder): sha256(file) for file in files})
    except OSError as error:
        raise UsageError(f"cannot read {relative(error.filename)}: {error.strerror}") from None
    if not after:
        raise UsageError(f"there is no file to record in {relative(folder)}")
    write_atomically(manifest, format_manifest(after))
    changed = sum(before[name] != after[name] for name in before.keys() & after.keys())
    added, removed = len(after.keys() - before.keys()), len(before.keys() - after.keys())
    return f"{len(after)} listed ({added} new, {changed} changed, {removed} removed)"


def make_key(path: Path) -> Path:
    """Write a private key that only its owner can read, and give the path of its public half."""
    public = path.with_suffix(".pub")
    if public == path:
        raise UsageError(f"{relative(path)} is the name for the public half: choose one such as release.pem")
    for file in (file for file in (path, public) if os.path.lexists(file)):
        raise UsageError(f"{relative(file)} exists, and a key is never replaced: choose another name")
    secret, open_half = signatures.new_key_pair()
    write_atomically(path, secret, mode=0o600)
    write_atomically(public, open_half)
    return public


def sign_files(paths: Sequence[Path], key_file: Path, password: bytes, guard: Guard | None) -> list[Path]:
    """Sign all or none. A key whose signatures `guard` would refuse is an error."""
    key, files = signatures.private_key(key_file, password), _files(paths)
    if paths and not files:
        raise UsageError(f"there is no file to sign in {relative(paths[0])}, and a .sig is never signed")
    public = guard.public_key if guard and any(map(guard.is_signed, files)) else None
    if public and public.is_file() and key.public_key() != signatures.public_key(public):
        raise UsageError(f"{relative(key_file)} is not the private half of {relative(public)}: use that one")
    try:
        signed = {signature_of(file): signatures.sign(key, file) for file in files}
    except OSError as error:
        raise UsageError(f"cannot read {relative(error.filename)}: {error.strerror}") from None
    for file, signature in signed.items():
        write_atomically(file, signature)
    return list(signed)


def _files(paths: Sequence[Path]) -> list[Path]:
    for path in (path for path in paths if not path.exists()):
        raise UsageError(f"there is no file or folder {relative(path)}")
    return without_signatures(file for path in paths for file in walk(path))
