"""Write the two modules that follow from the declared settings. Run it after you add or change a setting.

Editors and type checkers read source and run none, so the keywords have to be written out for them. Errors and metrics
lie below the modules that declare settings, so they get their flags and fields from here too. So does the command line,
which would start slowly if it imported `backtest` to learn its flags.
"""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from tsevaluate.api.backtesting import backtest
from tsevaluate.api.scoring import CHOOSING_ROWS
from tsevaluate.api.settings import MAY_BE_TABLES, OF_COMPARE, OF_HISTORY, OF_LOAD, MarketData
from tsevaluate.backtesting.splits import RollingOrigin
from tsevaluate.decision.rules.policy import KEYWORD_SECTIONS, METRIC_SETTINGS, Section, Trading
from tsevaluate.decision.rules.reading import HOMES, KEYWORDS
from tsevaluate.flags import Setting, alternatives, settings_in
from tsevaluate.scoring.baselines import BASELINES
from tsevaluate.trading.rules import RULES
from tsevaluate.trading.simulation import SETTINGS as SIMULATION_SETTINGS

PACKAGE = Path(__file__).parents[1] / "tsevaluate"
WRITTEN_BY = "# Written by scripts/write_keywords.py from the declared settings. Do not edit."

# A TypedDict may not repeat a keyword that its function names, so those are kept apart.
NAMED_BY_LOAD = ("history", "columns", "h")
NAMED_BY_COMPARE = ("shortage_cost", "excess_cost", "forecasts_are", "min_improvement", "inventory")
NAMED_BY_SIMULATION = ("h", "cost_bps", "lag", "rule", "rebalance", "periods_per_year")
NAMED_BY_TESTS = ("alpha", "n_boot", "seed")
ARGUMENTS_OF_TESTS = ("benchmark", "models")  # keys of a policy too, with another meaning
ARGUMENTS_OF_BATCH = ("source",)
FOR_A_VERDICT = ("by", "combine")  # a test of many models has no use for these
THE_QUESTION = ("incumbent", "candidates", "metric")

# Where a keyword takes more than its policy key does, or is no declared field.
OWN_TYPES = {
    "inventory": "Any",
    "metrics": "Sequence[Any]",
    "rule": "RuleName | Callable[..., Any] | Mapping[str, RuleName | Callable[..., Any]]",
    "where": "Mapping[str, Any]",
    "candidates": "str | Sequence[str]",
    "trusted": "str | Sequence[str]",
    "baselines": "str | Sequence[str]",
}
# The values that messages give to flags whose choices are open.
USUAL_VALUES = {"dates": ("dmy", "mdy", "ymd", "excel", "steps"), "vintage": ("first", "latest")}
# Flags of single commands, which are declared beside them.
OTHER_FLAGS = {"--model": "models", "--by": "by", "--format": "formats", "--output": "output"}


def typed_dicts() -> Iterator[tuple[str, str, Sequence[str], Iterable[str]]]:
    """Each class: its name, its docstring, its bases, and its keywords beyond theirs."""
    trading = [key for key in HOMES if HOMES[key] == "trading" and key != "h"]
    named = (
        *NAMED_BY_COMPARE,
        *NAMED_BY_TESTS,
        *ARGUMENTS_OF_TESTS,
        *ARGUMENTS_OF_BATCH,
        *THE_QUESTION,
        *FOR_A_VERDICT,
        *trading,
        "trading",
    )
    history = [key for key in OF_HISTORY if key not in NAMED_BY_LOAD]
    yield "HistoryKeywords", "How a history is read: see docs/input.md.", [], history
    yield (
        "ReadingKeywords",
        "How forecasts are read, beside `history`, `columns` and `h`: see docs/input.md.",
        ["HistoryKeywords"],
        [key for key in OF_LOAD if key not in (*history, *NAMED_BY_LOAD)],
    )
    yield "LoadKeywords", "All the keywords of `load`.", ["ReadingKeywords"], NAMED_BY_LOAD
    yield (
        "ScoringKeywords",
        "How rows are chosen and scored: see docs/metrics.md.",
        [],
        [*METRIC_SETTINGS, "service_level", *CHOOSING_ROWS],
    )
    yield "ScoreKeywords", "The keywords of `score`.", ["ReadingKeywords", "ScoringKeywords"], []
    yield (
        "PolicyKeywords",
        "The keys of a policy, its [objective] and its [events] that no function names: see docs/policy.md.",
        [],
        [key for key in KEYWORDS if key not in named],
    )
    yield "ManyModelKeywords", "How a table is scored for a test of many models.", ["PolicyKeywords"], NAMED_BY_COMPARE
    yield "InferenceKeywords", "The error rate, and the bootstrap's draws.", [], NAMED_BY_TESTS
    yield "TradingKeywords", "The keys of [trading], beside `h`: see docs/trading.md.", [], trading
    yield (
        "SimulationKeywords",
        "The settings of docs/trading.md that `simulate_trading` does not name.",
        [],
        [key for key in SIMULATION_SETTINGS if key not in NAMED_BY_SIMULATION],
    )
    yield "ScreeningKeywords", "The keywords of `screen_signals`.", ["SimulationKeywords"], NAMED_BY_SIMULATION
    yield "MarketKeywords", "The tables beside trading signals.", [], MarketData.__annotations__
    yield (
        "CompareKeywords",
        "The keywords of `compare`.",
        ["ReadingKeywords", "PolicyKeywords", "InferenceKeywords", "TradingKeywords", "MarketKeywords"],
        [*ARGUMENTS_OF_TESTS, *ARGUMENTS_OF_BATCH, *FOR_A_VERDICT, "trading"],
    )
    yield (
        "GateKeywords",
        "The keywords of `compare` that `compare_signals` and `compare_returns` hand on.",
        ["ReadingKeywords", "ManyModelKeywords", "InferenceKeywords"],
        [*ARGUMENTS_OF_TESTS, *ARGUMENTS_OF_BATCH, *FOR_A_VERDICT, "columns", "trading", "metrics", "as_of"],
    )
    yield (
        "ChainKeywords",
        "The keywords of `value_added`.",
        ["LoadKeywords", "ManyModelKeywords", "InferenceKeywords"],
        ARGUMENTS_OF_TESTS,
    )
    yield "VerifyKeywords", "The keywords of `verify`.", ["LoadKeywords", "MarketKeywords"], MAY_BE_TABLES
    yield (
        "BatchKeywords",
        "The keywords of `compare` that `batch` hands on, beside `incumbent` and `policy`.",
        ["ChainKeywords", "TradingKeywords", "MarketKeywords"],
        ["candidates", "metric", "metrics", "as_of", "trading", *FOR_A_VERDICT],
    )


