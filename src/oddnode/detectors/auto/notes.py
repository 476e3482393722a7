"""What the fit found out about the graph, in sentences for the user."""

from oddnode.storage import Tree

_WEAK = 0.5
_SLIGHT = 0.05


def trust_notes(fusion: Tree) -> tuple[str, ...]:
    trust = fusion["trust"]
    figures = ", ".join(f"{kind} {value:.2f}" for kind, value in trust.items())
    if trust["mismatch"] >= _WEAK:
        finding = "Neighbours are alike, so a node that is unlike its own is suspect."
    elif trust["mismatch"] >= _SLIGHT:
        finding = "Neighbours are only weakly alike, so the ranking leans on rings and extreme values too."
    else:
        finding = "Neighbours are not alike, so the ranking leans on rings and extreme values instead."
    notes = [
        finding,
        f"Trust in faint evidence, from 0 to 1: {figures}. Rings and values far out of range always count.",
    ]
    if fusion["support"]:
        notes.append("Nodes with extreme values tend to be unlike their neighbours, so the two add up.")
    return tuple(notes)
