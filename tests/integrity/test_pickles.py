"""Every payload here would only make a folder named `ran`, in the test's own folder."""

import argparse
import bz2
import gzip
import io
import lzma
import os
import pickle
import tarfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from pinneapple_check.errors import Unreadable
from pinneapple_check.integrity import scanning
from pinneapple_check.integrity.allowed import only_allowed
from pinneapple_check.integrity.guard import Guard
from pinneapple_check.integrity.recognition import is_model_file
from tests.support import fired, the_check


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


PAYLOAD, HARMLESS = pickle.dumps(Payload()), pickle.dumps({"weights": np.arange(3.0)})
MKDIR = f"{os.mkdir.__module__}.mkdir"


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("inner")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def saved(save, value):
    save(stream := io.BytesIO(), value)
    return stream.getvalue()


def dumped(value, **options):
    joblib = pytest.importorskip("joblib")
    return saved(lambda stream, value: joblib.dump(value, stream, **options), value)


def scan(data, name="m.pkl", allow=()):
    return next(Guard(Path.cwd(), allow_pickle=allow).pickles(Path(name), data), None)


WRAPPINGS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "tar": tarred,
    "odd member": lambda data: zipped({"notes.txt": data}),
    "nested": lambda data: zipped({"a": zipped({"b": gzip.compress(data)})}),
    "second in a row": lambda data: HARMLESS + data,
    "also a zip": lambda data: data + zipped({"a": b""}),
    "zip after a pickle": lambda data: HARMLESS + zipped({"a.pkl": data}),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("name", ["m.joblib", "m.bin"])
def test_content_decides_through_every_wrapping(wrapping, name):
    assert scan(WRAPPINGS[wrapping](PAYLOAD), name).evidence["refused"] == [MKDIR]
    assert scan(WRAPPINGS[wrapping](HARMLESS), name).passed


@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol(protocol):
    assert not scan(pickle.dumps(Payload(), protocol), "m.bin").passed
    assert scan(pickle.dumps([np.eye(2), {1}, 1j, b"b", np.float32(1)], protocol)).passed


@pytest.mark.parametrize("protocol", [0, 2, 4])
def test_joblib_arrays_are_stepped_over(protocol):
    arrays = [np.frombuffer(PAYLOAD, np.uint8), np.array(["ab"]), np.zeros(2, "f4,S3"), np.zeros(1, "M8[s]")]
    arrays += [np.array([None, "a"]), np.asfortranarray(np.eye(3)), np.empty(0), np.array(1.0)]
    assert scan(dumped(arrays, protocol=protocol)).passed
    for hidden in ([*arrays, Payload()], np.array([Payload()])):
        assert scan(dumped(hidden, protocol=protocol, compress=3)).evidence["refused"] == [MKDIR]


def test_a_checkpoint_may_hold_its_arguments():
    assert scan(pickle.dumps({"args": argparse.Namespace(rate=0.1, data=Path("train.h5"))})).passed
    assert not scan(pickle.dumps({"args": argparse.Namespace(rate=Payload())})).passed


def test_arrays_of_objects_hold_pickles():
    assert scan(saved(np.savez, np.arange(9.0)), "m.npz") is None
    assert scan(saved(np.savez, np.array([Payload()])), "m.npz").evidence["refused"] == [MKDIR]


@pytest.mark.parametrize(
    "data",
    [
        b"(S'ran'\nios\nmkdir\n.",
        b"(cos\nmkdir\nS'ran'\no.",
        b"\x80\x04\x8c\x0bcollections\x8c\x15OrderedDict.__class__\x93.",
        b"\x80\x04\x8c\x02os\x94\x8c\x05numpy0\x8c\x05dtype\x93.",
        b"\x80\x04cbuiltins\nstr\n)R\x8c\x01a\x93.",
        b"\x80\x02\x82\x01.",
        b"cnumpy\nndarray\n}b.",
        b"cbuiltins\nobject\n)R)R.",
        HARMLESS[:-5],
        gzip.compress(HARMLESS)[:-9],
        zipped({"data.pkl": HARMLESS}).replace(b"data.pkl", b"dota.pkl", 1),
        b"",
        b"version https://git-lfs.github.com/spec/v1\n",
    ],
)
def test_other_ways_to_a_name_and_what_cannot_be_parsed(data):
    assert not scan(data).passed


