"""Benchmark graphs by name: from a folder that the user names, else downloaded once, checked and cached."""

import gzip
import hashlib
import logging
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from oddnode.atomic import PathLike
from oddnode.errors import OddnodeError, unknown
from oddnode.graph import Graph
from oddnode.io import read_graph
from oddnode.io.formats.folder import MANIFEST
from oddnode.io.limits import LONGEST_LINE

log = logging.getLogger("oddnode")

HOST = "https://raw.githubusercontent.com"


class Published(NamedTuple):
    """Where a file was published, and its "sha256:" or git "blob:" checksum."""

    location: str
    checksum: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.location}"

    def matches(self, path: PathLike) -> bool:
        content = Path(path).read_bytes()
        blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
        return self.checksum in (f"sha256:{hashlib.sha256(content).hexdigest()}", f"blob:{blob.hexdigest()}")


_ANEMONE = "TrustAGI-Lab/ANEMONE/f5558a424ead7a5d7d283433123845821eb93ff5/dataset"
_SL_GAD = "KimMeen/SL-GAD/22a01f261d3d8bffbaedc5ebe054a0d3fd64d8bf/dataset"
DATASETS = {
    "cora": Published(
        f"{_ANEMONE}/cora.mat", "sha256:f59a2eb3c747d17d4ae409b99a863e155f9cb2559b529814b7d8e842ef72bdf9"
    ),
    "citeseer": Published(
        f"{_ANEMONE}/citeseer.mat", "sha256:93073ac65e4e671a565a20ab9451e777feafeb8e532f618d06446914b5af1223"
    ),
    "pubmed": Published(f"{_ANEMONE}/pubmed.mat", "blob:30d9350e8c19b7240f3e0892819feaef1f0f9dd7"),
    "acm": Published(f"{_SL_GAD}/ACM.mat", "blob:fb9d065eb4b79dcf3689d461c3b17174cf39ece8"),
    "dblp": Published(
        "SZU-AdvTech-2024/286-Anomaly-Detection-on-Attributed-Networks-via-Contrastive-Self-Supervised-Learning"
        "/ce33cd3c74f8054f861160230f188c43ab26ceb3/dataset/DBLP.mat",
        "sha256:2d1c51946f4a65ebd7c573445edaa653411f5efc0ceb6404608e2eee7be00887",
    ),
    "blogcatalog": Published(f"{_SL_GAD}/BlogCatalog.mat", "blob:15e76aee8f02a2ee403fbf13a40c97c1f7f1f30a"),
    "amazon": Published(
        "ljie-07/DGAD/0f5a2f381a6fed1e8148c94f70516eb5a6ffb437/dataset/Amazon.mat",
        "sha256:e36e1714864c755f101c1c5180510b7609fdc80db5d9a3264b388b0a98d5208e",
    ),
    "facebook": Published(
        "mala-lab/TAM-master/e82ead0584b9b807d4db56a9ffdf89ff94c74dfa/data/Facebook.mat",
        "sha256:606d8cce2f9a9d2829244f5691d1abf0c3a5e0f28a2ade25a7ca7df304184163",
    ),
}


_INJECTED = ("cora", "citeseer", "pubmed", "dblp", "blogcatalog")
SUITES = {
    "injected": (*_INJECTED, "cora_bond"),
    "subtle": tuple(f"{name}_subtle" for name in _INJECTED),
    "field": ("amazon", "reddit", "books", "disney", "yelp", "facebook", "amlsim"),
    "real": (
        "bitcoin_alpha",
        "yelpchi",
        "wikipedia",
        "weibo_hashtags",
        "hop_optimism",
        "medicare",
        "darpa",
        "sichuan",
    ),
    "logs": ("sparkov", "handbook", "tide", "launderlab", "amlgentex", "ecommerce"),
}
_BANK_OPTIONS: dict[str, Any] = {
    "type_column": "kind",
    "link_on": ["phone", "device", "ip"],
    "ignore": ["typology", "case_id"],
}


class Unavailable(OddnodeError):
    """The data set is known, but its file is not at hand."""


class Location(NamedTuple):
    """Where a graph is: a file or graph folder, or else the folder of a data set's tables."""

    name: str
    path: Path
    holds_tables: bool = False

    def read(self, **options: Any) -> Graph:
        """A data set's tables have their own way to be read, so only other graphs take `options`."""
        if not self.holds_tables:
            return read_graph(self.path, **options)
        if edges := _table(self.path, "edges"):
            event_label = "label" if _has_label(edges) else None
            return read_graph(edges, _table(self.path, "nodes"), label="label", event_label=event_label)
        logs = [_table(self.path, name) for name in ("transactions", "logins")]
        return read_graph(logs, _table(self.path, "accounts"), label="label", **_BANK_OPTIONS)


