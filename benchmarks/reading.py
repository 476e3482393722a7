"""Time the readers and writers, each in a fresh process, on generated files.

python benchmarks/reading.py [--nodes 1000000] [--folder KEEP_FILES_HERE] [CASE ...]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

from oddnode.io import read_graph, write_graph, write_table

# The files that each case reads: edges, then nodes.
READS = {
    "edges": ["edges.csv"],
    "edges-parquet": ["edges.parquet"],
    "timed-payments": ["payments.csv"],
    "whole-rows": ["cards.csv"],
    "timed-payments-parquet": ["payments.parquet"],
    "timed-payments-integer-ids": ["numbered.csv"],
    "timed-payments-and-accounts": ["payments.csv", "accounts.csv"],
    "edges-and-64-columns": ["edges.csv", "numbers.csv"],
    "edges-and-mixed-columns": ["edges.csv", "accounts.csv"],
    "word-counts": ["citations.csv", "words.csv"],
    "graph-folder": ["graph"],
}
WRITES = {"write-csv": "scores.csv", "write-parquet": "scores.parquet", "write-jsonl": "scores.jsonl"}


def queries(n: int) -> dict[str, str]:
    def pairs(nodes: int) -> str:
        ends = f"'acct-' || hash(i, 1) % {nodes} AS payer, 'acct-' || hash(i, 2) % {nodes} AS payee"
        return f"SELECT {ends} FROM range({10 * nodes}) t(i)"

    def rows(nodes: int, columns: list[str]) -> str:
        return f"SELECT 'acct-' || i AS id, {', '.join(columns)} FROM range({nodes}) t(i)"

    skewed_payments = f"""
        SELECT 'acct-' || hash(i, 1) % {n} AS payer, 'acct-' || floor({n} * random() ** 4)::BIGINT AS payee,
            round(exp(8 * random()), 2) AS amount,
            TIMESTAMP '2026-01-01' + to_seconds(i * 30 * 86400 // {10 * n}) AS "timestamp"
        FROM range({10 * n}) t(i)"""
    whole_rows = """
        'tx-' || (1000000000 + i) AS transaction_id, 'country ' || hash(i, 3) % 50 AS country,
        ['card', 'web', 'app'][1 + i % 3] AS channel, 5000 + hash(i, 4) % 300 AS mcc,"""
    mixed = [
        "round(exp(10 * random()), 2) AS balance",
        "'country ' || hash(i) % 50 AS country",
        "DATE '2015-01-01' + (hash(i) % 3000)::INTEGER AS opened",
        "random() < 0.5 AS active",
        "'Customer number ' || i AS holder",
    ]
    return {
        "edges.csv": pairs(n),
        "edges.parquet": pairs(n),
        "payments.csv": skewed_payments,
        "cards.csv": skewed_payments.replace("SELECT", "SELECT" + whole_rows),
        "payments.parquet": skewed_payments,
        "numbered.csv": skewed_payments.replace("'acct-' || ", ""),
        "numbers.csv": rows(n, [f"round(4 * random() - 2, 6) AS x{at}" for at in range(64)]),
        "accounts.csv": rows(n, mixed),
        "citations.csv": pairs(n // 50),
        "words.csv": rows(n // 50, [f"(random() < 0.01)::INTEGER AS w{at}" for at in range(3000)]),
    }


def make(folder: Path, names: list[str], n: int) -> None:
    for path in (folder / name for name in names):
        if path.name == "graph" and not path.exists():
            make(folder, ["edges.csv", "numbers.csv"], n)
            write_graph(path, read_graph(folder / "edges.csv", folder / "numbers.csv"))
        elif not path.exists():
            duckdb.execute(f"SET enable_progress_bar = false; COPY ({queries(n)[path.name]}) TO '{path}'")


def scores(n: int) -> dict[str, np.ndarray]:
    values = np.random.default_rng(0).random(n)
    nodes = np.strings.add("acct-", np.arange(n).astype(np.dtypes.StringDType()))
    reasons = np.strings.add("balance is 1,204.5, and its neighbours have about 12, like ", nodes)
    return {"node": nodes, "rank": np.arange(n), "score": values, "flagged": values > 0.99, "reason": reasons}


def bare_load(paths: list[Path]) -> float:
    """Seconds that DuckDB takes to load these files into tables, and do nothing else."""
    start = time.perf_counter()
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        for at, path in enumerate(paths):
            db.execute(f"CREATE TABLE t{at} AS FROM '{path}'")
    return time.perf_counter() - start


def measure(case: str, folder: Path, n: int) -> str:
    work: Callable[[], object]
    if case in READS:
        read_graph({"from": ["a"], "to": ["b"], "time": [1]})  # compiles the kernels, or loads them
        work = partial(read_graph, *(folder / name for name in READS[case]))
    else:
        work = partial(write_table, folder / WRITES[case], scores(n))
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    tables = [folder / name for name in READS.get(case, []) if name != "graph"]
    ratio = f"{wall / bare_load(tables):.1f}" if tables else ""
    return f"| {case} | {wall:.1f} | {ratio} | {cpu:.1f} | {peak:.2f} | {result or f'{n:,} rows'} |"


def in_fresh_process(work: Callable[..., object], *arguments: object) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*READS, *WRITES])
    parser.add_argument("--nodes", type=int, default=1_000_000, help="each has ten edges")
    parser.add_argument("--folder", type=Path, help="where to keep the files between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / str(options.nodes)
        folder.mkdir(parents=True, exist_ok=True)
        print("| Case | Seconds | Times DuckDB's load | CPU seconds | Peak GB | Size |\n" + "|---" * 6 + "|")
        for case in options.cases:
            in_fresh_process(make, folder, READS.get(case, []), options.nodes)
            print(in_fresh_process(measure, case, folder, options.nodes), flush=True)


if __name__ == "__main__":
    main()
