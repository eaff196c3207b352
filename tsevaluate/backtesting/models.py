"""From whatever the user gave as a model to one that runs, and whether the models can use the settings."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, cast

from tsevaluate.backtesting.baseline import Baseline
from tsevaluate.backtesting.batch_models import BATCH_MODELS, BatchModel
from tsevaluate.backtesting.forecasters import Abilities, Estimator, Function, adapt
from tsevaluate.backtesting.garch import Garch
from tsevaluate.backtesting.grid import Fill
from tsevaluate.backtesting.lags import Lags, is_regressor
from tsevaluate.backtesting.libraries import from_library, is_nixtla_panel
from tsevaluate.backtesting.model_files import FromFile, ModelFile
from tsevaluate.backtesting.panel import Panel, PanelModel
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.keywords import BaselineName
from tsevaluate.scoring.baselines import BASELINES


@dataclass(frozen=True)
class Given:
    """What forecasters are given beside the values."""

    season: int | str | None = None
    levels: tuple[float, ...] = ()
    known: tuple[str, ...] = ()
    past: tuple[str, ...] = ()
    fill: Fill = "last"
    text: tuple[str, ...] = ()  # the covariates that hold text
    returns: bool = False  # whether GARCH gets returns, and not their squares

    @property
    def stated(self) -> set[str]:
        chosen = {"season": self.season, "quantiles": self.levels, "future": self.known, "past": self.known + self.past}
        return {name for name, value in chosen.items() if value}


@dataclass(frozen=True)
class Model:
    forecaster: Baseline | BatchModel | PanelModel | Function | Estimator
    abilities: Abilities
    file: ModelFile | None = None

    @property
    def keeps_a_fit(self) -> bool:
        return not isinstance(self.forecaster, Baseline | Function)

    @property
    def is_ours(self) -> bool:
        """Our own models neither crash nor hang, so they need no process of their own."""
        forecaster = self.forecaster
        return isinstance(forecaster, Baseline | BatchModel) or (
            isinstance(forecaster, Estimator) and isinstance(forecaster.template, Garch)
        )

    def imported(self) -> AbstractContextManager[None]:
        return self.file.imported() if self.file else nullcontext()


def resolve(name: str, model: Any, given: Given) -> Model:
    if isinstance(model, FromFile):
        with model.file.imported():
            inner = resolve(name, model.model, given)
        return Model(inner.forecaster, inner.abilities, model.file)
    if isinstance(model, str):
        rule = model.strip().lower()
        if rule in BATCH_MODELS:
            return Model(BATCH_MODELS[rule], Abilities(quantiles=True, season=True))
        if rule not in BASELINES and rule != "garch":
            raise unknown("model", model, [*BASELINES, *BATCH_MODELS, "garch"])
        model = Baseline(cast(BaselineName, rule)) if rule in BASELINES else Garch(given.returns)
    if isinstance(model, Baseline):
        return Model(model, Abilities(quantiles=True, season=True))
    model = Panel(model, nixtla=True) if is_nixtla_panel(model) else model
    if isinstance(model, Panel):
        panel = PanelModel.of(name, model, given.stated)
        season = "season" in panel.forecaster.wants
        return Model(panel, Abilities(known=True, past=True, text=True, quantiles=True, season=season))
    if adapter := from_library(model):
        return Model(adapt(name, adapter, given.stated), adapter.abilities)
    model = Lags(model) if is_regressor(model) else model
    forecaster = adapt(name, model, given.stated)
    wants = forecaster.wants
    # Whether a user's own model gives quantiles shows only in what it returns.
    abilities = Abilities(
        known="future" in wants or "past" in wants,
        past="past" in wants,
        quantiles=not isinstance(model, Lags),
        season="season" in wants,
    )
    return Model(forecaster, abilities)


def refuse_unused(models: Mapping[str, Model], given: Given, refit: int) -> None:
    """Every model must give the quantiles. Any other setting needs one model that takes it."""
    every = [model.abilities for model in models.values()]
    if given.levels and (unable := [name for name, model in models.items() if not model.abilities.quantiles]):
        raise InputError(f"{listing(unable)} cannot give quantiles. Leave out --quantile, or backtest it apart.")
    nobody = f"No model ({listing(models)})"
    if given.text and not any(able.text for able in every):
        raise InputError(
            f"{nobody} takes the text in {listing(given.text)}: only a Panel does. Turn it into numbers, or leave it "
            "out of the covariates."
        )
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
    if refit > 1 and not any(model.keeps_a_fit for model in models.values()):
        raise InputError(f"{nobody} has a fit to keep between origins, so each runs at every one. Leave out --refit.")


def covariate_notes(models: Mapping[str, Model], given: Given) -> Sequence[str]:
    """Which models ran without a covariate that others had. Baselines never take any."""
    notes = []
    for name, model in models.items():
        able = model.abilities
        taken = {*(given.known if able.known else ()), *(given.past if able.past else ())}
        taken -= set() if able.text else set(given.text)
        unseen = [covariate for covariate in (*given.known, *given.past) if covariate not in taken]
        if unseen and not isinstance(model.forecaster, Baseline):
            notes.append(f'"{name}" ran without {listing(unseen)}: it takes no such covariates.')
    return notes
