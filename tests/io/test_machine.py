"""Limits and faults of the machine give one clear line, and leave nothing behind."""

import errno
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import pytest

from oddnode import OddnodeError, memory, read_graph
from oddnode.cli import run
from oddnode.engine import scratch
from oddnode.io.limits import reading

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and devices")
COMMAND = [sys.executable, "-m", "oddnode"]


def shell(line):
    return subprocess.run(["bash", "-c", line, "bash", *COMMAND], capture_output=True, text=True)


def test_the_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"oddnode {version('oddnode')}\n"


@pytest.mark.parametrize(
    ("line", "root", "limit", "used"),
    [("4:cpu,memory:", "memory", "memory.limit_in_bytes", "total_rss"), ("0::", "", "memory.max", "anon")],
)
@pytest.mark.parametrize("limited", ["jobs/7", "jobs", ""])
def test_the_limit_of_a_control_group_or_its_parent(tmp_path, monkeypatch, line, root, limit, used, limited):
    (tmp_path / root / "jobs/7").mkdir(parents=True)
    for group in ("jobs/7", "jobs", ""):
        (tmp_path / root / group / limit).write_text("5000\n" if group == limited else "max\n")
        (tmp_path / root / group / "memory.stat").write_text(f"file 3000\n{used} 1000\n")
    (tmp_path / "own").write_text(f"9:pids:/\n{line}/jobs/7\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_memory() == 4000


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_ulimit_is_seen_and_named(option):
    script = "from oddnode.memory import *; print(available_memory(), more_memory())"
    free, remedy = shell(f'ulimit {option} 400000; "$1" -c "{script}"').stdout.split(maxsplit=1)
    assert 200e6 < int(free) < 400_000 * 1024
    assert f"ulimit {option}" in remedy


@pytest.mark.parametrize(
    ("redirection", "cause"),
    [("> /dev/full", "No space left"), (">&-", "is closed"), ("> >(true)", "Broken pipe")],
)
@pytest.mark.parametrize("option", ["--version", "--help"])
def test_standard_output_that_takes_nothing(option, redirection, cause):
    done = shell(f'exec {redirection}; wait $! 2> /dev/null; "$@" {option}')
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert cause in done.stderr


def test_files_are_written_although_standard_output_is_full(save, tmp_path):
    edges = save("e.csv", "source,target\na,b\n")
    done = shell(f'"$@" convert {edges} -o {tmp_path}/g > /dev/full')
    assert done.stderr.endswith("Error: Cannot write to standard output: No space left on device.\n")
    assert read_graph(tmp_path / "g").n_edges == 1


def test_sigterm_removes_scratch_files(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "describe", "-"], env=environment, **pipes) as command:
        while command.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.05)
        command.send_signal(signal.SIGTERM)
        assert (command.wait(), command.stderr.read().strip()) == (128 + signal.SIGTERM, b"")
    assert not list(tmp_path.iterdir())


def test_a_full_scratch_disk_is_named_and_the_earlier_output_stays(save, tmp_path, monkeypatch, capsys):
    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    output = str(tmp_path / "g")
    assert run(["convert", str(save("e.csv", "source,target\na,b\n")), "-o", output]) == 0
    monkeypatch.setattr(scratch, "ALWAYS_IN_MEMORY", 0)
    monkeypatch.setattr(scratch, "available_memory", lambda: 0)
    monkeypatch.setattr(os, "posix_fallocate", no_room)
    assert run(["convert", str(save("e.csv", "source,target\na,b\nb,c\n")), "-o", output]) == 1
    assert "No space left on device. Free some space there, or set TMPDIR" in capsys.readouterr().err
    assert read_graph(output).n_edges == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["e.csv", "g"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "set TMPDIR"),
        (RuntimeError("Out of Memory Error: failed to allocate"), "does not fit in memory"),
    ],
)
def test_a_full_machine_is_not_blamed_on_the_file(error, message):
    with pytest.raises(OddnodeError, match=message), reading("e.csv", "table"):
        raise error
