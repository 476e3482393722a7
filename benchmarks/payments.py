"""The whole command on timed payments with skewed payees, ten for each account.

The plain table has four columns. The wide one adds an id and three categories.

python benchmarks/payments.py pace [--millions 1 10]             time beside DuckDB's bare load
python benchmarks/payments.py capped --millions 30 --gb 2.5      convert and score under `ulimit -d`
python benchmarks/payments.py ray --millions 30                  memory on three Ray nodes, one worker killed

`--folder` keeps the generated files between runs. Mapped files don't count as memory. Linux only.
"""

import argparse
import filecmp
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

import psutil
from reading import bare_load, in_fresh_process, make


def payments(options, millions, name=None):
    name = name or ("cards.csv" if options.wide else "payments.csv")
    n_accounts = int(millions * 100_000)
    folder = options.folder / str(n_accounts)
    folder.mkdir(parents=True, exist_ok=True)
    in_fresh_process(make, folder, [name], n_accounts)
    return folder / name


def run(*arguments, cap=None, watch=list):
    """Seconds, and the peak GB of the command and of each process that `watch` lists meanwhile."""
    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (int(cap * 1e9),) * 2) if cap else None
    words = [sys.executable, "-m", "oddnode", *map(str, arguments)]
    start, peaks = time.perf_counter(), Counter()
    command = psutil.Popen(words, stdout=subprocess.DEVNULL, preexec_fn=limit)
    while command.poll() is None:
        for process in (command, *watch()):
            with suppress(psutil.Error):
                memory = process.memory_info()
                peaks[process.pid] = max(peaks[process.pid], (memory.rss - memory.shared) / 1e9)
        time.sleep(0.05)
    assert command.returncode == 0, words
    return time.perf_counter() - start, peaks.pop(command.pid), peaks


def pace(options):
    scores = "-o", options.folder / "scores.csv"
    events = "--event-scores", options.folder / "events.parquet"
    cases = {
        "Plain": ("payments.csv", scores),
        "Wide": ("cards.csv", scores),
        "Wide, with `--event-scores`": ("cards.csv", scores + events),
    }
    for name, outputs in cases.values():
        run("detect", payments(options, 0.01, name), *outputs)  # compiles the kernels
    print("| Payments | Table | Seconds | DuckDB's load | Ratio | Peak GB |\n" + "|---" * 6 + "|")
    for millions, (case, (name, outputs)) in product(options.millions, cases.items()):
        file = payments(options, millions, name)
        load = min(in_fresh_process(bare_load, [file]) for _ in range(2))
        seconds, peak, _ = run("detect", file, *outputs)
        cells = f"{seconds:.1f} | {load:.2f} | {seconds / load:.1f} | {peak:.2f}"
        print(f"| {millions:g}M | {case} | {cells} |", flush=True)


def capped(options):
    file = payments(options, options.millions[-1])
    graph, scores = file.with_name("graph"), file.with_name("capped.csv")
    for step in (("convert", file, "-o", graph), ("detect", graph, "-o", scores)):
        seconds, peak, _ = run(*step, cap=options.gb)
        print(f"{step[0]} under {options.gb} GB: {seconds:.0f} s, {peak:.2f} GB", flush=True)
    if options.compare:
        compare_with_memory(graph, scores)


def on_ray(options):
    from ray.cluster_utils import Cluster

    from oddnode.engine.cluster import private_ray

    file = payments(options, options.millions[-1])
    graph, scores, killed = file.with_name("graph"), file.with_name("ray.csv"), []
    if not graph.exists():
        run("convert", file, "-o", graph)

    def workers():
        found = [worker for raylet in raylets for worker in raylet.children()]
        with suppress(psutil.Error):
            for worker in found:
                if not killed and "ray::_work" in worker.name() and worker.cpu_times().user > 10:
                    killed.append(worker)
                    worker.kill()
        return found

    with tempfile.TemporaryDirectory() as home, private_ray(Path(home)):
        cluster = Cluster()
        try:
            nodes = [
                cluster.add_node(num_cpus=cpus, object_store_memory=2**30, include_dashboard=False)
                for cpus in (0, 1, 1)
            ]
            raylets = [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in nodes]
            seconds, driver, others = run(
                "detect", graph, "-o", scores, "--ray", cluster.address, watch=workers
            )
        finally:
            cluster.shutdown()
    worker = max(others.values())
    print(f"on Ray: {seconds:.0f} s, driver {driver:.2f} GB, worker {worker:.2f} GB, {len(killed)} killed")
    compare_with_memory(graph, scores)


def compare_with_memory(graph, scores):
    expected = scores.with_name("in-memory.csv")
    seconds, peak, _ = run("detect", graph, "-o", expected)
    is_same = filecmp.cmp(scores, expected, shallow=False)
    print(f"detect without a limit: {seconds:.0f} s, {peak:.2f} GB; the same file: {is_same}")


if __name__ == "__main__":
    cases = {"pace": pace, "capped": capped, "ray": on_ray}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--millions", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--wide", action="store_true", help="the wide table, for capped and ray")
    parser.add_argument("--gb", type=float, default=2.5)
    parser.add_argument("--compare", action="store_true", help="also run without the cap")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = options.folder or Path(scratch)
        cases[options.case](options)
