"""The built wheel, installed outside the checkout and made read-only."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
TESTS = Path(__file__).parent

EVERY_DETECTOR = """
import numpy as np, graphs, oddnode
from oddnode.detectors import METHODS, detector_class
assert "installed" in oddnode.__file__
parts = graphs.communities(planted=True)
graph, before = graphs.build(parts), parts.attributes.copy()
for method in METHODS:
    assert np.isfinite(detector_class(method)().fit(graph).decision_scores_).all(), method
assert (parts.attributes == before).all() and (graph.attributes == before).all()
"""


def test_a_wheel_runs_the_demo_and_every_detector(tmp_path):
    site = tmp_path / "installed"
    environment = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{TESTS}", "XDG_CACHE_HOME": str(tmp_path)}

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done

    python("-m", "build", "--wheel", "--outdir", tmp_path, TESTS.parent)
    python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, *tmp_path.glob("*.whl"))
    assert (site / "share/doc/oddnode/docs/tutorial-analyst.md").is_file()
    assert "](docs/" not in next(site.glob("*.dist-info/METADATA")).read_text(encoding="utf-8")
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # a file in its place keeps even root from caching there

    first = python(site / "bin" / "oddnode", "demo", "--report", "report.html")
    assert "Compiling" in first.stderr
    assert "ROC-AUC" in first.stdout
    assert "acct-" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Compiling" not in python(site / "bin" / "oddnode", "demo").stderr
    python("-c", EVERY_DETECTOR)
