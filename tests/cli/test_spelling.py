"""An error names keywords in Python, and flags on the command line."""

import json
import pickle
import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import panel
from tsevaluate.cli.app import run
from tsevaluate.flag_forms import FORMS
from tsevaluate.spelling import with_flags, with_keywords

A_FLAG = re.compile(r"(?<![\w-])--[a-z]")
A_KEYWORD = re.compile(rf"(?<!--column )(?<![\w.\"-])({'|'.join(form.keyword for form in FORMS.values())})=")
FILES = {
    "unnamed.csv": "date,Real price,v1\n2024-01-01,1,2\n2024-01-02,1,2\n",
    "two_dates.csv": "one,other,y,v1\n2024-01-01,2024-01-02,1,2\n",
    "day_or_month.csv": "date,y,v1\n01/01/2024,1,2\n01/02/2024,1,2\n01/03/2024,1,2\n",
    "twice.csv": "time,y,v1\n1,1,2\n1,1,3\n2,1,3\n",
    "crossed.csv": "time,y,v1-q0.1,v1-q0.9\n1,1,3,2\n2,1,1,2\n",
    "thousands.csv": 'time,y,v1\n1,"1,234",2\n2,"2,345",2\n',
}
# The command, its file and flags, the same as keywords, and what each refusal must say.
REFUSALS = [
    ("score unnamed.csv", {}, "--column actual=NAME", 'columns={"actual": "NAME"}'),
    ("score two_dates.csv", {}, "--column time=NAME", 'columns={"time": "NAME"}'),
    ("score day_or_month.csv", {}, "--dates dmy", 'dates="dmy"'),
    ("score twice.csv", {}, "--column series=NAME", 'columns={"series": "NAME"}'),
    ("score crossed.csv", {}, "--sort-quantiles", "sort_quantiles=True"),
    ("score thousands.csv", {}, '--decimal ","', 'decimal=","'),
    ("score f.csv --absent-actuals no", {"absent_actuals": "no"}, "--absent-actuals zero", 'absent_actuals="zero"'),
    ("score f.csv --totals all", {"totals": "all"}, "--totals keep", 'totals="keep"'),
    ("score f.csv --totals only", {"totals": "only"}, "--totals only", 'totals="only"'),
    ("score f.csv --vintage first", {"vintage": "first"}, "--vintage first", 'vintage="first"'),
    ("score f.csv --sheet A", {"sheet": "A"}, "--sheet", "sheet="),
    ("score f.csv --interval-width 0.8", {"interval_width": 0.8}, "--interval-width", "interval_width="),
    ("score f.csv --metric cost", {"metrics": "cost"}, "--shortage-cost and", "shortage_cost= and"),
    ("score f.csv --lead-time 0", {"lead_time": 0}, "--lead-time must", "lead_time must"),
    ("score f.csv --season 0", {"season": 0}, "--season must", "season must"),
    ("score f.csv --excess-cost -1", {"excess_cost": -1}, "--excess-cost must", "excess_cost must"),
    ("score f.csv --prevalence 2", {"prevalence": 2}, "--prevalence is", "prevalence is"),
    ("score f.csv --forecasts-are x", {"forecasts_are": "x"}, "--forecasts-are must", "forecasts_are must"),
    ("compare f.csv --alpha 2", {"alpha": 2}, "--alpha: expected", "alpha: expected"),
    ("compare f.csv --min-improvement 2", {"min_improvement": 2}, "--min-improvement is", "min_improvement is"),
    ("compare f.csv --max-worse 0.1", {"max_worse": 0.1}, "--max-worse is", "max_worse is"),
    ("compare f.csv --calibration x", {"calibration": "x"}, "--calibration: There", "calibration: There"),
    ("compare f.csv --at-horizon 0", {"horizons": [0]}, "--at-horizon", "horizons"),
    ("compare f.csv --max-staleness 1", {"max_staleness": 1}, "--max-staleness", "max_staleness"),
    ("compare f.csv --cost-bps 2", {"cost_bps": 2}, "--prices", "prices="),
    (
        "compare f.csv --shortage-cost 4 --excess-cost 1",
        {"shortage_cost": 4, "excess_cost": 1},
        "--forecasts-are means",
        'forecasts_are="means"',
    ),
]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    panel(v1=2, v2=1).write_csv("f.csv")
    for name, text in FILES.items():
        Path(name).write_text(text)


def printed(capsys, command):
    with pytest.raises(SystemExit) as ending:
        run(shlex.split(command))
    return ending.value.code, capsys.readouterr()


@pytest.mark.parametrize(("command", "keywords", "flag", "keyword"), REFUSALS, ids=[case[0] for case in REFUSALS])
def test_each_interface_is_answered_in_its_own_words(files, capsys, command, keywords, flag, keyword):
    status, (_, error) = printed(capsys, command)
    assert status == 2 and flag in error and not A_KEYWORD.search(error) and "Python" not in error
    function, file = command.split()[:2]
    with pytest.raises(tse.InputError) as refusal:
        getattr(tse, function)(file, **keywords)
    message = str(refusal.value)
    assert keyword in message and not A_FLAG.search(message) and "Python" not in message


