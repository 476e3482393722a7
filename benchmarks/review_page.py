"""How long the review page and its server take, and how large the report is, on a generated log with a hub.

python benchmarks/review_page.py [--nodes N]

It needs Chromium.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path
from threading import Thread

import httpx
import numpy as np
from playwright.sync_api import sync_playwright

import oddnode
from oddnode.graph.events import Events, Relation
from oddnode.web.desk import Desk
from oddnode.web.server import Server, listen

FIRST_EVENTS, FIRST_ROWS = 2000, 100  # what the page asks for
LOOK = 0.7  # seconds; the page takes no verdict on a case that has only just opened
JUDGE = """key => new Promise((resolve) => {
    const watcher = new MutationObserver(() => requestAnimationFrame(() => setTimeout(resolve)));
    watcher.observe(document.querySelector("#title"), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""
MONTH = 30 * 86_400


def payments(n):
    """About five timed payments for each node, and a hub that all the others pay. Ids are like IBANs."""
    graph, random = oddnode.generate(n, 5 * n, 8, hub_degree=n - 1), np.random.default_rng(0)
    sources, targets = graph.edges.sources(), graph.edges.indices
    is_kept = graph.degrees[sources] + sources / n < graph.degrees[targets] + targets / n  # the smaller pays
    sources, targets = sources[is_kept], targets[is_kept]
    events = Events.from_rows(
        n,
        sources,
        targets,
        [Relation("payments", amount="amount", currency="EUR")],
        times=1.77e9 + random.integers(MONTH, size=len(sources)),
        dated=True,
        values={"amount": random.lognormal(4, 1, len(sources)).round(2)},
    )
    numbers = np.sort(random.choice(10**18, n, replace=False)).astype(np.dtypes.StringDType())
    return graph.replace(events=events, ids=np.strings.add("DE89", np.strings.zfill(numbers, 18)))


def show_times(task, work, cases, cpu_time=time.process_time, before=lambda: None):
    """Wall and CPU seconds. The server runs in this process, so its work counts in both."""
    seconds = []
    for case in cases:
        before()
        cpu, wall = cpu_time(), time.perf_counter()
        work(case)
        seconds.append((time.perf_counter() - wall, cpu_time() - cpu))
    (wall, cpu), (worst_wall, worst_cpu) = np.median(seconds, axis=0), np.max(seconds, axis=0)
    print(f"| {task} | {wall:.3f} | {worst_wall:.3f} | {cpu:.3f} | {worst_cpu:.3f} |", flush=True)


def time_requests(client, review):
    def ask(question, **body):
        return client.post(f"/api/{question}", json=body).raise_for_status()

    def open_node(node):
        return ask("node", id=str(graph.ids[node]), most=FIRST_EVENTS).json()

    def judge_and_go_on(_):
        """The page's own requests, as if it had none of the first rows yet."""
        node = review.queue[0]
        ask("decide", ids=[str(graph.ids[node])], action="anomalous" if graph.labels[node] else "normal")
        ask("standing").json()
        first = np.frombuffer(ask("queue").content, "<i4")[:FIRST_ROWS].tolist()
        ask("nodes", positions=first).json()
        open_node(first[0])

    graph = review.graph
    show_times("Open a top node", open_node, review.case.order[:20])
    show_times("Open any node", open_node, np.random.default_rng(0).integers(graph.n_nodes, size=20))
    show_times("Open one of the five largest hubs", open_node, np.argsort(graph.degrees)[-5:])
    show_times("From a verdict to the next case", judge_and_go_on, range(20))
    for anomalous in (0, 1):
        review.judge(graph.ids[graph.labels == anomalous][:200], anomalous)
    show_times("The same, after 400 more verdicts", judge_and_go_on, range(10))


def time_page(address, review):
    """The same in Chromium, up to the frame that shows the case. CPU adds that of the page's own thread."""

    def cpu_time():
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return time.process_time() + metrics["ThreadTime"]

    def load(_):
        page.goto(address)
        page.wait_for_selector("body[data-view]", timeout=0)

    def judge(_):
        page.evaluate(JUDGE, "a" if review.graph.labels[review.queue[0]] else "n")

    def search(node):
        page.fill("[name=q]", text := str(review.graph.ids[node])[-9:])
        page.keyboard.press("Enter")
        page.wait_for_selector(f"#case h2[title$='{text}']", timeout=0)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        show_times("Browser: load the page (the server's CPU)", load, [0])
        (tools := page.context.new_cdp_session(page)).send("Performance.enable")
        show_times(
            "Browser: from a verdict to the next case", judge, range(20), cpu_time, lambda: time.sleep(LOOK)
        )
        show_times("Browser: the first search", search, [5], cpu_time)
        show_times("Browser: a later search", search, range(5), cpu_time)


def measure(n, folder):
    graph = payments(n)
    model = oddnode.Auto().fit(graph)
    print(f"{n:,} nodes, {len(graph.events):,} events, {model.result_.flagged.sum():,} flagged\n")
    start = time.perf_counter()
    review = oddnode.Review(model, graph, folder / "verdicts")
    desk = Desk(review, "benchmark")
    print(f"The review opens {time.perf_counter() - start:.1f} s after the fit.\n")
    print("| Seconds | Median | Worst | Median CPU | Worst CPU |\n|---|---|---|---|---|")
    with listen(0) as listener:
        server = Server(desk, listener)
        thread = Thread(target=server.run, daemon=True)
        thread.start()
        home, token = server.address.split("/?token=")
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=home, headers=headers, timeout=None, trust_env=False) as client:
            time_page(server.address, review)
            time_requests(client, review)
        server.stop()
        thread.join()
    report = folder / "report.html"
    show_times("Write the report", lambda path: oddnode.write_report(path, model, graph), [report])
    print(f"\nThe report takes {report.stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args().nodes, Path(scratch))
