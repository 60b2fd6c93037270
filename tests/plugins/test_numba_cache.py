"""Workers of one plugin start and run at the same time, and share its cache."""

import os
from pathlib import Path

import numba  # noqa: F401  Nothing is kept for a process without it.

from harness.calling.numba_cache import NumbaCache


def folder_of_a_worker(*files):
    cache = NumbaCache("kernel.py")
    with cache.in_force():
        for file in files:
            cache.depends_on(str(file))
        folder = Path(os.environ["NUMBA_CACHE_DIR"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "entry.nbi").write_text("compiled")
    return folder


def test_a_worker_that_starts_removes_nothing_that_another_may_be_using(tmp_path):
    (helper := tmp_path / "helper.py").write_text("1")
    folders = [folder_of_a_worker(), folder_of_a_worker(helper)]
    helper.write_text("2")
    folders.append(folder_of_a_worker(helper))
    assert len(set(folders)) == 3
    assert all((folder / "entry.nbi").exists() for folder in folders)
    assert folder_of_a_worker(helper) == folders[-1]


def test_an_edit_to_a_file_that_only_an_earlier_worker_imported_is_noticed(tmp_path):
    (one := tmp_path / "one.py").write_text("1")
    (other := tmp_path / "other.py").write_text("1")
    shared = folder_of_a_worker(one)
    assert folder_of_a_worker(other) == shared
    one.write_text("2")
    assert folder_of_a_worker(other) != shared


def test_an_old_stale_folder_is_removed(tmp_path):
    (helper := tmp_path / "helper.py").write_text("1")
    stale = folder_of_a_worker(helper)
    helper.write_text("2")
    os.utime(stale, (0, 0))
    folder_of_a_worker(helper)
    assert not stale.exists()


def test_an_emptied_entry_is_not_used(tmp_path):
    (helper := tmp_path / "helper.py").write_text("1")
    damaged = folder_of_a_worker(helper)
    (damaged / "entry.nbi").write_text("")
    assert folder_of_a_worker(helper) != damaged
