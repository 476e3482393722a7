"""A fitted detector to a model file, and back."""

from numbers import Integral
from typing import TYPE_CHECKING

from oddnode.atomic import PathLike
from oddnode.columns import Encoding
from oddnode.detectors import METHODS, detector_class
from oddnode.detectors.findings import Findings
from oddnode.detectors.result import Result
from oddnode.errors import OddnodeError
from oddnode.storage import FORMAT, read_tree, write_tree

if TYPE_CHECKING:
    from oddnode.detectors.base import Detector

# Of a result. The rest is large, and is computed again where it is needed.
_KEPT = ("scores", "parts", "known", "notes", "nodes", "flagged", "threshold", "fingerprint")


def save(model: "Detector", path: PathLike) -> None:
    result = model._unchanged()
    parameters = dict(model.settings_)
    if not isinstance(model.random_state, Integral):  # a generator is not plain data, but its seed is kept
        parameters["random_state"] = None
    tree = {
        "format": FORMAT,
        "method": _saved_name(type(model)),
        "parameters": parameters,
        "seed": model.seed_,
        "uses_structure": model.uses_structure_,
        "encoding": vars(model.encoding_),
        "state": model.state_,
        "description": model.description_,
        "result": {name: getattr(result, name) for name in _KEPT} | {"findings": vars(result.findings)},
    }
    write_tree(tree, path)


def load(path: PathLike, cls: type["Detector"] | None = None) -> "Detector":
    """Read a model that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : path
    cls : type, optional
        The model's class, if it is a detector of your own.

    Returns
    -------
    Detector
        Fitted, and set to run on the CPU.

    Examples
    --------
    >>> import oddnode
    >>> graph = oddnode.read_graph("payments.csv", nodes="accounts.csv", label="is_fraud")
    >>> model = oddnode.Auto().fit(graph)
    >>> model.save("bank.model")
    >>> oddnode.load("bank.model").predict(graph, nodes=["acct-0001"])
    array([0])
    """
    tree = read_tree(path)
    if "method" not in tree:  # a benchmark's saved fits are files of the same kind
        raise OddnodeError(f"{path} is not an oddnode model. Make one with --save.")
    method = tree["method"]
    is_expected = _saved_name(cls) == method if cls else method in METHODS
    if not is_expected:
        raise OddnodeError(f"{path} holds a model of {method}. Load it with oddnode.load(path, that_class).")
    cls = cls or detector_class(method)
    if tree.get("format", 1) == 1:
        tree = cls._migrate(tree)
    if tree.get("format", 1) <= 2 and "verdicts" in tree["state"]:
        from oddnode.detectors.auto.fusion import FLAG  # only auto took verdicts then
        from oddnode.verdicts.migration import from_format_2

        tree["state"]["verdicts"] = from_format_2(tree["state"]["verdicts"], FLAG)
    model = cls().set_params(**tree["parameters"])
    model.settings_ = model._settings()
    model.seed_, model.uses_structure_, model.state_ = tree["seed"], tree["uses_structure"], tree["state"]
    model.description_ = tree.get("description")
    model.encoding_ = Encoding(**tree["encoding"])
    stored = tree["result"] | {"notes": tuple(tree["result"]["notes"])}
    findings = Findings(**stored["findings"]) if "findings" in stored else Findings.of()
    model.result_ = Result(**{name: stored[name] for name in _KEPT}, findings=findings)
    return model


def _saved_name(cls: type["Detector"]) -> str:
    """A method's name in the registry, or else the name of the user's own class."""
    homes = {(f"oddnode.detectors.{module}", name): method for method, (module, name) in METHODS.items()}
    return homes.get((cls.__module__, cls.__name__), f"the class {cls.__name__}")
