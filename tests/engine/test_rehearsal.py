"""A command that has to compile gets help from other processes, which end with it."""

import psutil
import pytest

from oddnode.cli.rehearsal import rehearsal
from oddnode.engine.workers import threads
from oddnode.kernels import kernel


def rehearsals():
    children = psutil.Process().children()
    return [one for one in children if one.status() != "zombie" and "oddnode.cli.rehearsal" in one.cmdline()]


def compile_something():
    kernel(eval("lambda: 1"))()  # it has no file, and so no cache


@pytest.mark.parametrize("jobs", [1, 3])
def test_rehearsals_start_at_the_first_compilation_and_keep_to_the_jobs(jobs):
    with threads(jobs), rehearsal():
        assert not rehearsals()
        compile_something()
        compile_something()
        assert len(rehearsals()) == jobs - 1
    assert not rehearsals()


@pytest.mark.slow
def test_a_rehearsal_fills_the_cache_and_imports_nothing_from_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numpy.py").write_text("raise SystemExit(1)")
    with threads(2), rehearsal():
        compile_something()
        [process] = rehearsals()
        assert process.wait(300) == 0
    assert list(tmp_path.rglob("lockstep.*.kernel"))
