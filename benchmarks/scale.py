"""Time, memory and accuracy against size, on generated graphs with 10 edges for each node.

python benchmarks/scale.py [--plot FILE.png] [--sizes N ...] [--methods NAME ...] [--device cuda]
"""

import argparse
import tempfile

import matplotlib.pyplot as plt

from oddnode import benchmark, generate

KINDS = {
    "64 numbers": lambda n: generate(n, 10 * n, 64),
    "5,000 words": lambda n: generate(n, 10 * n, 5000, words=True),
    "64 numbers and a hub": lambda n: generate(n, 10 * n, 64, hub_degree=n - 1),
}


def measure(options):
    print("| Attributes | Nodes | Method | Seconds | Peak GB | ROC-AUC |\n|---|---|---|---|---|---|")
    for kind, make in KINDS.items():
        for n in options.sizes:
            with tempfile.TemporaryDirectory() as folder:
                trials = benchmark(
                    {kind: make(n)}, options.methods, settings={"device": options.device}, folder=folder
                )
            for trial in trials[: len(options.methods)]:
                method, found = trial.variant.method, trial.measures
                cells = f"{found['seconds']:.1f} | {found['peak_mb'] / 1000:.2f} | {found['roc_auc']:.3f}"
                print(f"| {kind} | {n:,} | `{method}` | {cells} |", flush=True)
                yield kind, method, n, found


def plot(rows, path):
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    methods = list(dict.fromkeys(method for _, method, _, _ in rows))
    for axis, key, label in zip(
        axes, ("seconds", "peak_mb"), ("Seconds to fit and score", "Peak MB"), strict=True
    ):
        for colour, method in enumerate(methods):
            for kind, style in zip(KINDS, ("o-", "s--", "^:"), strict=True):
                points = [(n, found[key]) for *series, n, found in rows if series == [kind, method]]
                axis.loglog(*zip(*points, strict=True), style, color=f"C{colour}", label=f"{method}, {kind}")
        axis.set(xlabel="Nodes", ylabel=label)
        axis.yaxis.set_major_formatter("{x:,g}")
        axis.xaxis.set_major_formatter("{x:,.0f}")
        axis.grid(alpha=0.3, which="both")
    axes[1].yaxis.set_minor_formatter("{x:,g}")
    axes[0].legend(fontsize="small")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--methods", nargs="+", default=["auto", "scala"])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    rows = list(measure(options))
    if options.plot:
        plot(rows, options.plot)