def keyword_type(keyword: str) -> str:
    setting = OF_COMPARE.get(keyword)
    if keyword in OWN_TYPES:
        return f"{OWN_TYPES[keyword]} | None"
    if keyword in (*MAY_BE_TABLES, "metric"):  # a frame, or a metric of the caller's own
        return "Any"
    if setting and setting.flag.metavar == "DATE":
        return "str | int | date | None"
    if setting:
        written = type_text(setting.annotation)
    else:
        written = type_text(get_type_hints(KEYWORD_SECTIONS[HOMES[keyword]])[keyword])
    return written if written == "Any" else f"{written} | None"


def type_text(annotation: Any) -> str:
    """What a caller may pass for a field: any sequence for a tuple, and a mapping for a section."""
    return " | ".join(dict.fromkeys(map(one_type_text, alternatives(annotation))))


def one_type_text(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if origin in (tuple, list, Sequence):
        return f"Sequence[{type_text(arguments[0])}]"
    if origin in (dict, Mapping):
        return f"Mapping[str, {type_text(arguments[1])}]"
    return "Mapping[str, Any]" if issubclass(kind, Section) else kind.__name__


def keywords_module() -> str:
    lines = [
        f'{WRITTEN_BY}\n"""The keywords of the public functions, for editors and type checkers."""\n',
        "from collections.abc import Callable, Mapping, Sequence",
        "from dataclasses import dataclass",
        "from datetime import date",
        "from typing import Any, Literal, TypedDict",
        f"\nBaselineName = Literal{list(BASELINES)}",
        f"RuleName = Literal{list(RULES)}",
        '@dataclass(frozen=True)\nclass MetricSettings:\n    """The keys of a policy that metrics read."""\n',
        *(f"    {keyword}: {keyword_type(keyword)} = None" for keyword in METRIC_SETTINGS),
    ]
    for name, about, bases, keywords in typed_dicts():
        lines.append(f'class {name}({", ".join(bases or ["TypedDict"])}, total=False):\n    """{about}"""\n')
        for keyword in keywords:
            if (name, keyword) == ("ScreeningKeywords", "h"):  # the key of [trading], not the keyword of `load`
                lines.append(f"    h: {type_text(get_type_hints(Trading)['h'])}")
                continue
            lines.append(f"    {keyword}: {keyword_type(keyword)}")
            if keyword in OF_COMPARE:
                lines.append(f'    """{OF_COMPARE[keyword].flag.help}"""')
    return "\n".join(lines)


def form_of(setting: Setting) -> str:
    if setting.takes_pairs:
        return "pairs"
    if setting.typed_as is bool:
        return "switch"
    return "list" if get_origin(setting.typed_as) is list and setting.annotation is not Any else "value"


def flag_text(setting: Setting) -> str:
    """A field that declares the same flag."""
    flag = setting.flag
    stated = [f"{key}={value!r}" for key in ("metavar", "name", "required") if (value := getattr(flag, key))]
    arguments = ", ".join([f"Topic.{flag.topic.name}", repr(flag.help), *stated])
    return f"    {setting.keyword}: Annotated[{type_text(flag.takes or setting.annotation)}, Flag({arguments})]\n"


def flag_forms_module() -> str:
    of_backtest = list(settings_in(RollingOrigin, backtest))
    forms = {flag: (keyword, "value" if keyword == "output" else "list", ()) for flag, keyword in OTHER_FLAGS.items()}
    for setting in [*of_backtest, *OF_COMPARE.values()]:
        words = [word for kind in setting.types if get_origin(kind) is Literal for word in get_args(kind)]
        forms[setting.name] = (setting.keyword, form_of(setting), (*words, *USUAL_VALUES.get(setting.keyword, ())))
    return f'''{WRITTEN_BY}\n"""Each flag's keyword, for the messages of errors; and the flags of `backtest`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from tsevaluate.flags import Flag, Topic

class BacktestFlags:
    """As the signatures of `RollingOrigin` and `backtest` declare them."""

{"".join(map(flag_text, of_backtest))}

class Form(NamedTuple):
    keyword: str
    takes: Literal["value", "list", "pairs", "switch"]
    words: tuple[str, ...]  # values that it is known to take

FORMS = {{{"".join(f"{flag!r}: Form{form!r}, " for flag, form in sorted(forms.items()))}}}
'''


MODULES = {PACKAGE / "keywords.py": keywords_module, PACKAGE / "flag_forms.py": flag_forms_module}

if __name__ == "__main__":
    for path, text in MODULES.items():
        path.write_text(text(), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", *MODULES], check=True)
