"""Writes the files of the examples for PC801 to PC804: python rules/make_integrity.py"""

import pickle
import platform
import tempfile
from pathlib import Path

import numpy as np

from pinneapple_check.integrity.release import make_key, record, sign_files

HERE = Path(__file__).absolute().parent
COEFFICIENTS = "c,m,n\n0.023,0.8,0.4\n"
"""Of the Dittus-Boelter correlation, Nu = c Re^m Pr^n."""


class CallsOut:
    def __reduce__(self):
        return platform.python_version, ()  # harmless, and on no allow-list


def release(rule, name, declaration='manifest = "{0}/SHA256SUMS"'):
    folder = HERE / rule / name
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.iterdir():
        stale.unlink()
    (folder / "coefficients.csv").write_text(COEFFICIENTS)
    (HERE / rule / f"{name}.toml").write_text(f"[integrity]\n{declaration.format(name)}\n")
    return folder


def list_files(folder):
    record(folder / "SHA256SUMS", [], lambda _: False)


with tempfile.TemporaryDirectory() as secret:
    key = Path(secret, "release.pem")
    public = make_key(key).read_bytes()
    for name in ("good", "bad"):
        list_files(release("PC801", name))
        list_files(release("PC804", name))
        signed = release("PC802", name, 'public-key = "release.pub"\nsigned = ["{0}/*.csv"]')
        sign_files([signed], key, b"", None)
        pickled = release("PC803", name)
        content = np.array([0.023, 0.8, 0.4]) if name == "good" else CallsOut()
        (pickled / "coefficients.csv").unlink()
        (pickled / "coefficients.pkl").write_bytes(pickle.dumps(content))
        list_files(pickled)

(HERE / "PC802/release.pub").write_bytes(public)
for rule in ("PC801", "PC802"):
    (HERE / rule / "bad/coefficients.csv").write_text(COEFFICIENTS.replace("0.4", "0.3"))
(HERE / "PC804/bad/correction.csv").write_text("factor\n1.1\n")