def test_the_remedy_in_an_error_is_python_that_mends_the_call(files):
    with pytest.raises(tse.InputError) as refusal:
        tse.load("unnamed.csv")
    roles = json.loads(re.search(r"columns=(\{.*?\})", str(refusal.value))[1].replace("NAME", "Real price"))
    assert list(tse.load("unnamed.csv", columns=roles).models) == ["v1"]


def test_a_fault_in_a_policy_file_is_named_by_its_key_and_one_in_a_flag_is_not_blamed_on_the_file(files, capsys):
    Path("p.toml").write_text("[objective]\nmin_improvement = 2\n")
    assert "p.toml: objective.min_improvement is" in printed(capsys, "compare f.csv --policy p.toml")[1].err
    assert "Error: --alpha: " in printed(capsys, "compare f.csv --policy p.toml --alpha 2")[1].err


def test_the_problem_that_inspect_finds_is_spelled_for_its_caller(files, capsys):
    assert 'columns={"series": "NAME"}' in tse.inspect("twice.csv").problem
    out, error = printed(capsys, "inspect twice.csv --json")[1]
    assert "--column series=NAME" in json.loads(out)["problem"] and "--column series=NAME" in error


def test_a_batchs_failure_is_spelled_for_its_caller(files, capsys):
    Path("in").mkdir()
    Path("unnamed.csv").rename("in/unnamed.csv")
    assert 'columns={"actual": "NAME"}' in tse.batch("in", "one", n_jobs=1).failures[0].error
    out = printed(capsys, "batch in --output two --jobs 1 --json")[1].out
    assert "--column actual=NAME" in json.loads(out)["versions"][0]["error"]


def test_a_warning_names_keywords():
    history = pl.DataFrame({"time": range(1, 9), "actual": [3, 5, 4, 6, 5, 7, 6, 8]})
    models = {"naive": "naive", "point": lambda y, h: [y[-1]] * h if len(y) < 7 else tse.load(history, totals="all")}
    with pytest.warns(tse.LeftOutWarning, match='totals="keep"'):
        tse.backtest(history, models, tse.RollingOrigin(h=1, n_origins=3))
    assert str(tse.LeftOutWarning("Add --absent-actuals unknown.")) == 'Add absent_actuals="unknown".'


def test_an_error_keeps_both_spellings_on_its_way_from_a_worker():
    error = pickle.loads(pickle.dumps(tse.InputError("Add --horizon 3.")))
    assert (str(error), error.as_written) == ("Add h=3.", "Add --horizon 3.")


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ('Add --column "actual=Sales (EUR)".', 'Add columns={"actual": "Sales (EUR)"}.'),
        ("(see --column actual=Sales(EUR))", '(see columns={"actual": "Sales(EUR)"})'),
        ("Add --column series=a --column series=b, or not.", 'Add columns={"series": ["a", "b"]}, or not.'),
        ("Give --tags a JSON file.", "Give tags= a JSON file."),
        ("Use --horizon instead.", "Use h= instead."),
        ("Say --trusted v2.1.", 'Say trusted=["v2.1"].'),
        ("Add --dates %b-%y or --jobs -1.", 'Add dates="%b-%y" or n_jobs=-1.'),
    ],
)
def test_a_flag_and_its_value_become_python_and_come_back(flags, keywords):
    assert with_keywords(flags) == keywords
    assert shlex.split(with_flags(keywords)) == shlex.split(flags)


@pytest.mark.parametrize(
    "text",
    [
        "data/h=1/season=2/part.parquet, row 2 is blank.",
        "season=2024/part.parquet: row 2 is blank.",
        "Q1 --dates fixed.csv, row 2 is blank.",
        "runs/lead_time/my--horizon.csv is empty.",
        "Run `tsevaluate policy init --output p.toml` first.",
        "Then run tsevaluate compare f.csv --incumbent v1 --horizon 2",
        "It is not '--horizon 3', nor 'h=3'.",
        "Give a RollingOrigin(h=7, n_origins=12), or n_boot=999, or pip install --upgrade it.",
    ],
)
def test_paths_commands_and_calls_stay_as_they_are(text):
    assert with_keywords(text) == with_flags(text, ["--lead-time", "--season"]) == text


@given(st.lists(st.sampled_from([*FORMS, *(f"{form.keyword}=" for form in FORMS.values()), "3", " ", "lead_time"])))
def test_quoted_text_stays_as_it_is(words):
    name = "".join(words)
    message = f'The column "{name}" is blank. Add --absent-actuals zero.'
    in_python = with_keywords(message)
    assert in_python == f'The column "{name}" is blank. Add absent_actuals="zero".'
    assert with_flags(in_python, ["--lead-time"]) == message