@pytest.mark.parametrize("text", [b"cd\n1\n.5\n", b"cat\ndog\n", b"class A:\n  pass\n", b"x^2 + y", b"N."])
def test_text_is_no_pickle(text):
    assert scan(text, "notes.txt") is None


def test_a_torchscript_name_needs_its_definition():
    members = {
        "m/data.pkl": b"\x80\x02c__torch__.net\nNet\n)\x81.",
        "m/code/__torch__/net.py": "class Net(Module):",
    }
    assert scan(zipped(members), "m.pt").passed
    assert not scan(zipped({**members, "m/code/__torch__/net.py": "class Other(Module):"}), "m.pt").passed


def test_skops_names_are_judged_too():
    schema = '{"__module__": "os", "__class__": "mkdir", "__loader__": "FunctionNode"}'
    assert scan(zipped({"schema.json": schema}), "m.skops").evidence["refused"] == ["os.mkdir"]


def test_limits(monkeypatch):
    monkeypatch.setattr(scanning, "FREE_BYTES", 2**20)
    monkeypatch.setattr(scanning, "FREE_OPCODES", 1000)
    assert "unpacks to over" in scan(bz2.compress(bytes(2**22))).message
    assert "opcodes" in scan(gzip.compress(b"N0" * 10**5)).message
    data = HARMLESS
    for _ in range(12):
        data = gzip.compress(data)
    assert "nest over" in scan(data).message


def test_damage_never_escapes_as_an_exception():
    random = np.random.default_rng(0)
    originals = [dumped([np.eye(2), np.array([None])]), *(wrap(PAYLOAD) for wrap in WRAPPINGS.values())]
    for original in originals:
        for _ in range(60):
            data = np.frombuffer(original, np.uint8).copy()
            data[random.integers(len(data), size=2)] = random.integers(256, size=2)
            check = scan(data.tobytes())
            assert check is None or check.subject == "m.pkl"


def test_the_loader_is_held_to_the_list_as_well(project):
    with pytest.raises(Unreadable, match="stopped at"), only_allowed(()):
        pickle.loads(PAYLOAD)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "keys",
    [
        'path = "m.joblib"',
        'path = "m.py:f"\nagrees-with = "m.joblib"',
        'path = "m.py:f"\nensemble = ["m.joblib"]',
    ],
)
def test_a_refused_file_runs_nothing_even_if_the_rule_is_ignored(project, keys):
    Path("m.joblib").write_bytes(PAYLOAD)
    project.write("m.py", "f = lambda x: x")
    toml = f"[[model]]\n{keys}\ndomain = {{ x = [0, 1] }}\n"
    assert fired(project.check(toml)) == {"PC803"}
    assert (
        f"not loaded, because m.joblib would import {MKDIR}"
        in the_check(project.check(ignore="PC8"), "PC001").message
    )
    assert not Path("ran").exists()
    pytest.importorskip("joblib")
    project.check(f'{toml}[integrity]\nallow-pickle = ["{MKDIR}"]')
    assert Path("ran").exists()


def test_discovered_files_are_scanned_and_never_loaded(project):
    Path("bad.pkl").write_bytes(PAYLOAD)
    Path("good.pkl").write_bytes(HARMLESS)
    report = project.check(paths=".")
    assert [(check.rule, check.subject, check.passed) for check in report.checks] == [
        ("PC803", "bad.pkl", False),
        ("PC803", "good.pkl", True),
    ]
    assert not Path("ran").exists()


@pytest.mark.parametrize("protocol", [0, 1, 2, 5])
@pytest.mark.parametrize(
    "wrap", [bytes, gzip.compress, zlib.compress, lzma.compress, lambda data: zipped({"m/data.pkl": data})]
)
def test_a_pickle_under_another_name_is_recognised(tmp_path, protocol, wrap):
    (tmp_path / "model.bin").write_bytes(wrap(pickle.dumps(Payload(), protocol)))
    assert is_model_file(tmp_path / "model.bin")


def test_other_files_are_not_taken_for_models(tmp_path):
    for data in (b"cat\ndog\nbird\n", b"x,y\n1,2\n", b"", gzip.compress(b"1 2"), saved(np.savez, np.ones(3))):
        (tmp_path / "data.bin").write_bytes(data)
        assert not is_model_file(tmp_path / "data.bin")
    assert is_model_file(tmp_path / "forest.PKL.bz2")
