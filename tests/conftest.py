import pytest

from tests.support import Project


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
