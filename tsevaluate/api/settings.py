"""Every setting that has a flag, gathered from where it is declared.

The command line imports this module to start, so nothing slow is imported from here.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from tsevaluate.decision.rules.policy import KEYWORD_SECTIONS
from tsevaluate.flags import Flag, Setting, Topic, settings_in
from tsevaluate.io.joining.options import JoinOptions
from tsevaluate.io.readers.options import ReadOptions


class _Call:
    """The arguments of `compare` that are neither keys of a policy nor ways to read a file."""

    policy: Annotated[Any, Flag(Topic.RULE, "A policy in TOML. Flags override it.", "FILE")]
    as_of: Annotated[str, Flag(Topic.RULE, "Today's date, for the limit on staleness.", "DATE")]
    history: Annotated[Any, Flag(Topic.READING, "Earlier actuals, for baselines and scales.", "FILE", takes=list[str])]


class MarketData:
    """The tables beside trading signals. They are data, so no policy holds them."""

    prices: Annotated[Any, Flag(Topic.MARKET, "Trade the input as signals on these prices.", "FILE")]
    returns: Annotated[Any, Flag(Topic.MARKET, "Trade on these one-period returns, in place of prices.", "FILE")]
    log_returns: Annotated[Any, Flag(Topic.MARKET, "Trade on these log returns, in place of prices.", "FILE")]
    volume: Annotated[Any, Flag(Topic.MARKET, "The volume traded in each asset, for market impact.", "FILE")]


class _Backtest:
    """The arguments of `RollingOrigin` and of `backtest`."""

    h: Annotated[
        int, Flag(Topic.ORIGINS, "How many steps to forecast from each origin.", name="--horizon", required=True)
    ]
    step: Annotated[
        int | str, Flag(Topic.ORIGINS, "Steps between origins, or a period such as month. The horizon by default.", "S")
    ]
    n_origins: Annotated[int, Flag(Topic.ORIGINS, "How many origins. Up to 12 by default.", "N", name="--origins")]
    origins: Annotated[Sequence[str], Flag(Topic.ORIGINS, "A date to forecast from.", "DATE", name="--origin")]
    window: Annotated[int, Flag(Topic.ORIGINS, "Show models only this much history.", "STEPS")]
    gap: Annotated[int, Flag(Topic.ORIGINS, "Steps between an origin and its first target.", "STEPS")]
    min_history: Annotated[int, Flag(Topic.ORIGINS, "The least history to forecast from.", "STEPS")]
    refit: Annotated[int, Flag(Topic.ORIGINS, "Fit at every K-th origin.", "K")]
    align: Annotated[
        Literal["panel", "series"], Flag(Topic.ORIGINS, "Count back from the last date, or from each series' own.")
    ]
    quantiles: Annotated[Sequence[float], Flag(Topic.MODELS, "A quantile to forecast.", "LEVEL", name="--quantile")]
    season: Annotated[int | str, Flag(Topic.MODELS, "The length of a season, if not the calendar's.", "STEPS")]
    known_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known in advance.", "COLUMN", name="--known")
    ]
    past_covariates: Annotated[
        Sequence[str], Flag(Topic.MODELS, "A covariate known only up to the origin.", "COLUMN", name="--past")
    ]
    keep: Annotated[Sequence[str], Flag(Topic.MODELS, "A column of numbers to copy to the output.", "COLUMN")]
    fill: Annotated[
        Literal["last", "nan"], Flag(Topic.MODELS, "What your own models see in a gap: the last value, or NaN.")
    ]
    target: Annotated[
        Literal["value", "variance"], Flag(Topic.MODELS, "What to forecast. With variance, returns are squared.")
    ]
    n_jobs: Annotated[int, Flag(Topic.MODELS, "Processes to use; -1 is one a core.", "N", name="--jobs")]
    timeout: Annotated[float, Flag(Topic.MODELS, "The time that one fit may take, after which it fails.", "SECONDS")]
    cluster: Annotated[Any, Flag(Topic.MODELS, "A Dask scheduler to run on.", "ADDRESS")]


def _by_keyword(*classes: type) -> dict[str, Setting]:
    return {setting.keyword: setting for setting in settings_in(*classes)}


def about(topic: Topic, settings: dict[str, Setting]) -> dict[str, Setting]:
    return {keyword: setting for keyword, setting in settings.items() if setting.flag.topic == topic}


# Each of these maps a keyword to its setting.
OF_POLICY = _by_keyword(*reversed(KEYWORD_SECTIONS.values()))
OF_COMPARE = _by_keyword(ReadOptions, JoinOptions, MarketData) | OF_POLICY | _by_keyword(_Call)
OF_LOAD = about(Topic.READING, OF_COMPARE)
# What describes forecasts cannot apply to a history alone.
OF_HISTORY = {key: own for key, own in OF_LOAD.items() if key not in ("history", "h", "vintage", "sort_quantiles")}
OF_BACKTEST = _by_keyword(_Backtest)

# Keys of [trading] that hold a number, or else "table" while the table is given as data under the same keyword.
MAY_BE_TABLES = tuple(key for key, setting in OF_POLICY.items() if Literal["table"] in setting.types)
# The keywords that name data, not a way to read it.
DATA = ("history", "tags", *MarketData.__annotations__, *MAY_BE_TABLES)
