"""The contrastive engine's speed.

ODDNODE_DATA=FOLDER python benchmarks/engine.py [auto] [baselines] [--runs N]
    SCALA's time beside `auto`'s, and each contrastive method's cost for a step and a round beside SCALA's.
"""

import argparse
import time
from math import ceil
from statistics import median

from oddnode import SCALA, Auto, generate, load_dataset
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


def typical(model, graph, runs):
    """The median of some runs, after one on a small graph that compiles."""
    type(model)().fit(generate(100, 400, 200, words=True))
    found = [stages(model, graph) for _ in range(runs)]
    return {stage: median(run[stage] for run in found) for stage in found[0]}


def beside_auto(runs):
    print("| Graph | SCALA, preset | SCALA, defaults | `auto` | `auto` / SCALA |\n|---|---|---|---|---|")
    for name in ("cora", "citeseer", "pubmed", "dblp"):
        graph, models = load_dataset(name), (SCALA.preset(name), SCALA(), Auto())
        preset, default, auto = (typical(model, graph, runs)["all"] for model in models)
        print(f"| {name} | {preset:.2f} s | {default:.2f} s | {auto:.2f} s | {auto / default:.2f} |")


def beside_the_baselines(runs):
    print("\n| Method | Step | Step / SCALA's | Round | Round / SCALA's |\n" + "|---" * 5 + "|")
    cora, scala = load_dataset("cora"), None
    for method in METHODS:
        model = detector_class(method).preset("cora", epochs=10, rounds=64, patience=None)
        found = typical(model, cora, runs)
        steps = model.epochs * ceil(cora.n_nodes / model.batch_size)
        step, turn = 1000 * found["Training"] / steps, 1000 * found["Scoring"] / model.rounds
        scala = scala or (step, turn)
        cells = f"{step:.2f} ms | {step / scala[0]:.1f} | {turn:.2f} ms | {turn / scala[1]:.1f}"
        print(f"| `{method}` | {cells} |", flush=True)


if __name__ == "__main__":
    parts = {"auto": beside_auto, "baselines": beside_the_baselines}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if not set(options.parts) <= parts.keys():
        parser.error(f"Choose parts from: {', '.join(parts)}.")
    for part in options.parts or parts:
        parts[part](options.runs)
