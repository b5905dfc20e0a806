import hashlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from pinneapple_check.errors import Unreadable, UsageError
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.manifest import read_manifest
from pinneapple_check.integrity.release import make_key, record, sign_files
from tests.support import checks_of, fired, the_check

MANIFEST = '[integrity]\nmanifest = "models/SHA256SUMS"\n'
SIGNED = 'public-key = "key.pub"\nsigned = ["models/*.txt"]\n'
MODEL = (
    '[[model]]\nname = "m"\npath = "models/model.py:f"\ndomain = { x = [0, 1] }\nbounds = { y = [0, 9] }\n'
)
needs_tools = pytest.mark.skipif(
    not all(map(shutil.which, ["sha256sum", "openssl"])), reason="needs the tools"
)


def shell(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


def write_manifest(*paths):
    return record(
        Path("models/SHA256SUMS").absolute(), [Path(path).absolute() for path in paths], lambda _: False
    )


@pytest.fixture(autouse=True)
def release(project):
    project.write("models/weights.txt", "2")
    project.write(
        "models/model.py",
        "open('ran', 'w')\nw = float(open('models/weights.txt').read())\nf = lambda x: {'y': w * x}",
    )
    write_manifest()


@needs_tools
@pytest.mark.parametrize("options", ["", "--binary", "--tag"])
def test_manifests_go_both_ways(project, options):
    for name in ("with space", "back\\slash", "line\nbreak", "größe", "deep/er"):
        project.write(f"models/{name}", name)
    project.write("pinneapple.toml", MANIFEST)
    assert "7 listed (5 new" in project.cli("manifest").stdout
    shell("cd models && sha256sum --strict -c SHA256SUMS")
    shell(f"cd models && find . -type f ! -name SHA256SUMS -exec sha256sum {options} {{}} + > SHA256SUMS")
    assert [(check.rule, check.passed) for check in project.check().checks] == [
        ("PC801", True),
        ("PC804", True),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(project, encoding):
    path = Path("models/SHA256SUMS")
    lines = [line[:64].upper() + line[64:] for line in path.read_text().splitlines()]
    path.write_bytes("\r\n".join(["# release", "", *lines]).encode(encoding))
    assert not project.check(MANIFEST).findings


@needs_tools
@pytest.mark.parametrize(
    ("algorithm", "sign", "verify"),
    [
        (
            "ed25519",
            "pkeyutl -sign -rawin -inkey key.pem -in {0} -out {0}.sig",
            "pkeyutl -verify -rawin -pubin -inkey key.pub -in {0} -sigfile {0}.sig",
        ),
        (
            "EC -pkeyopt ec_paramgen_curve:P-256",
            "dgst -sha256 -sign key.pem -out {0}.sig {0}",
            "dgst -sha256 -verify key.pub -signature {0}.sig {0}",
        ),
    ],
)
def test_signatures_go_both_ways(project, algorithm, sign, verify):
    pytest.importorskip("cryptography")
    file = "models/weights.txt"
    shell(
        f"openssl genpkey -algorithm {algorithm} -out key.pem; openssl pkey -in key.pem -pubout -out key.pub"
    )
    assert "has no signature" in the_check(project.check(MANIFEST + SIGNED), "PC802").message
    shell(f"openssl {sign.format(file)}")
    assert not project.check().findings
    project.write(file, "3")
    assert fired(project.check()) == {"PC801", "PC802"}
    assert project.cli("sign", "--key", "key.pem").stdout == f"{file}.sig\n"
    shell(f"openssl {verify.format(file)}")


def test_keys_are_never_replaced_or_confused(project):
    pytest.importorskip("cryptography")
    make_key(Path("key.pem"))
    make_key(Path("other.pem"))
    assert Path("key.pem").stat().st_mode & 0o077 == 0
    with pytest.raises(UsageError, match="never replaced"):
        make_key(Path("key.pem"))
    guard = Guard(project.root, public_key="key.pub", signed=["models"])
    with pytest.raises(UsageError, match="not the private half"):
        sign_files(guard.signed, Path("other.pem"), b"", guard)
    sign_files(guard.signed, Path("other.pem"), b"", None)
    assert "does not verify" in the_check(project.check(MANIFEST + SIGNED), "PC802").message


def test_a_changed_file_keeps_its_model_from_loading_even_if_the_rule_is_ignored(project):
    project.write("models/weights.txt", "3")
    report = project.check(MANIFEST + MODEL)
    assert [check.location for check in checks_of(report, "PC801", "models/weights.txt")] == [
        ("models/SHA256SUMS", 2)
    ] * 2
    assert "not loaded, because models/weights.txt" in the_check(project.check(ignore="PC8"), "PC001").message
    assert not Path("ran").exists()
    assert write_manifest("models/weights.txt") == "2 listed (0 new, 1 changed, 0 removed)"
    assert not project.check().findings
    assert Path("ran").exists()


def test_a_manifest_with_a_bad_signature_vouches_for_nothing(project):
    pytest.importorskip("cryptography")
    make_key(Path("key.pem"))
    sign_files([Path("models/SHA256SUMS")], Path("key.pem"), b"", None)
    project.write("models/weights.txt", "3")
    write_manifest()
    toml = f'{MANIFEST}public-key = "key.pub"\nsigned = ["models/SHA256SUMS"]\n{MODEL}'
    assert fired(project.check(toml)) == {"PC802"}
    assert fired(project.check(ignore="PC802")) == {"PC001"}
    assert not Path("ran").exists()


def test_the_hash_of_one_target(project):
    digest = hashlib.sha256(Path("models/model.py").read_bytes()).hexdigest()
    assert the_check(project.check(f'{MODEL}sha256 = "{"0" * 64}"'), "PC801").location == (
        "pinneapple.toml",
        6,
    )
    assert not Path("ran").exists()
    assert the_check(project.check(f'{MODEL}sha256 = "{digest}"'), "PC801").passed


def test_the_bytes_that_are_returned_are_the_bytes_that_were_checked(project, monkeypatch):
    guard, file = Guard(project.root, manifest="models/SHA256SUMS"), project.root / "models/weights.txt"
    assert guard.read(file) == b"2"
    monkeypatch.setattr(Path, "read_bytes", lambda _: b"3")  # as if swapped between two reads
    with pytest.raises(Unreadable, match="not loaded"):
        guard.read(file)


@pytest.mark.parametrize("name", ["../outside", "link", "{root}/outside"])
def test_an_entry_outside_the_folder_is_refused(project, name):
    Path("models/link").symlink_to(project.write("outside", ""))
    project.write("models/SHA256SUMS", f"{hashlib.sha256().hexdigest()}  {name.format(root=project.root)}\n")
    assert "outside its folder" in the_check(project.check(MANIFEST), "PC801").message
    with pytest.raises(UsageError, match="outside"):
        write_manifest()


def test_a_link_in_place_of_a_listed_file_is_not_loaded(project):
    Path("models/model.py").rename("elsewhere.py")
    Path("models/model.py").symlink_to("../elsewhere.py")
    assert "not loaded" in the_check(project.check(MANIFEST + MODEL, ignore="PC8"), "PC001").message
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "lists no file"), ("abc  x\n", "not 64"), (f"{'0' * 64}  gone\n", "no such file")],
)
def test_a_manifest_that_proves_nothing_fails(project, text, words):
    project.write("models/SHA256SUMS", text)
    assert words in the_check(project.check(MANIFEST), "PC801").message


