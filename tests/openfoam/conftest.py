import shutil
import tarfile

import pytest

from tests.openfoam.make_cases import ARCHIVE
from tests.support import ROOT


@pytest.fixture(scope="session")
def solved(tmp_path_factory):
    """The folder of all cases that OpenFOAM solved. Tests that change one take a copy with `case`."""
    folder = tmp_path_factory.mktemp("openfoam")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def case(solved, project):
    """Copies a case into the project, as the folder `case`."""
    return lambda name: shutil.copytree(solved / name, project.root / "case")


@pytest.fixture
def logged(project):
    """The same for the cases of the rules' examples, which have their logs and monitors."""
    return lambda name: shutil.copytree(ROOT / "rules/cases" / name, project.root / "case")
