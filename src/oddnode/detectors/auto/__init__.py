"""The default detector: kinds of evidence, and their one calibration and fusion."""

from oddnode.detectors.auto.calibration import Measure
from oddnode.detectors.auto.detector import Auto
from oddnode.detectors.auto.evidence import KINDS
from oddnode.detectors.auto.scene import Kind
from oddnode.detectors.result import Sign

__all__ = ["KINDS", "Auto", "Kind", "Measure", "Sign"]
