"""Detached signatures as `openssl` writes them: raw Ed25519, or ECDSA P-256 over SHA-256 in DER."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pinneapple_check.errors import Unreadable
from pinneapple_check.extras import require
from pinneapple_check.integrity.manifest import sha256

MAX_BYTES = 2**16
"""Of a key or a signature."""


def _primitives(name: str) -> Any:
    return require(f"cryptography.hazmat.primitives.{name}", "sign", "a signature")


def read_small(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES)


def public_key(path: Path) -> Any:
    pem = _pem(path)
    if b"PRIVATE KEY" in pem:
        raise Unreadable(
            f"{path.name} is a private key: keep it out of the repository, and name its public half "
            "(openssl pkey -pubout)"
        )
    return _parse(path, "load_pem_public_key", pem)


def private_key(path: Path, password: bytes | None = None) -> Any:
    pem = _pem(path)
    if b"PUBLIC KEY" in pem and b"PRIVATE KEY" not in pem:
        raise Unreadable(f"{path.name} is a public key: signing needs the private one")
    return _parse(path, "load_pem_private_key", pem, password if b"ENCRYPTED" in pem else None)


def _pem(path: Path) -> bytes:
    if not path.is_file():
        raise Unreadable(f"there is no key file {path.name}: correct its path")
    return read_small(path)


def _parse(path: Path, loader: str, *arguments: Any) -> Any:
    load = getattr(_primitives("serialization"), loader)
    try:
        key = load(*arguments)
    except Exception:
        locked = b"ENCRYPTED" in arguments[0]
        cure = "set PINNEAPPLE_KEY_PASSWORD to its password" if locked else "give a key in PEM form"
        raise Unreadable(f"cannot read the key {path.name}: {cure}") from None
    if not type(key).__name__.startswith("Ed25519") and getattr(_curve(key), "name", "") != "secp256r1":
        raise Unreadable(f"{path.name} is neither an Ed25519 nor an ECDSA P-256 key: use one of those")
    return key


def new_key_pair() -> tuple[bytes, bytes]:
    """A private and a public Ed25519 key, in PEM."""
    forms = _primitives("serialization")
    key = _primitives("asymmetric.ed25519").Ed25519PrivateKey.generate()
    return (
        key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()),
        key.public_key().public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo),
    )


def sign(key: Any, content: Path) -> bytes:
    with _message(key, content) as arguments:
        return bytes(key.sign(*arguments))


def verifies(key: Any, signature: bytes, content: Path | bytes) -> bool:
    """`signature` is binary, or that in base64."""
    invalid = require("cryptography.exceptions", "sign", "a signature").InvalidSignature
    with contextlib.suppress(ValueError):
        signature = base64.b64decode(b"".join(signature.split()), validate=True)
    with _message(key, content) as arguments, contextlib.suppress(invalid):
        key.verify(signature, *arguments)
        return True
    return False


def _curve(key: Any) -> Any:
    return getattr(key, "curve", None)


@contextlib.contextmanager
def _message(key: Any, content: Path | bytes) -> Iterator[tuple[Any, ...]]:
    """What `sign` and `verify` take. ECDSA signs a hash; Ed25519 needs the whole file, which is mapped."""
    if _curve(key):
        digest = sha256(content) if isinstance(content, Path) else hashlib.sha256(content).hexdigest()
        hashed = _primitives("asymmetric.utils").Prehashed(_primitives("hashes").SHA256())
        yield bytes.fromhex(digest), _primitives("asymmetric.ec").ECDSA(hashed)
    elif isinstance(content, Path) and content.stat().st_size:
        with content.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            yield (mapped,)
    else:
        yield (b"" if isinstance(content, Path) else content,)
