"""The eight contrastive methods, with their sampler and their scoring loop.

Equation numbers in the shared modules are those of the SCALA paper.
"""

from oddnode.detectors.contrastive.base import ContrastiveDetector

__all__ = ["ContrastiveDetector"]
