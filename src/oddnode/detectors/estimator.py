"""scikit-learn's estimator protocol, without its import, which would be half of a small command's time."""

import inspect
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self, dataclass_transform

from oddnode.detectors.settings import parameters_section
from oddnode.errors import OddnodeError, unknown

_ATTRIBUTES = """Attributes
----------
decision_scores_ : ndarray
    After `fit`, a score for each node of `graph.ids`. High means anomalous.
labels_ : ndarray
    1 for a flagged node, and 0 for any other.
threshold_ : float
    The score above which a node is flagged.
part_scores_ : dict of ndarray
    The parts of the score, by name.
result_ : Result
    All of these together."""


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator:
    """A subclass's annotated fields become its keyword-only constructor, and its docstring's parameters."""

    def __init_subclass__(cls, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        summary, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition("Examples\n--------")
        dataclass(cls, kw_only=True, eq=False, repr=False)
        sections = summary.strip(), parameters_section(cls), _ATTRIBUTES, heading + examples
        cls.__doc__ = "\n\n".join(filter(None, sections))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. `deep` is scikit-learn's, and changes nothing."""
        return {name: getattr(self, name) for name in sorted(field.name for field in fields(self))}  # type: ignore[arg-type]

    def set_params(self, /, **params: Any) -> Self:
        """Change these parameters, and return the detector."""
        if extra := params.keys() - self.get_params().keys():
            raise unknown(f"{type(self).__name__} parameter", min(extra), self.get_params())
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = {field.name: field.default for field in fields(self)}  # type: ignore[arg-type]
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name])
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "result_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


@cache
def not_fitted_error() -> type[OddnodeError]:
    """An error that is both ours and scikit-learn's, and so an AttributeError too, as `hasattr` needs."""
    from sklearn.exceptions import NotFittedError

    return type("NotFittedError", (OddnodeError, NotFittedError), {"__module__": "oddnode"})
