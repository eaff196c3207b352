"""Every setting that has a flag, gathered from where it is declared.

The command line imports this module to start, so nothing slow is imported from here.
"""

from typing import Annotated, Any, Literal

from tsevaluate.decision.rules.policy import KEYWORD_SECTIONS
from tsevaluate.flag_forms import BacktestFlags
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
OF_BACKTEST = _by_keyword(BacktestFlags)

# Keys of [trading] that hold a number, or else "table" while the table is given as data under the same keyword.
MAY_BE_TABLES = tuple(key for key, setting in OF_POLICY.items() if Literal["table"] in setting.types)
# The keywords that name data, not a way to read it.
DATA = ("history", "tags", *MarketData.__annotations__, *MAY_BE_TABLES)
