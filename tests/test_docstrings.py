"""The public API is documented in NumPy's style, and every example in a docstring runs."""

import doctest
import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import pytest

import oddnode
from oddnode.detectors import METHODS, detector_class

SOURCE = Path(oddnode.__file__).parent
PACKAGES = ["", ".graph", ".io", ".explain", ".review", ".detectors.auto", ".detectors.contrastive"]
START_RAY = {"oddnode.engine.cluster"}
OTHER_NAMES = {
    ".detectors.result": ["Evidence"],
    ".detectors.settings": ["setting"],
    ".engine.cluster": ["ray_cluster"],
    ".metrics": ["measure", "measure_events"],
}


def modules_with_examples():
    files = [file for file in sorted(SOURCE.rglob("*.py")) if ">>> " in file.read_text(encoding="utf-8")]
    modules = [".".join(file.relative_to(SOURCE.parent).with_suffix("").parts) for file in files]
    return [pytest.param(module, marks=[pytest.mark.slow] * (module in START_RAY)) for module in modules]


def public_objects():
    names = {package: import_module(f"oddnode{package}").__all__ for package in PACKAGES} | OTHER_NAMES
    objects = [getattr(import_module(f"oddnode{home}"), name) for home in names for name in names[home]]
    return list(dict.fromkeys(each for each in objects if inspect.isclass(each) or inspect.isroutine(each)))


def sections(documented):
    """The text under each heading of its own docstring."""
    _, *pieces = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.cleandoc(documented.__doc__ or ""), flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def entries(section):
    """The names that a section lists, as in `low, high : float`."""
    lines = [line.partition(" :")[0] for line in section.splitlines() if not line.startswith(" ")]
    return {name.strip("* ") for line in lines for name in line.split(",")}


def arguments(public):
    if inspect.isclass(public) and issubclass(public, Exception):
        return set()
    return set(inspect.signature(public).parameters)


@pytest.mark.parametrize("module", modules_with_examples())
def test_examples_run(module, in_demo_folder):
    outcome = doctest.testmod(
        import_module(module), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("public", public_objects(), ids=lambda public: public.__name__)
def test_a_public_name_has_its_arguments_its_outcome_and_an_example(public):
    found = sections(public)
    assert ">>> " in found.get("Examples", "")
    listed = entries(found.get("Parameters", "") + found.get("Attributes", ""))
    assert not arguments(public) - listed
    if inspect.isroutine(public) and inspect.signature(public).return_annotation is not None:
        assert found.keys() & {"Returns", "Yields"}


@pytest.mark.parametrize(
    "cls", [oddnode.Detector, oddnode.Auto, oddnode.Graph, oddnode.Result, oddnode.Review]
)
def test_public_methods_are_documented(cls):
    members = {name: inspect.getattr_static(cls, name) for name in dir(cls) if not name.startswith("_")}
    methods = [name for name, member in members.items() if hasattr(member, "__get__")]
    assert methods
    assert not [name for name in methods if not inspect.getdoc(getattr(cls, name))]


@pytest.mark.parametrize("method", METHODS)
def test_help_gives_each_parameter_its_default_and_meaning(method):
    cls = detector_class(method)
    assert is_dataclass(cls)
    for parameter in fields(cls):
        default = re.escape(repr(parameter.default))
        assert re.search(rf"^{parameter.name} : .*, default={default}\n    \S", cls.__doc__, re.M), (
            parameter.name
        )
