"""SCALA's time beside `auto`'s, and each contrastive method's cost for a step and a round beside SCALA's.

ODDNODE_DATA=FOLDER python benchmarks/engine.py
"""

import time
from statistics import median

from oddnode import SCALA, Auto, load_dataset
from oddnode.detectors import detector_class
from oddnode.progress import on_progress

METHODS = ["scala", "cola", "anemone", "gradate", "nlgad", "arise", "sl-gad", "sub-cr"]


def stages(model, graph):
    """The seconds that each stage of one fit takes, and the whole."""
    first, last, start = {}, {}, time.perf_counter()

    def note(stage, *_):
        last[stage] = time.perf_counter()
        first.setdefault(stage, last[stage])

    with on_progress(note):
        model.fit(graph)
    return {stage: last[stage] - first[stage] for stage in first} | {"all": time.perf_counter() - start}


def typical(model, graph, runs=3):
    """The median of some runs, which leaves out a first one that compiles."""
    found = [stages(model, graph) for _ in range(runs)]
    return {stage: median(run[stage] for run in found) for stage in found[0]}


print("| Graph | SCALA, preset | SCALA, defaults | `auto` | `auto` / SCALA |\n|---|---|---|---|---|")
for name in ("cora", "citeseer", "pubmed", "dblp"):
    graph = load_dataset(name)
    preset, default, auto = (typical(model, graph)["all"] for model in (SCALA.preset(name), SCALA(), Auto()))
    print(f"| {name} | {preset:.2f} s | {default:.2f} s | {auto:.2f} s | {auto / default:.2f} |", flush=True)

print("\n| Method | Whole fit | Step | Step / SCALA's | Round | Round / SCALA's |\n|---|---|---|---|---|---|")
cora, scala = load_dataset("cora"), None
for method in METHODS:
    model = detector_class(method).preset("cora", patience=None)
    found = typical(model, cora)
    steps = model.epochs * -(-cora.n_nodes // model.batch_size)
    step, turn = 1000 * found["Training"] / steps, 1000 * found["Scoring"] / model.rounds
    scala = scala or (step, turn)
    cells = f"{step:.2f} ms | {step / scala[0]:.1f} | {turn:.2f} ms | {turn / scala[1]:.1f}"
    print(f"| `{method}` | {found['all']:.2f} s | {cells} |", flush=True)
