"""The analyst's loop: a queue of nodes that learns from verdicts."""

from oddnode.review.session import Review
from oddnode.review.simulation import simulate
from oddnode.verdicts import Decision

__all__ = ["Decision", "Review", "simulate"]
