"""The registry: one short file for each method, imported only when asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from oddnode.errors import unknown

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector

# method name: (module, class)
METHODS = {
    "auto": ("auto", "Auto"),
    "scala": ("scala", "SCALA"),
    "cola": ("cola", "CoLA"),
    "anemone": ("anemone", "ANEMONE"),
    "sl-gad": ("sl_gad", "SLGAD"),
    "sub-cr": ("sub_cr", "SubCR"),
    "gradate": ("gradate", "GRADATE"),
    "nlgad": ("nlgad", "NLGAD"),
    "arise": ("arise", "ARISE"),
    "dominant": ("dominant", "DOMINANT"),
    "radar": ("radar", "Radar"),
    "anomalous": ("anomalous", "ANOMALOUS"),
    "lof": ("lof", "LOF"),
    "scan": ("scan", "SCAN"),
    "amen": ("amen", "AMEN"),
    "ocgnn": ("ocgnn", "OCGNN"),
    "aagnn": ("aagnn", "AAGNN"),
    "guide": ("guide", "GUIDE"),
    "comga": ("comga", "ComGA"),
}
PRESETS = ("cora", "citeseer", "pubmed", "acm", "dblp")


def method_name(text: str) -> str:
    """The registry's spelling of a method's name."""
    if text.lower() not in METHODS:
        raise unknown("method", text, METHODS)
    return text.lower()


def detector_class(method: str) -> type["Detector"]:
    module, name = METHODS[method_name(method)]
    return getattr(import_module(f"{__name__}.{module}"), name)