def test_unlisted_files_warn_unless_excluded(project):
    project.write("models/notes/extra.json", "{}")
    check = the_check(project.check(MANIFEST), "PC804")
    assert (check.status, check.subject) == ("warn", "models/notes/extra.json")
    assert not project.check(f'{MANIFEST}[check]\nexclude = ["*.json"]').findings


def test_a_damaged_manifest_gives_entries_or_marked_lines():
    random, path = np.random.default_rng(0), Path("models/SHA256SUMS")
    original = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(200):
        data = original.copy()
        data[random.integers(len(data), size=3)] = random.integers(256, size=3)
        path.write_bytes(data.tobytes())
        guard = Guard(Path.cwd(), manifest=str(path))
        assert all(
            guard.entry(entry).message and len(entry.digest) in (0, 64) for entry in read_manifest(path)
        )


def test_a_manifest_without_configuration_lies_above_all_that_it_lists(project):
    project.write("more/c.txt", "c")
    Path("pinneapple.toml").unlink(missing_ok=True)
    for arguments in (["models", "more"], []):
        assert project.cli("manifest", *arguments).stdout.startswith("SHA256SUMS: ")
    assert "more/c.txt" in Path("SHA256SUMS").read_text()


def test_signing_nothing_is_an_error(project):
    make_key(Path("key.pem"))
    Path("empty").mkdir()
    with pytest.raises(UsageError, match="no file to sign"):
        sign_files([Path("empty")], Path("key.pem"), b"", None)
