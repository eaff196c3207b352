import datetime
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsevaluate as tse
from tests.panels import day, outcome, panel
from tsevaluate.api.policies import write_policy
from tsevaluate.decision.rules.lock import lock_policy, policy_fingerprint
from tsevaluate.decision.rules.policy import Constraint, Objective, Policy
from tsevaluate.decision.rules.reading import read_policy

POLICY = """
incumbent = "v1"
candidates = ["v2", "v3"]
forecasts_are = "means"

[objective]
metric = "cost"
shortage_cost = 4.0
excess_cost = 1.0
min_improvement = 0.02
source = "Marge brute, budget révisé"

[[constraints]]
metric = "stockout_rate"
max = 0.1

[[constraints]]
fact = "p99_latency_ms"
max = 50

[models.v2]
p99_latency_ms = 41

[models.v3]
p99_latency_ms = 180
"""


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY, encoding="utf-8")
    return tmp_path / "policy.toml"


def test_a_policy_file_is_applied(policy):
    decision = tse.compare(panel(origins=150, v1=6, v2=3, v3=1), policy=policy)
    assert decision.selected == "v2"
    assert outcome(decision, "v3").binding == "p99_latency_ms at most 50"
    assert decision.record.costs.source == "Marge brute, budget révisé"


def test_keywords_are_shorthand_for_a_policy():
    written = {"incumbent": "v1", "objective": {"metric": "rmse", "min_improvement": 0.1}}
    by_keyword = tse.compare(panel(), "v1", metric="rmse", min_improvement=0.1)
    assert by_keyword.to_json() == tse.compare(panel(), policy=written).to_json()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_policy_saved_on_windows_is_the_same_policy(policy, encoding):
    clean = read_policy(policy)
    policy.write_bytes(POLICY.replace("\n", "\r\n").encode(encoding))
    assert read_policy(policy) == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('incumbant = "v1"', 'Did you mean "incumbent"'),
        ("[objective]\nshortage_cots = 4", 'Did you mean "shortage_cost"'),
        ('[[constraints]]\nmetric = "mae"\nmaks = 4', 'Did you mean "max"'),
        ('metric = "mae"', r"belongs under \[objective\]"),
        ('[objective]\nincumbent = "v1"', "belongs at the top"),
        ('[objective]\nmin_improvement = "2%"', r"objective\.min_improvement: expected a number, got text.*0\.02"),
        ("[objective]\nmin_improvement = 2%", "not valid TOML"),
        ("[objective]\nmin_improvement = nan", "min_improvement"),
        ('forecasts_are = "mean"', 'forecasts_are.*Did you mean "means"'),
        ('[objective]\nnear_miss = "rejected"', 'Did you mean "reject"'),
        ("format = 2", "format"),
        ('incumbent = "v1"\n[objective]\nmax_worse = 5', "For 5%, write 0.05"),
        ('[[constraints]]\nmetric = "stockout_rate"\nmax = 3', "For 3%, write 0.03"),
        ("[objective]\nmax_worse = 0.1", "no incumbent"),
        ("alpha = 5", "alpha"),
        (
            "incumbent = 'v1'\n[objective]\nmin_improvement = 0.1\nmax_worse = 0.1",
            "both min_improvement .* and max_worse",
        ),
        ('[[constraints]]\nmetric = "mae"', r"constraints\[0\] needs one kind of limit"),
        ('[[constraints]]\nmetric = "mae"\nmin = 5\n[[constraints]]\nmetric = "mae"\nmax = 3', "nothing can meet it"),
        ('[[constraints]]\nmetric = "mae"\nmax_worse = 0.1', "no incumbent"),
        ("a = " + "[" * 5000 + "]" * 5000, "nests"),
        ("# padding\n" * 200_000, "limit|large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_policy_is_refused_by_key(policy, text, words):
    policy.write_text(text)
    with pytest.raises(tse.InputError, match=f"policy.toml.*({words})"):
        read_policy(policy)


_KEYS = st.sampled_from(sorted({key for kind in (Policy, Objective, Constraint) for key in kind.__struct_fields__}))
_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(_KEYS, _VALUES, max_size=3))
def test_any_mapping_is_a_policy_that_round_trips_or_a_clear_error(data):
    try:
        policy = read_policy(data)
    except tse.InputError as error:
        assert str(error).startswith("The policy")
    else:
        assert read_policy(policy) == policy


def test_a_fingerprint_ignores_layout_but_not_content(policy):
    before = policy_fingerprint(read_policy(policy))
    policy.write_text("# agreed\n" + POLICY.replace("4.0", "4"), encoding="utf-8")
    assert policy_fingerprint(read_policy(policy)) == before
    assert policy_fingerprint(read_policy(policy, shortage_cost=5)) != before


def test_a_verdict_says_whether_its_policy_was_locked_and_changed(tmp_path):
    path, table = tmp_path / "policy.toml", panel()
    path.write_text('incumbent = "v1"\n')
    assert tse.compare(table, policy=path).record.provenance.lock is None
    assert lock_policy(path).date == datetime.date.today()
    seal = tmp_path / "policy.toml.lock"
    seal.write_text(json.dumps({**json.loads(seal.read_text()), "date": str(day(100))}))
    assert lock_policy(path).date == day(100)

    lock = tse.compare(table, candidates=["v2"], policy=path).record.provenance.lock
    assert (lock.changed, lock.outcomes_after) == (False, (table["time"] > day(100)).sum())
    assert tse.compare(table, policy=path, metric="rmse").record.provenance.lock.changed
    path.write_text('incumbent = "v1"\nalpha = 0.2\n')
    assert tse.compare(table, policy=path).record.provenance.lock.changed


@pytest.mark.parametrize("scheduled", [False, True])
def test_a_written_policy_runs_and_is_never_overwritten(tmp_path, scheduled):
    table = panel().rename({"v2": 'new "model"\n[objective]'})
    path = write_policy(table, tmp_path / "policy.toml", scheduled=scheduled)
    decision = tse.compare(table, policy=path, as_of=day(121))
    assert (decision.verdict, decision.record.protocol.standing) == ("accept", scheduled)
    with pytest.raises(tse.InputError, match="already exists"):
        write_policy(table, path)