def load_dataset(name: str, folder: PathLike | None = None) -> Graph:
    """Load a benchmark graph by name, with its labels.

    Parameters
    ----------
    name : str
        Such as "cora", "yelpchi" or "bank". The paper's graphs, "blogcatalog", "amazon" and "facebook" are
        downloaded on first use, checked and cached. The others need a `folder`.
    folder : path, optional
        Your own copies, by default in the folder that the variable ODDNODE_DATA names. Nothing is then
        downloaded or checked. A data set there, or in its subfolder `graphs`, `real` or `logs`, is NAME.mat,
        a folder NAME with edges.csv and nodes.csv, or a folder NAME that `generate_bank` wrote.

    Returns
    -------
    Graph
        Its `labels` are 1 for an anomaly, 0 for a normal node and -1 where unknown.

    Examples
    --------
    >>> import oddnode
    >>> _ = oddnode.generate_bank(300, days=7).write("data/small_bank")
    >>> graph = oddnode.load_dataset("small_bank", "data")
    >>> int((graph.labels >= 0).sum())
    300
    """
    return find_dataset(name, folder).read()


def find_dataset(name: str, folder: PathLike | None = None) -> Location:
    folder = folder or os.environ.get("ODDNODE_DATA")
    found, key = _datasets_in(Path(folder).expanduser()) if folder else {}, name.lower()
    if key in found:
        return Location(key, found[key], holds_tables=found[key].is_dir())
    if key in DATASETS and not folder:
        return Location(key, _download(f"{key}.mat", DATASETS[key]))
    if key in DATASETS:
        raise Unavailable(
            f"There is no {key}.mat in {folder}. Download {DATASETS[key].url} and put it there."
        )
    if any(key in names for names in SUITES.values()):
        where = f"there is none in {folder}" if folder else "no data folder is named"
        raise Unavailable(
            f"{key} cannot be downloaded, and {where}. Name a folder that holds it with --data."
        )
    raise unknown("data set", name, DATASETS | found)


def locate(source: PathLike, folder: PathLike | None = None) -> Location:
    """The graph that a path or a data set's name stands for."""
    if is_name(source):
        return find_dataset(str(source), folder)
    return Location(Path(source).absolute().stem.lower(), Path(source))


def is_name(source: PathLike) -> bool:
    """A bare word is a name, unless it is a file or a graph folder. Anything else is a path."""
    path = Path(source)
    return path.name == source and not (path.suffix or path.is_file() or (path / MANIFEST).is_file())


def _datasets_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise OddnodeError(f"There is no data folder {folder}. Check --data or ODDNODE_DATA.")
    paths = [
        path for pattern in ("graphs/*", "real/*", "logs/*", "*") for path in sorted(folder.glob(pattern))
    ]
    named = [(path.stem.lower(), path) for path in paths]
    named += [("bank", folder / "bank/planted"), ("bank_clean", folder / "bank/clean")]
    return {name: path for name, path in named if path.suffix.lower() == ".mat" or _holds_tables(path)}


def _holds_tables(folder: Path) -> bool:
    layouts = (("edges", "nodes"), ("transactions", "logins", "accounts"))
    return any(all(_table(folder, name) for name in layout) for layout in layouts)


def _table(folder: Path, name: str) -> Path | None:
    return next(filter(os.path.isfile, (folder / f"{name}.csv", folder / f"{name}.csv.gz")), None)


def _has_label(table: Path) -> bool:
    """A table that cannot be read has none here, and the reader then says why."""
    with (
        suppress(OSError, EOFError, zlib.error),
        (gzip.open if table.suffix == ".gz" else open)(table, "rb") as file,
    ):
        return b"label" in re.split(rb"[^\w ]+", file.readline(LONGEST_LINE).lower())
    return False


def _download(file_name: str, published: Published) -> Path:
    import pooch

    target = pooch.os_cache("oddnode") / file_name
    remedy = (
        f"Get it another way and save it as {target}, or name a folder that holds {file_name} with --data."
    )

    def fetch_and_check(url: str, scratch: str, owner: Any) -> None:
        """Pooch knows no blob ids. It moves the scratch file into the cache only if this returns."""
        pooch.HTTPDownloader(chunk_size=1 << 16)(url, scratch, owner)
        if not published.matches(scratch):
            raise Unavailable(f"{url} is not the published file: its checksum differs. {remedy}")

    if target.is_file():
        if published.matches(target):
            return target
        raise Unavailable(f"{target} is not the published file. Delete it, or name its folder with --data.")
    log.info("Downloading %s", published.url)
    pooch.get_logger().setLevel(logging.WARNING)  # it would advise us to pass a checksum
    try:
        pooch.retrieve(published.url, None, file_name, target.parent, downloader=fetch_and_check)
    except OSError as error:  # the errors of `requests` are among these
        cause = error.strerror or type(error).__name__
        raise Unavailable(f"Cannot download {published.url} ({cause}). {remedy}") from error
    return target
