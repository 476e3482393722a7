"""The paper's plots, drawn without pyplot, so that no window opens and no global state changes."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from oddnode.atomic import atomic_path
from oddnode.bench.trials import Trial
from oddnode.bench.yardsticks import YARDSTICKS
from oddnode.metrics import Ranking

_COLOURS = [*colormaps["tab20"](range(0, 20, 2)), *colormaps["tab20"](range(1, 20, 2))]
_CLASSES = {"normal": "tab:blue", "anomalous": "tab:red"}


def similarity_histograms(path: Path, graphs: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    figure, panels = _panels(
        graphs, "Mean scaled similarity to neighbours", "Share of the class (%)", (4.6, 2.9)
    )
    for name, axes in panels.items():
        for label, values in graphs[name].items():
            shares = np.full(len(values), 100 / max(len(values), 1))
            axes.hist(
                values, 20, range=(0, 1), weights=shares, color=_CLASSES[label], alpha=0.55, label=label
            )
        axes.set_xlim(0, 1)
        axes.legend(frameon=False)
    _save(figure, path)


def roc_curves(path: Path, trials: Sequence[Trial]) -> None:
    graphs = _by_graph(trials)
    figure, panels = _panels(graphs, "False positive rate", "True positive rate", (5.2, 4.4))
    for name, axes in panels.items():
        axes.plot([0, 1], [0, 1], color="0.85", linewidth=1)
        for at, trial in enumerate(graphs[name]):
            labels = trial.subject.graph.labels if trial.subject.graph else None
            if "roc_auc" in trial.measures and trial.scores is not None and labels is not None:
                rates = Ranking.of(labels[labels >= 0], trial.scores[labels >= 0]).roc_curve()
                title = f"{trial.variant.title.split(' (')[0]}  {trial.measures['roc_auc']:.3f}"
                axes.plot(*rates, label=title, **_line_style(trial.variant.method, at))
        axes.set(xlim=(-0.01, 1), ylim=(0, 1.01))
        if axes.get_legend_handles_labels()[0]:
            axes.legend(loc="lower right", fontsize=8, labelspacing=0.25, framealpha=0.9, edgecolor="none")
    _save(figure, path)


def weight_maps(
    path: Path, trials: Sequence[Trial], weights: Sequence[float], chosen: Mapping[str, Sequence[float]]
) -> None:
    """Trials run over every cut weight for each view weight. The `chosen` pair of each graph is boxed."""
    graphs, step = _by_graph(trials), weights[1] - weights[0]
    labels = "sparse_view_weight γ (the preset is boxed; cells show ROC-AUC × 1000)", "cut_weight λ"
    figure, panels = _panels(graphs, *labels, (5.2, 4.0))
    for name, axes in panels.items():
        aucs = _aucs(graphs[name]).reshape(len(weights), -1).T
        darkest = np.nanquantile(aucs, 0.1)  # a poor edge row would wash out the rest
        mesh = axes.pcolormesh(weights, weights, aucs, cmap="viridis", vmin=darkest)
        light = np.asarray(mesh.norm(aucs)) > 0.55
        for (row, column), auc in np.ndenumerate(aucs):
            text, ink = "" if np.isnan(auc) else f"{1000 * auc:.0f}", "k" if light[row, column] else "w"
            axes.text(weights[column], weights[row], text, color=ink, fontsize=8, ha="center", va="center")
        corner = chosen[name][0] - step / 2, chosen[name][1] - step / 2
        axes.add_patch(Rectangle(corner, step, step, fill=False, color="red", linewidth=2))
        axes.set(xticks=weights, yticks=weights)
    _save(figure, path)


def threshold_lines(
    path: Path, trials: Sequence[Trial], thresholds: Sequence[float], chosen: Mapping[str, Sequence[float]]
) -> None:
    figure, panels = _panels(
        [""], "cut_threshold ε, on a square-root scale (the preset is ringed)", "ROC-AUC", (8, 4.4)
    )
    axes = panels[""]
    for at, (name, sweep) in enumerate(_by_graph(trials).items()):
        aucs, colour = _aucs(sweep), _COLOURS[at % len(_COLOURS)]
        axes.plot(thresholds, aucs, marker="o", markersize=4, color=colour, label=_text(name))
        axes.scatter(
            chosen[name], np.interp(chosen[name], thresholds, aucs), 130, "none", edgecolors=[colour]
        )
    axes.set_xscale("function", functions=(_signed_root, lambda x: x * abs(x)))  # the presets are all near 0
    axes.set_xlim(-0.001, 1.05)
    axes.set_xticks(thresholds, [f"{value:g}" for value in thresholds])
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.legend(frameon=False)
    _save(figure, path)


def _signed_root(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.sqrt(abs(values))


def _line_style(method: str, at: int) -> dict:
    if method == "scala":
        return {"color": "black", "linewidth": 2.2, "zorder": 3}
    if method in YARDSTICKS:
        return {
            "color": "0.3",
            "linewidth": 1.2,
            "linestyle": ("--", ":")[list(YARDSTICKS).index(method) % 2],
        }
    return {"color": _COLOURS[at % len(_COLOURS)], "linewidth": 1.2}


def _by_graph(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    names = [trial.subject.name for trial in trials if trial.subject.graph]
    return {name: [trial for trial in trials if trial.subject.name == name] for name in dict.fromkeys(names)}


def _aucs(trials: Sequence[Trial]) -> np.ndarray:
    return np.array([trial.measures.get("roc_auc", np.nan) for trial in trials])


def _panels(
    names: Collection[str], x_label: str, y_label: str, size: tuple[float, float]
) -> tuple[Figure, dict[str, Axes]]:
    columns = int(np.ceil(np.sqrt(len(names))))
    rows = -(-len(names) // columns)
    figure = Figure((max(size[0] * columns, 6), size[1] * rows + 0.3), layout="constrained")
    figure.supxlabel(x_label, fontsize=10)
    figure.supylabel(y_label, fontsize=10)
    panels = {
        name: figure.add_subplot(rows, columns, at, title=_text(name)) for at, name in enumerate(names, 1)
    }
    for axes in panels.values():
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _text(name: str) -> str:
    return name.replace("$", r"\$")  # not a formula


def _save(figure: Figure, path: Path) -> None:
    """A PNG with a palette, which takes a third of the space."""
    figure.set_dpi(min(110, 1400 / figure.get_figwidth()))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    with atomic_path(path) as scratch:
        image.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(scratch, optimize=True)
