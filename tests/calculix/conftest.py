import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calculix")
    with tarfile.open(Path(__file__).with_name("jobs.tar.xz")) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def job(solved, project):
    """Lay a job out in the project, with pairs of texts exchanged in its deck."""

    def lay_out(name, *changes):
        shutil.copytree(solved / name, project.root, dirs_exist_ok=True)
        deck = project.root / "job.inp"
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in deck.read_text()
            deck.write_text(deck.read_text().replace(old, new))
        return deck

    return lay_out
