import errno
import os

import pytest

from pinneapple_check.errors import UsageError
from pinneapple_check.files import decode, expand, walk, write_atomically


def test_a_full_disk_keeps_the_earlier_file(tmp_path, monkeypatch):
    report = tmp_path / "report.json"
    write_atomically(report, "earlier")

    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fdopen", full)
    with pytest.raises(UsageError, match="No space left"):
        write_atomically(report, "later")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.json", "earlier")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["x,T [°C]\n0,1\n", "a='é'", "q [W/m²];µ\n1,5;2\n", "plain", ""])
def test_text_is_read_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", "text")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "text"


def test_a_glob_sorts_numbers_by_value_and_a_plain_name_is_no_glob(tmp_path):
    for name in ("t10.csv", "t0.25.csv", "t0.5.csv", "t2.csv", "[a].csv"):
        (tmp_path / name).touch()
    assert [path.stem for path in expand(tmp_path, "t*.csv")] == ["t0.25", "t0.5", "t2", "t10"]
    assert expand(tmp_path, "[a].csv") == [tmp_path / "[a].csv"]


def test_a_walk_leaves_out_environments_and_hidden_folders(project):
    for name in ("a/b.txt", "env/pyvenv.cfg", "env/lib/c.txt", ".hidden/d.txt"):
        project.write(name, "")
    assert list(walk(project.root)) == [project.root / "a/b.txt"]
