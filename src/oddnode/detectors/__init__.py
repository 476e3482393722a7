"""The registry: one short file for each method, imported only when asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from oddnode.errors import unknown

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector

# method name: (module, class)
METHODS = {
    "auto": ("auto.detector", "Auto"),
    "scala": ("contrastive.scala", "SCALA"),
    "cola": ("contrastive.cola", "CoLA"),
    "anemone": ("contrastive.anemone", "ANEMONE"),
    "sl-gad": ("contrastive.sl_gad", "SLGAD"),
    "sub-cr": ("contrastive.sub_cr", "SubCR"),
    "gradate": ("contrastive.gradate", "GRADATE"),
    "nlgad": ("contrastive.nlgad", "NLGAD"),
    "arise": ("contrastive.arise", "ARISE"),
    "dominant": ("deep.dominant", "DOMINANT"),
    "radar": ("shallow.radar", "Radar"),
    "anomalous": ("shallow.anomalous", "ANOMALOUS"),
    "lof": ("shallow.lof", "LOF"),
    "scan": ("shallow.scan", "SCAN"),
    "amen": ("shallow.amen", "AMEN"),
    "ocgnn": ("deep.ocgnn", "OCGNN"),
    "aagnn": ("deep.aagnn", "AAGNN"),
    "guide": ("deep.guide", "GUIDE"),
    "comga": ("deep.comga", "ComGA"),
    "prem": ("deep.prem", "PREM"),
    "gadam": ("deep.gadam", "GADAM"),
    "tam": ("deep.tam", "TAM"),
    "freegad": ("shallow.freegad", "FreeGAD"),
    "fraudar": ("shallow.fraudar", "Fraudar"),
    "midas": ("midas", "MIDAS"),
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
