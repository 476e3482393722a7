"""The monitor's speed, and what it catches beside `detect` with hindsight.

python benchmarks/watch.py pace        large batches and single events, beside river (pip install river)
python benchmarks/watch.py year        a day's batch after 30 days and after 365
ODDNODE_DATA=FOLDER python benchmarks/watch.py catches [bank sparkov launderlab]
"""

import argparse
import resource
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa

import oddnode
from oddnode.detectors.auto.habits import FASHION, SUMMARY
from oddnode.io.loading import read_again
from oddnode.monitor import backtest
from oddnode.monitor.rows import Rows

DAY = 86400


def payments(first_day, n_days, a_day, n_accounts):
    """Payments with an id and two categories, from accounts that each have their usual payees and size."""
    rng, n = np.random.default_rng(first_day), n_days * a_day
    payers = rng.integers(n_accounts, size=n)
    payees = (payers * 31 + rng.zipf(1.6, n) * 977) % (n_accounts // 10)
    times = np.sort(rng.integers(first_day * DAY, (first_day + n_days) * DAY, n))
    return pa.table(
        {
            "transaction_id": np.char.add(f"t{first_day}-", np.arange(n).astype(str)),
            "payer": np.char.add("a", payers.astype(str)),
            "payee": np.char.add("a", payees.astype(str)),
            "time": np.datetime64("2025-01-01", "s") + times,
            "amount": np.round(rng.lognormal(3 + payers % 7 / 4, 0.7), 2),
            "country": rng.choice(["GB", "FR", "ES", "US"], n, p=[0.94, 0.02, 0.02, 0.02]),
            "channel": rng.choice(["card", "transfer", "online"], n),
        }
    )


def timed(call, *arguments, **options):
    """Seconds on the clock, and of all threads' CPU time."""
    began = time.perf_counter(), time.process_time()
    call(*arguments, **options)
    return np.array([time.perf_counter(), time.process_time()]) - began


def half_space_trees(table):
    from river import anomaly

    columns = table.to_pydict()
    features = [
        {
            "amount": min(np.log1p(amount) / 10, 1),
            "hour": moment.hour / 24,
            "home": float(country == "GB"),
            "card": float(channel == "card"),
        }
        for amount, moment, country, channel in zip(
            *map(columns.get, ("amount", "time", "country", "channel")), strict=True
        )
    ]
    trees = anomaly.HalfSpaceTrees(seed=0)
    return timed(lambda: [(trees.score_one(row), trees.learn_one(row)) for row in features])


def pace(options, folder):
    n, n_accounts = options.events, 20_000
    history = payments(0, 10, n // 20, n_accounts)
    model = oddnode.Auto(random_state=0).fit(oddnode.read_graph(history))
    batches = [payments(10 + 20 * at, 20, n // 20, n_accounts) for at in range(3)]
    rows = Rows.of(read_again(model.description_, [batches[0]]))[0]
    summaries, fashion, rates = np.zeros(len(rows.nodes), SUMMARY), np.zeros(1, FASHION), {}
    rates["scores of rows already read"] = n / np.min(
        [timed(model.habits.judge, rows, summaries, rows.node_keys, fashion) for _ in range(3)],
        0,
    )
    with oddnode.Monitor(model, folder / "pace.state") as monitor:
        monitor.update(history, sweep=False)
        singles = payments(70, 1, 2000, n_accounts)
        times = [timed(monitor.update, batch, sweep=False) for batch in batches]
        rates["Monitor.update, from a frame to the state on disk"] = n / np.min(times, 0)
        rates["river's HalfSpaceTrees"] = 10_000 / half_space_trees(history.slice(0, 10_000))
        for name, (by_clock, by_cpu) in rates.items():
            ratio = by_clock / rates["river's HalfSpaceTrees"][0]
            print(f"{name:52}{by_clock:12,.0f} events a second ({by_cpu:,.0f} of CPU), {ratio:.0f} x river")
        frame = singles.slice(1000).to_pandas()
        for form, records in {
            "dict": singles.slice(0, 1000).to_pylist(),
            "pandas frame": [frame[at : at + 1] for at in range(1000)],
        }.items():
            times = 1e3 * np.array(
                [timed(lambda row=row: monitor.update(row, sweep=False).events) for row in records]
            )
            median, (mean, cpu) = np.median(times[:, 0]), times.mean(0)
            print(f"One event as a {form}: median {median:.2f} ms, mean {mean:.2f} ({cpu:.2f} of CPU)")


def a_days_cost(folder, first_day, a_day):
    """The median seconds of a day's batch with its patterns; then the peak MB of one, and of the process."""
    with oddnode.Monitor(oddnode.load(folder / "year.model"), folder / "year.state") as monitor:
        *days, last = (payments(first_day + at, 1, a_day, a_day) for at in range(6))
        times = np.median([timed(monitor.update, rows) for rows in days], 0)
        tracemalloc.start()
        monitor.update(last)
    return (
        *times,
        tracemalloc.get_traced_memory()[1] / 1e6,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
    )


def year(options, folder):
    a_day, taken, costs = options.a_day, 0, []
    model = oddnode.Auto(random_state=0).fit(oddnode.read_graph(payments(0, 30, a_day, a_day)))
    model.save(folder / "year.model")
    for n_days in (30, 365):
        with oddnode.Monitor(model, folder / "year.state") as monitor:
            for at in range(taken, n_days):  # patterns are searched only monthly on the way, to save time
                monitor.update(payments(at, 1, a_day, a_day), sweep=(n_days - at) % 30 == 1)
        with ProcessPoolExecutor(1, get_context("forkserver")) as process:
            costs.append(process.submit(a_days_cost, folder, n_days, a_day).result())
        taken, size = n_days + 6, (folder / "year.state/state.sqlite").stat().st_size / 1e6
        figures = "{:.2f} s ({:.2f} of CPU), {:.0f} MB allocated, {:.0f} MB resident".format(*costs[-1])
        print(f"After {n_days:3} days: {figures}, {size:.0f} MB on disk")
    print(
        "Ratios: time {:.2f}, CPU {:.2f}, allocated {:.2f}, resident {:.2f}".format(*np.divide(*costs[::-1]))
    )


def catches(options, _):
    """`detect` flags a node in the second half if a finding that flags it has its last event there."""
    for name in options.logs or ("bank", "sparkov", "launderlab"):
        graph = oddnode.load_dataset(name)
        middle = (np.nanmin(graph.events.times) + np.nanmax(graph.events.times)) / 2
        middle = middle // DAY * DAY if graph.events.dated else middle
        result = oddnode.Auto(random_state=0).fit(graph).result_
        found = result.findings
        wanted = np.unique(found.nodes[found.flags & (found.ends >= middle)])
        wanted = wanted[result.flagged[wanted] & (graph.labels[wanted] == 1)]
        start = np.datetime64(int(middle), "s") if graph.events.dated else middle
        outcome = backtest(graph, start, model=oddnode.Auto(random_state=0))
        alerted = graph.locate(outcome.alerts["node"].tolist())
        missed = np.setdiff1d(wanted, alerted)
        share = f"{len(wanted) - len(missed)} of the {len(wanted)}"
        print(f"\n{name}: alerts on {share} labelled nodes that detect flags there")
        print("Missed, by their strongest kind:", *(found.at(node)[0].kind for node in missed))
        print("Delay in days, at the quartiles:", np.percentile(outcome.delays, [25, 50, 75]).round(1))
        cells = outcome.figures_as_text()
        for row in (cells, *zip(*cells.values(), strict=True)):
            print(*(f"{cell[:17]:18}" for cell in row), sep="")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pace, year, catches)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=parts)
    parser.add_argument("logs", nargs="*")
    parser.add_argument("--events", type=int, default=1_000_000, help="in a large batch")
    parser.add_argument("--a-day", type=int, default=5000, help="events, and accounts, in the year's log")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[options.what](options, Path(folder))
