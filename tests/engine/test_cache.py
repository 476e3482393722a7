"""Cached kernels never outlive what they were made from, and a faulty cache costs only time."""

import errno
import importlib
import logging
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from oddnode.kernels import stamps
from oddnode.kernels.cache import KernelCache

FILES = {
    "caller": """
import settings
from callee import scaled
from machine import constant
from oddnode.kernels import kernel

@kernel
def compute(pair):
    return scaled(pair.first) + settings.OFFSETS[1] + constant()
""",
    "callee": """
from oddnode.kernels import kernel
from settings import FACTOR

@kernel
def scaled(value):
    return value * FACTOR
""",
    "settings": """
from collections import namedtuple
import numpy as np

FACTOR, OFFSETS, UNUSED = 2, np.array([0, 100]), "a"
Pair = namedtuple("Pair", "first second")
""",
    "machine": """
from numba import extending, types

def _value():
    return 1000

@extending.intrinsic
def constant(_):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, _value())
""",
}


class Project:
    """Four files of kernels, imported afresh for each run."""

    def __init__(self, folder):
        self.folder = folder
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        file = self.folder / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))

    def run(self):
        """The result, and whether it came from the cache."""
        stamps.file_digest.cache_clear()
        importlib.invalidate_caches()
        try:
            caller = importlib.import_module("caller")
            return caller.compute(caller.settings.Pair(3, 4)), bool(caller.compute.stats.cache_hits)
        finally:
            for name in (*FILES, "moved"):
                sys.modules.pop(name, None)


@pytest.fixture
def project(tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(KernelCache, "warned", False)
    caplog.set_level(logging.WARNING, "oddnode")
    project = Project(tmp_path)
    assert project.run() == (1106, False)
    return project


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("caller", "+ constant", "- constant", -894),
        ("callee", "value * FACTOR", "value + FACTOR", 1105),
        ("settings", "= 2,", "= 3,", 1109),
        ("settings", "100", "200", 1206),
        ("machine", "1000", "2000", 2106),
    ],
    ids=["itself", "callee", "callee's constant", "array in a module", "intrinsic's helper"],
)
def test_a_kernel_is_compiled_again_when_something_that_it_uses_changes(project, name, old, new, expected):
    project.edit(name, old, new)
    assert [project.run(), project.run()] == [(expected, False), (expected, True)]
    assert len(list(project.folder.rglob("caller.*.kernel"))) == 1


def test_the_order_of_a_named_tuples_fields_counts(project):
    project.edit("settings", "first second", "second first")
    assert project.run() == (1108, False)


def test_a_callee_may_move_to_another_file(project):
    (project.folder / "callee.py").rename(project.folder / "moved.py")
    project.edit("caller", "from callee", "from moved")
    assert project.run() == (1106, False)


def test_other_edits_keep_the_cache(project):
    project.edit("settings", '"a"', '"b"')
    project.edit("caller", "import settings", "# A comment.\nimport settings")
    assert project.run() == (1106, True)


def test_a_failed_write_never_brings_back_the_old_code(project, caplog, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    project.edit("settings", "= 2,", "= 3,")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    assert [project.run(), project.run()] == [(1109, False), (1109, False)]
    [line] = caplog.messages
    assert "No space left" in line


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data[:-900] + b"!" + data[-899:]])
def test_a_damaged_file_is_rebuilt(project, caplog, damage):
    [file] = project.folder.rglob("caller.*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [project.run(), project.run()] == [(1106, False), (1106, True)]
    [line] = caplog.messages
    assert "is being rebuilt" in line


def test_another_process_finds_the_cache(project):
    program = "import caller as c; c.compute(c.settings.Pair(3, 4)); assert c.compute.stats.cache_hits"
    environment = os.environ | {"NUMBA_CACHE_DIR": numba.config.CACHE_DIR, "PYTHONHASHSEED": "random"}
    subprocess.run([sys.executable, "-c", program], cwd=project.folder, env=environment, check=True)
