import tarfile

import pytest

from tests.support import Project

# Debian 12's Python 3.11.2 has no filters, and 3.12 warns unless one is chosen.
if hasattr(tarfile, "data_filter"):
    tarfile.TarFile.extraction_filter = staticmethod(tarfile.data_filter)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty repository that is the working directory."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """No test sees another's results, or the developer's."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("PINNEAPPLE_CACHE_DIR", str(folder))
    return folder
