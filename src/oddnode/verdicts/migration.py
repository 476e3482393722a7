"""What models of earlier formats learnt from verdicts, in today's form."""

import numpy as np

from oddnode.storage import Tree
from oddnode.verdicts.features import NEAR
from oddnode.verdicts.ranks import ATTRIBUTE, CUT_SHARES, N_RANKS

# Format 1 stored a curve over these ranks for each of these columns, by position.
_RANKS = (0, 0.5, 0.75, 0.84, 0.92, 0.94, 0.97, 1)
_MEASURES = [
    f"measure {name}" for name in ("mismatch", "knot", "ring", "clustering", "distance", "gap", "peak")
]
_COLUMNS = ("score", *_MEASURES, "degree", f"{NEAR}score", f"{NEAR}measure ring")
_OF_THE_DETECTOR = ("score", "part", "measure")
_WIDEST_TABLE = 256  # wider ones, and words, were read through the embedding


def from_format_2(state: Tree, threshold: float) -> Tree:
    """The cuts of the detector's own columns go, since its scales have changed. Ranks keep their sense."""
    kept = {name: cuts for name, cuts in state["cuts"].items() if name.split()[0] not in _OF_THE_DETECTOR}
    return state | {"cuts": kept, "threshold": threshold}


def from_format_1(format_1_state: Tree) -> Tree:
    """From a format-1 model's whole state, what format 2 kept of verdicts.

    Its curves keep their shape over each column's ranks, and its slopes on the attributes become curves.
    """
    old = format_1_state["verdicts"]
    state = {"verdicts": [], "by_position": {key: old[key] for key in ("graph", "nodes", "verdicts")}}
    if "curves" not in old:
        return state | {"cuts": {}, "learner": None}
    shares = np.linspace(0, 1, N_RANKS)
    curves = {
        name: np.interp(shares, _RANKS, curve) for name, curve in zip(_COLUMNS, old["curves"], strict=True)
    }
    degrees = old["ranks"][_COLUMNS.index("degree")]
    cuts = {"degree": np.interp(CUT_SHARES, degrees["shares"], degrees["knots"]).astype(np.float32)}
    weights, centre = (format_1_state["embedding"][key] for key in ("weights", "centre"))
    is_table = len(centre) == min(len(weights), 64) + 1 and len(weights) <= _WIDEST_TABLE
    reach, scale = (8, min(0.5, 3 * len(weights) ** -0.5)) if is_table else (1, 1)
    values = np.linspace(-reach, reach, N_RANKS - 1)
    for at, slope in enumerate(old["slopes"]):
        cuts[f"{ATTRIBUTE}{at}"] = ((values[1:] + values[:-1]) / 2).astype(np.float32)
        curves[f"{ATTRIBUTE}{at}"] = np.append(0, slope * scale * values)
    return state | {
        "cuts": cuts,
        "learner": {"curves": curves, "trust": {"ranking": old["inertia"], "flags": {}}},
    }
