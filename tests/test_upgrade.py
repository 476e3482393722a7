"""An upgrade by pip, which leaves the last release's compiled code behind."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[1]
RELEASE = "c4b3456"


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_an_upgrade_over_a_cache_gives_the_scores_of_a_fresh_install(tmp_path):
    archive = tmp_path / "release.tar"
    if subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=CHECKOUT, check=False).returncode:
        pytest.skip(f"the checkout's history lacks {RELEASE}")
    venv.create(tmp_path / "env")
    python, [site] = tmp_path / "env/bin/python", (tmp_path / "env").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    plain = {name: text for name, text in os.environ.items() if name not in ("PYTHONPATH", "NUMBA_CACHE_DIR")}

    def install(source):
        pip = sys.executable, "-m", "pip", "--python", python
        run(*pip, "install", "--no-deps", "--force-reinstall", source, env=plain)

    def demo(python, method, env):
        words = "-m", "oddnode", "demo", "--method", method, "-o", "scores.csv"
        said = run(python, *words, cwd=tmp_path, env=env).stderr
        return (tmp_path / "scores.csv").read_text(encoding="utf-8"), "Compiling" in said

    install(archive)
    for method in ("auto", "scala"):
        demo(python, method, plain)
    install(CHECKOUT)
    assert list(site.rglob("*.nbc"))  # the release's cache
    for method in ("auto", "scala"):
        expected, _ = demo(sys.executable, method, None)
        assert [demo(python, method, plain) for _ in range(2)] == [(expected, True), (expected, False)]
