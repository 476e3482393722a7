"""The default detector: one file for each kind of evidence, one for their fusion, one for verdicts."""

from oddnode.detectors.auto.detector import Auto

__all__ = ["Auto"]
