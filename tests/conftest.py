import pytest

from tests.support import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty repository that is the working directory."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
