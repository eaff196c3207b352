"""One way to call the many kinds of forecaster of a single series."""

import copy
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from tsevaluate.errors import InputError, listing

# What a forecaster gets beside `y` and `h`, if it has a parameter of that name.
OFFERED = ("season", "quantiles", "past", "future", "series", "reach", "longest")


@dataclass(frozen=True)
class Abilities:
    """Which of a backtest's settings a model can use."""

    known: bool = False  # covariates that are known in advance
    past: bool = False  # covariates that are cut at the origin
    text: bool = False  # covariates of either kind that hold text
    quantiles: bool = False
    season: bool = False


@dataclass(frozen=True)
class Function:
    """`function(y, h)`. It has no fit to keep, so it runs at every origin."""

    function: Callable[..., Any]
    wants: tuple[str, ...]


@dataclass(frozen=True)
class Estimator:
    """An object with `fit(y)` and `predict(h)`. Each fit is on a copy, so that no fold sees another's state."""

    template: Any
    fit_wants: tuple[str, ...]
    predict_wants: tuple[str, ...]
    takes_steps: bool  # a `predict(fh)` lists the steps, where others count them

    @property
    def wants(self) -> tuple[str, ...]:
        return (*self.fit_wants, *self.predict_wants)

    def fit(self, y: Any, context: Mapping[str, Any]) -> Any:
        model = copy.deepcopy(self.template)
        model.fit(y, **{name: context[name] for name in self.fit_wants})
        return model

    def predict(self, model: Any, h: int, context: Mapping[str, Any]) -> Any:
        steps = list(range(1, h + 1)) if self.takes_steps else h
        return model.predict(steps, **{name: context[name] for name in self.predict_wants})


def has_fit_and_predict(model: Any) -> bool:
    return hasattr(model, "fit") and hasattr(model, "predict")


def adapt(name: str, model: Any, stated: Collection[str]) -> Function | Estimator:
    """`stated` is what the user set among `OFFERED`: only that overrides a parameter's own default."""
    if isinstance(model, type):
        raise InputError(f'Model "{name}" is a class. Give an object of it: {model.__name__}().')
    if has_fit_and_predict(model):
        return Estimator(
            model,
            wanted(f'fit of "{name}"', model.fit, ("y",), OFFERED, stated),
            wanted(f'predict of "{name}"', model.predict, ("h",), (*OFFERED, "y"), {*stated, "y"}),
            "fh" in parameters(model.predict),
        )
    if callable(model):
        return Function(model, wanted(f'Model "{name}"', model, ("y", "h"), OFFERED, stated))
    raise InputError(
        f'Model "{name}" is of type {type(model).__name__}. Give a name such as "ets", a function (y, h), or an object '
        "with fit(y) and predict(h)."
    )


def parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a compiled function need not have a signature
        return {}


def wanted(
    described_as: str,
    function: Callable[..., Any],
    leading: tuple[str, ...],
    offered: Collection[str],
    stated: Collection[str],
) -> tuple[str, ...]:
    """The keywords to pass, after the `leading` arguments."""
    own = list(parameters(function).values())[len(leading) :]
    named = [one for one in own if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    required = [one.name for one in named if one.default is one.empty]
    if strange := [name for name in required if name not in offered]:
        raise InputError(
            f"{described_as} needs {listing(strange)}. It is called with ({', '.join(leading)}), and may also ask for "
            f"{listing(offered)}. Give the others defaults."
        )
    return tuple(one.name for one in named if one.name in required or one.name in stated)
