"""What users stored with release 0.2.0 opens whole. `stored/make.py` wrote the files, from simulated data."""

import json
from pathlib import Path

import polars as pl
import pytest

import tsevaluate as tse

STORED = Path(__file__).parent / "stored"
KINDS = ["demand", "quantiles", "events", "trading"]


def lost(now, then, path=""):
    """The places where what was stored is missing or has another value."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [place for key in then for place in lost(now.get(key, ...), then[key], f"{path}.{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [place for at, pair in enumerate(zip(now, then, strict=True)) for place in lost(*pair, f"{path}[{at}]")]
    return [] if now == then else [path]


@pytest.mark.parametrize("kind", KINDS)
def test_a_record_opens_whole_and_renders(kind, tmp_path):
    stored, decision = json.loads((STORED / f"{kind}.json").read_text()), tse.Decision.load(STORED / f"{kind}.json")
    assert stored["provenance"]["version"] == "0.2.0"
    assert lost(decision.to_dict(), stored) == []
    assert decision.recommended == (decision.selected or "v1")
    assert stored["reason"] in str(decision)
    assert all(stored["verdict"] in page.lower() for page in (decision.to_html(), decision.to_markdown()))
    assert decision.table()["model"].to_list() == [line["model"] for line in stored["leaderboard"]]
    assert decision.save(tmp_path / "report.xlsx").stat().st_size > 0


@pytest.mark.parametrize("kind", KINDS)
def test_verify_names_the_release_and_lists_the_differences(kind):
    decision = tse.Decision.load(STORED / f"{kind}.json")
    decision.record.rows.used += 1  # one sure difference, beside those between the releases
    release, *differences = tse.verify(decision, STORED / f"{kind}.csv")
    assert "release 0.2.0" in release
    assert any(line.startswith("rows.used") for line in differences)
    assert not [line for line in differences if "fingerprint" in line or line.startswith("provenance.lock")]


def test_a_policy_still_matches_its_lock():
    record = tse.compare(STORED / "demand.csv", policy=STORED / "policy.toml").record
    assert (record.incumbent, record.metric, record.provenance.lock.changed) == ("v1", "cost", False)


def test_a_backtest_opens_with_its_history_and_times():
    table, rows = tse.load(STORED / "backtest.parquet"), pl.read_parquet(STORED / "backtest.parquet")
    assert {name: sorted(own) for name, own in table.models.items()} == {n: sorted(rows[n]) for n in ("naive", "mean")}
    assert sorted(table.history.value) == sorted(pl.read_csv(STORED / "demand.csv")["actual"])
    assert all(table.facts[name] for name in table.models)
    assert "mean" in tse.compare(table, "naive").to_html()
