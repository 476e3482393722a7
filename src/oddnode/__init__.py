"""Find and explain the anomalous nodes of an attributed graph, without labels."""

from importlib import import_module
from typing import Any

from oddnode.detectors import METHODS
from oddnode.views import VIEWS

# Public names load on first use, so that `oddnode --help` waits for neither PyTorch nor Numba.
_HOMES = {
    "Column": "graph",
    "Graph": "graph",
    "OddnodeError": "errors",
    "Detector": "detectors.base",
    "Result": "detectors.result",
    "load": "detectors.saving",
    "on_progress": "progress",
    "read_graph": "io",
    "score_table": "explain",
    "event_table": "explain",
    "scores_frame": "explain",
    "rank_edges": "explain",
    "find_groups": "explain",
    "Monitor": "monitor",
    "Review": "review",
    "features": "detectors.learning",
    "write_report": "web",
    "inject": "datasets.inject",
    "generate": "datasets.generate",
    "generate_bank": "datasets.bank",
    "load_dataset": "datasets.named",
    "benchmark": "bench.runs",
    "reproduce": "bench.runs",
    **{name: f"detectors.{module}" for module, name in METHODS.values()},
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oddnode' has no attribute {name!r}")
    return getattr(import_module(f"oddnode.{_HOMES[name]}"), name)


def _notebook() -> Any:
    from oddnode.web import notebook

    return notebook


VIEWS["result"] = lambda result: _notebook().result_html(result)
VIEWS["explanation"] = lambda explanation: _notebook().explanation_html(explanation)


def __dir__() -> list[str]:
    return __all__
