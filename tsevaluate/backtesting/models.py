"""From whatever the user gave as a model to one that runs, and whether the models can use the settings."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from tsevaluate.backtesting.baseline import Baseline
from tsevaluate.backtesting.forecasters import Abilities, Estimator, Function, adapt, wanted
from tsevaluate.backtesting.grid import Fill
from tsevaluate.backtesting.lags import Lags, is_regressor
from tsevaluate.backtesting.libraries import from_library
from tsevaluate.backtesting.model_files import FromFile, ModelFile
from tsevaluate.backtesting.named import NAMED, Garch
from tsevaluate.backtesting.panel import PANEL_OFFERED, Panel
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.scoring.baselines import BASELINES


@dataclass(frozen=True)
class Given:
    """What forecasters are given beside the values."""

    season: int | str | None = None
    levels: tuple[float, ...] = ()
    known: tuple[str, ...] = ()
    past: tuple[str, ...] = ()
    fill: Fill = "last"

    @property
    def stated(self) -> set[str]:
        chosen = {"season": self.season, "quantiles": self.levels, "future": self.known, "past": self.known + self.past}
        return {name for name, value in chosen.items() if value}


@dataclass(frozen=True)
class Model:
    forecaster: Baseline | Panel | Function | Estimator
    abilities: Abilities
    file: ModelFile | None = None

    def imported(self) -> AbstractContextManager[None]:
        return self.file.imported() if self.file else nullcontext()


def resolve(name: str, model: Any, given: Given) -> Model:
    if isinstance(model, FromFile):
        with model.file.imported():
            inner = resolve(name, model.model, given)
        return Model(inner.forecaster, inner.abilities, model.file)
    if isinstance(model, str):
        rule = model.strip().lower()
        if rule not in BASELINES and rule not in NAMED:
            raise unknown("model", model, [*BASELINES, *NAMED])
        model = Baseline(rule) if rule in BASELINES else NAMED[rule]()
    if isinstance(model, Baseline):
        return Model(model, Abilities(quantiles=True, season=True))
    if isinstance(model, Panel):
        season = "season" in panel_keywords(name, model, given)
        return Model(model, Abilities(known=True, past=True, quantiles=True, season=season))
    if adapter := from_library(model):
        return Model(adapt(name, adapter, given.stated), adapter.abilities)
    model = Lags(model) if is_regressor(model) else model
    forecaster = adapt(name, model, given.stated)
    wants = forecaster.wants
    # Whether a user's own model gives quantiles shows only in what it returns.
    abilities = Abilities(
        known="future" in wants or "past" in wants,
        past="past" in wants,
        quantiles=not isinstance(model, Lags | Garch),
        season="season" in wants,
    )
    return Model(forecaster, abilities)


def panel_keywords(name: str, panel: Panel, given: Given) -> tuple[str, ...]:
    return wanted(f'Model "{name}"', panel.function, ("frame", "h"), PANEL_OFFERED, given.stated & set(PANEL_OFFERED))


def refuse_unused(models: Mapping[str, Model], given: Given, refit: int) -> None:
    """Every model must give the quantiles. Any other setting needs one model that takes it."""
    every = [model.abilities for model in models.values()]
    if given.levels and (unable := [name for name, model in models.items() if not model.abilities.quantiles]):
        raise InputError(f"{listing(unable)} cannot give quantiles. Leave out --quantile, or backtest it apart.")
    nobody = f"No model ({listing(models)})"
    if given.known and not any(able.known for able in every):
        raise InputError(
            f"{nobody} takes the known covariates {listing(given.known)}. Leave out --known, or add a model that "
            'does: a regressor, or a function with a parameter "future".'
        )
    if given.past and not any(able.past for able in every):
        raise InputError(
            f"{nobody} takes the past covariates {listing(given.past)}. Leave out --past, or add a model that "
            'does: a regressor, or a function with a parameter "past".'
        )
    if given.season is not None and not any(able.season for able in every):
        raise InputError(
            f"{nobody} takes a season. Leave out --season and set it in the model, or give the model a parameter "
            '"season".'
        )
    if refit > 1 and not any(isinstance(model.forecaster, Estimator) for model in models.values()):
        raise InputError(f"{nobody} has a fit to keep between origins, so each runs at every one. Leave out --refit.")


def covariate_notes(models: Mapping[str, Model], known: Collection[str], past: Collection[str]) -> Sequence[str]:
    """Which models ran without a covariate that others had. Baselines never take any."""
    notes = []
    for name, model in models.items():
        unseen = [*(() if model.abilities.known else known), *(() if model.abilities.past else past)]
        if unseen and not isinstance(model.forecaster, Baseline):
            notes.append(f'"{name}" ran without {listing(unseen)}: it takes no such covariates.')
    return notes
