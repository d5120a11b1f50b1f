from pathlib import Path

import pytest

from sidestep import SidestepError
from sidestep.io.atomic_write import remove_temp_files, write_atomically


def test_failed_write_preserves_existing_file(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("earlier")
    with pytest.raises(SidestepError, match=r"scores\.csv.*No space left"), write_atomically(path) as temp_path:
        temp_path.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scores.csv", "earlier")]


def test_only_an_empty_directory_is_replaced_under_windows_rename_rules(tmp_path, monkeypatch):
    def replace_like_windows(source, target):
        if target.is_dir():
            raise PermissionError(13, "Access is denied")
        source.rename(target)

    def write_model(content):
        with write_atomically(tmp_path / "model") as temp_path:
            temp_path.mkdir()
            (temp_path / "weights").write_text(content)

    monkeypatch.setattr(Path, "replace", replace_like_windows)
    (tmp_path / "model").mkdir()
    write_model("first")
    with pytest.raises(SidestepError, match="not empty"):
        write_model("second")
    assert (tmp_path / "model" / "weights").read_text() == "first"


def test_symlink_and_permissions_are_preserved(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.touch(0o600)
    link.symlink_to(real)
    with write_atomically(link) as temp_path:
        temp_path.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_temp_files_of_other_outputs_are_not_removed(tmp_path):
    for name in (".a[1].csv.0123abcd.part", ".a1.csv.0123abcd.part"):
        (tmp_path / name).touch()
    remove_temp_files(tmp_path / "a[1].csv")
    assert [file.name for file in tmp_path.iterdir()] == [".a1.csv.0123abcd.part"]
