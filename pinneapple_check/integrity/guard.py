"""One project's hashes, signatures and allow-list, applied to files or to the bytes about to be loaded."""

from __future__ import annotations

import hashlib
import io
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinneapple_check.errors import Unreadable
from pinneapple_check.files import expand, refuse_placeholder, relative, walk
from pinneapple_check.integrity import manifest as manifests
from pinneapple_check.integrity.manifest import ManifestEntry, is_inside, real, sha256, signature_of
from pinneapple_check.records import Check, Location, verdict

if TYPE_CHECKING:
    from pinneapple_check.integrity.scanning import Scan

_RECORD_AGAIN = "restore the file or, if the change is meant, run `pinneapple manifest`"


class Guard:
    """Where a method takes `data`, it judges those bytes, and not what the file holds by now."""

    def __init__(
        self,
        root: Path,
        *,
        manifest: str | None = None,
        public_key: str | None = None,
        signed: Sequence[str] = (),
        allow_pickle: Collection[str] = (),
        pinned: Mapping[Path, str] | None = None,
    ) -> None:
        self.root, self.allow_pickle = root, allow_pickle
        self.manifest = root / manifest if manifest else None
        self.public_key = root / public_key if public_key else None
        self.patterns = signed
        self.pinned = {real(file): digest for file, digest in (pinned or {}).items()}

    def show(self, file: Path) -> str:
        return relative(file, self.root)

    def read(self, file: Path) -> bytes:
        """The file's bytes, if their hashes and signature hold."""
        data = file.read_bytes()
        refuse_placeholder(file, data[:64])
        self.insist(self.hashes(file, data))
        self.insist(self.signatures([file], data))
        return data

    def insist(self, checks: Iterable[Check]) -> None:
        for check in (check for check in checks if check.is_finding):
            raise Unreadable(f"not loaded, because {check.message}")

    def evidence(self, files: Collection[Path]) -> Iterator[Path]:
        """The manifest, key and signatures that bear on these files."""
        listed = [self.manifest] if self.manifest and any(map(self.is_covered, files)) else []
        signed = [file for file in (*files, *listed) if self.is_signed(file)]
        yield from (*listed, *map(signature_of, signed))
        if signed and self.public_key:
            yield self.public_key

    @cached_property
    def entries(self) -> list[ManifestEntry]:
        if self.manifest is None:
            return []
        if not self.manifest.is_file():
            raise Unreadable(f"there is no manifest {self.show(self.manifest)}: run `pinneapple manifest`")
        return manifests.read_manifest(self.manifest)

    @cached_property
    def _listed(self) -> dict[Path, list[ManifestEntry]]:
        found: dict[Path, list[ManifestEntry]] = {}
        for entry in (entry for entry in self.entries if entry.digest):
            for alias in _aliases(self.file_of(entry)):
                found.setdefault(alias, []).append(entry)
        return found

    def file_of(self, entry: ManifestEntry) -> Path:
        assert self.manifest is not None
        file = self.manifest.parent / entry.name  # a space at the end is more often an editor's than a name's
        return file if os.path.lexists(file) else self.manifest.parent / entry.name.rstrip()

    def is_covered(self, file: Path) -> bool:
        folders = _aliases(self.manifest.parent) if self.manifest else ()
        return any(alias.is_relative_to(folder) for alias in _aliases(file) for folder in folders)

    def entries_of(self, file: Path) -> list[ManifestEntry]:
        return sorted({entry for alias in _aliases(file) for entry in self._listed.get(alias, ())})

    def hashes(self, file: Path, data: bytes | None = None) -> Iterator[Check]:
        if expected := self.pinned.get(real(file)):
            yield self._compare(file, data, expected, "`sha256`", "restore the file, or update `sha256`")
        if self.is_covered(file):
            # A line that cannot be read may be the one that lists this file.
            entries = self.entries_of(file) or [entry for entry in self.entries if not entry.digest][:1]
            yield from (self.entry(entry, data) for entry in entries)

    def entry(self, entry: ManifestEntry, data: bytes | None = None) -> Check:
        assert self.manifest is not None
        manifest, location = self.show(self.manifest), Location(str(self.manifest), entry.line)
        if not entry.digest:
            message = (
                f"{manifest} has a line that is not 64 hexadecimal digits, two spaces and a name: fix it"
            )
            return verdict(False, message, subject=manifest, location=location)
        file = self.file_of(entry)
        if not is_inside(file, self.manifest.parent):
            message = f"{manifest} lists {entry.name}, which lies outside its folder: move the file inside"
        elif not file.is_file():
            message = f"{self.show(file)} is in {manifest}, but there is no such file: {_RECORD_AGAIN}"
        else:
            return self._compare(file, data, entry.digest, manifest, _RECORD_AGAIN, location)
        return verdict(False, message, subject=self.show(file), location=location)

    def _compare(
        self,
        file: Path,
        data: bytes | None,
        expected: str,
        record: str,
        cure: str,
        at: Location | None = None,
    ) -> Check:
        found = sha256(file) if data is None else hashlib.sha256(data).hexdigest()
        name, holds = self.show(file), found == expected
        change = f"has the SHA-256 {found[:12]}..., and {record} says {expected[:12]}...: {cure}"
        message = f"{name} matches {record}" if holds else f"{name} {change}"
        return verdict(
            holds, message, subject=name, location=at, evidence={"sha256": found, "expected": expected}
        )

    def matches(self, pattern: str) -> list[Path]:
        found = (file for path in expand(self.root, pattern) for file in walk(path))
        return manifests.without_signatures(found)

    @cached_property
    def signed(self) -> list[Path]:
        return list(dict.fromkeys(file for pattern in self.patterns for file in self.matches(pattern)))

    @cached_property
    def _signed_as(self) -> dict[Path, Path]:
        return {alias: file for file in self.signed for alias in _aliases(file)}

    def is_signed(self, file: Path) -> bool:
        return real(file) in self._signed_as

    @cached_property
    def _key(self) -> Any:
        from pinneapple_check.integrity.signatures import public_key

        assert self.public_key is not None
        return public_key(self.public_key)

    def signatures(self, files: Sequence[Path], data: bytes | None = None) -> Iterator[Check]:
        """Of those files that must be signed, and of the manifest that vouches for any of them."""
        yield from (
            self._signature(self._signed_as[real(file)], data) for file in files if self.is_signed(file)
        )
        manifest = self.manifest
        if (
            manifest
            and manifest not in files
            and self.is_signed(manifest)
            and any(map(self.is_covered, files))
        ):
            yield self._signature(manifest, None)

    def _signature(self, file: Path, data: bytes | None) -> Check:
        from pinneapple_check.integrity.signatures import read_small, verifies

        name, key, signature = self.show(file), self._key, signature_of(file)
        if not signature.is_file():
            return verdict(
                False, f"{name} has no signature {signature.name}: run `pinneapple sign`", subject=name
            )
        if verifies(key, read_small(signature), file if data is None else data):
            return verdict(True, f"{name} is signed by the declared key", subject=name)
        message = f"the signature of {name} does not verify: the file changed since, or another key signed it"
        return verdict(False, f"{message}; restore it, or run `pinneapple sign`", subject=name)

    def pickles(self, file: Path, data: bytes | None = None) -> Iterator[Check]:
        """Nothing for a file that holds no pickle."""
        from pinneapple_check.integrity.scanning import Scan

        with (
            file.open("rb") if data is None else io.BytesIO(data) as stream,
            warnings.catch_warnings(action="ignore"),
        ):
            scan = Scan(stream, file.name)
        if scan.holds_objects or scan.faults:
            yield self._judge_scan(self.show(file), scan)

    def _judge_scan(self, file: str, scan: Scan) -> Check:
        from pinneapple_check.integrity.allowed import is_allowed

        refused = {
            str(name): at for name, at in scan.names.items() if not is_allowed(name, self.allow_pickle)
        }
        if not (refused or scan.faults):
            return verdict(True, f"{file} imports only allowed names ({len(scan.names)})", subject=file)
        names = [name[:120] for name in list(refused)[:50]]
        if refused:
            listed = ", ".join(names[:3]) + (f" and {len(refused) - 3} more" if len(refused) > 3 else "")
            message = f"{file} would import {listed}, outside the allow-list"
            cure = "export the model to ONNX, or add what you trust to `allow-pickle` under [integrity]"
        else:
            message, cure = f"{file} cannot be shown safe: {scan.faults[0]}", "fetch or save the file again"
        notes = [f"{name} is in {refused[name]}" for name in names[:5] if refused.get(name)]
        notes += scan.faults[0 if refused else 1 : 5]
        return verdict(False, f"{message}; {cure}", subject=file, notes=notes, evidence={"refused": names})


def _aliases(file: Path) -> set[Path]:
    """By its name and by where it leads, so that a link in a file's place escapes nothing."""
    return {Path(os.path.normpath(file.absolute())), real(file)}
