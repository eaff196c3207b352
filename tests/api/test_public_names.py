"""Every public name is typed and documented, and what is written from the declared settings is current."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Literal, Unpack, get_args, get_origin

import pytest

import tsevaluate as tse
from tests.panels import panel
from tsevaluate.flags import alternatives

ROOT = Path(__file__).parents[2]
NAMES = [name for name in tse.__all__ if name != "__version__"]
FUNCTIONS = [name for name in NAMES if inspect.isfunction(getattr(tse, name))]


def sections(name):
    parts = re.split(r"^(\w+)\n-{3,}$", inspect.getdoc(getattr(tse, name)), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def parameters(name):
    return inspect.signature(getattr(tse, name)).parameters.values()


def keywords(name):
    """The names in the signature, and those of its TypedDict."""
    named = {own.name for own in parameters(name) if own.kind != own.VAR_KEYWORD}
    rest = [get_args(own.annotation)[0] for own in parameters(name) if own.kind == own.VAR_KEYWORD]
    return named.union(*(typed.__annotations__ for typed in rest))


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_documents_its_arguments_and_result_and_has_an_example(name):
    found = sections(name)
    assert ">>>" in found["Examples"]
    if name not in FUNCTIONS:
        assert found.keys() & {"Parameters", "Attributes"}
        return
    headings = " ".join(re.findall(r"^[*\w][^:\n]*", found.get("Parameters", ""), flags=re.MULTILINE))
    assert set(re.findall(r"\w+", headings)) >= {own.name for own in parameters(name)}
    assert found["Returns"].strip()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_types_all_its_keywords(name):
    assert all(get_origin(own.annotation) is Unpack for own in parameters(name) if own.kind == own.VAR_KEYWORD)


@pytest.mark.parametrize("name", NAMES)
def test_the_choices_that_a_docstring_lists_are_those_that_the_signature_types(name):
    for argument, listed in re.findall(r"^(\w+) : .*?\{(\".*\")\}", sections(name).get("Parameters", ""), re.MULTILINE):
        annotation = inspect.signature(getattr(tse, name)).parameters[argument].annotation
        typed = {word for kind in alternatives(annotation) if get_origin(kind) is Literal for word in get_args(kind)}
        if argument != "metric":  # the user's own metrics have names too
            assert typed == set(ast.literal_eval(f"[{listed}]")), argument


@pytest.mark.parametrize("name", ["load", "inspect", "score", "compare"])
def test_the_keywords_that_an_editor_offers_are_those_that_are_taken(name, monkeypatch):
    monkeypatch.setattr("tsevaluate.errors.listing", lambda names, most: ", ".join(f'"{own}"' for own in names))
    with pytest.raises(tse.InputError, match="no keyword") as refusal:
        getattr(tse, name)(panel(v1=1), zzzzzzzz=1)
    taken = set(re.findall(r'"(\w+)"', str(refusal.value).partition("Choose from")[2]))
    assert taken <= keywords(name)
    assert keywords(name) - taken <= {own.name for own in parameters(name)}


@pytest.mark.parametrize("hint", ["known_models", "only_known_models", "not_models", "models_settled"])
@pytest.mark.parametrize("name", ["load", "inspect", "score", "compare"])
def test_hints_for_reading_are_no_keywords(name, hint):
    with pytest.raises(tse.InputError, match=f'no keyword "{hint}"'):
        getattr(tse, name)(panel(v1=1), **{hint: ["v1"]})


def test_the_written_modules_follow_the_declared_settings():
    for path, text in runpy.run_path(str(ROOT / "scripts" / "write_keywords.py"))["MODULES"].items():
        current = ast.dump(ast.parse(path.read_text(encoding="utf-8"))) == ast.dump(ast.parse(text()))
        assert current, f"{path.name} is out of date: run python scripts/write_keywords.py"


RIGHT = [
    'tse.compare("f.csv", "v1", shortage_cost=4, excess_cost="c", alpha=0.1, baselines=["naive"], dates="dmy")',
    'tse.compare("f.csv", since=datetime.date(2024, 1, 1), constraints=[{"metric": "bias", "max": 1}])',
    'tse.score("f.csv", "mae", season=7, where={"region": ["north"]}, absent_actuals="zero")',
    'tse.value_added("f.csv", ["v1", "v2"], history="h.csv", weight="volume")',
    'tse.verify("r.json", "f.csv", prices="p.csv", vintage=2)',
    'tse.model_confidence_set(tse.load("f.csv", totals="keep"), metric="mae", lead_time=2)',
    'tse.diebold_mariano([1], [2], loss=abs, variance="hln", alternative="less")',
    'tse.screen_signals("s.csv", prices="p.csv", cost_bps=1, h={"a": 5}, rule={"a": "long_short"})',
]
WRONG = [
    'tse.compare("f.csv", min_improvment=0.02)',
    'tse.compare("f.csv", forecasts_are="order")',
    'tse.compare("f.csv", alpha="5%")',
    'tse.score("f.csv", min_improvement=0.02)',
    'tse.load("f.csv", absent_actuals="zeros")',
    'tse.load("f.csv", known_models=["v1"])',
    'tse.inspect("f.csv", seperator=";")',
    'tse.value_added("f.csv", ["v1", "v2"], sesaon=7)',
    'tse.verify("r.json", "f.csv", histroy="h.csv")',
    'tse.batch("in", "out", max_worze=0.01)',
    'tse.friedman(tse.load("f.csv"), metrik="mae")',
    'tse.diebold_mariano([1], [2], variance="newey_west")',
    'tse.diebold_mariano([1], [2], loss="square")',
    'tse.sharpe_diff_hac([1], [2], alternative="two_sided")',
    'tse.paired_bootstrap_diff_ci([1], [2], method="block")',
    'tse.RollingOrigin(7, step="monthly")',
    'tse.backtest("h.csv", "naive", tse.RollingOrigin(7), vintage="last")',
    'tse.batch("in", "out", formats=["pdf"])',
    'tse.screen_signals("s.csv", prices="p.csv", cost_bp=1)',
    'tse.compare_signals("s.csv", prices="p.csv", rule="long-short")',
]


def test_mypy_passes_right_calls_and_catches_each_misspelling(tmp_path):
    pytest.importorskip("mypy")
    lines = ["import datetime", "import tsevaluate as tse", *RIGHT, *WRONG]
    (script := tmp_path / "calls.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(script)]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert {lines[int(number) - 1] for number in re.findall(r"calls\.py:(\d+): error", printed)} == set(WRONG), printed
