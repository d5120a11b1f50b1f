import subprocess
import sys

import pytest

from sidestep import SidestepError
from sidestep.io.locks import lock_output


def test_second_holder_is_rejected_and_lock_file_is_deleted(tmp_path):
    output = tmp_path / "new" / "scores.csv"
    with lock_output(output):
        for _ in range(2):
            with pytest.raises(SidestepError, match=r"scores\.csv: is in use by another run"), lock_output(output):
                pass
    assert list(output.parent.iterdir()) == []


def test_lock_and_temp_files_of_killed_process_are_removed(tmp_path):
    code = "import os, pathlib, sidestep.io.locks as m\nwith m.lock_output(pathlib.Path('scores.csv')): os._exit(0)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    (tmp_path / ".scores.csv.0123abcd.part").touch()
    with lock_output(tmp_path / "scores.csv"):
        pass
    assert list(tmp_path.iterdir()) == []


def test_unwritable_directory_error_names_output(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SidestepError, match=r"out\.csv: cannot be written"), lock_output(tmp_path / "file" / "out.csv"):
        pass
