import numpy as np
import pandas as pd
import pytest

import tsevaluate as tse
from tests.panels import against, panel

TABLE = panel(origins=60, h=6, v1=4, v2=2, v3=4)


def by(column):
    frame = TABLE.to_pandas()
    return frame[["v1", "v2", "v3"]].sub(frame["actual"], axis=0).abs().groupby(frame[column]).mean()


def test_a_table_gives_the_many_model_tests_its_origins_and_their_overlap():
    table, losses = tse.load(TABLE), by("origin")
    from_table = tse.superior_predictive_ability("v3", table, metric="mae", models=["v1"], n_boot=999)
    assert from_table.pvalue == tse.superior_predictive_ability(losses["v3"], losses[["v1"]], h=2, n_boot=999).pvalue
    assert tse.superior_predictive_ability("v1", table, n_boot=999).better == ["v2"]
    assert tse.model_confidence_set(table, metric="rmse", n_boot=999).included == ["v2"]


def test_friedman_ranks_a_tables_series():
    assert tse.friedman(tse.load(TABLE), metric="mae").pvalue == pytest.approx(tse.friedman(by("series")).pvalue)


def test_a_metric_needs_a_table():
    with pytest.raises(tse.InputError, match="metric= applies only"):
        tse.model_confidence_set(np.ones((30, 2)), metric="mae")


def test_value_added_adds_up_along_the_chain():
    steps = tse.value_added(TABLE.to_pandas(), ["naive", "v1", "v2"], "mae")
    assert isinstance(steps, pd.DataFrame)
    assert steps["over"].tolist()[1:] == ["naive", "v1"]
    assert steps["value_added"].sum() == pytest.approx(steps["mae"].iloc[0] - steps["mae"].iloc[-1])
    assert (steps["low"][1:] > 0).all()
    pair, gate = (
        tse.value_added(TABLE, ["v1", "v3"]).row(1, named=True),
        against(tse.compare(TABLE, "v1", ["v3"]), "v1"),
    )
    assert (pair["low"], pair["high"]) == pytest.approx((gate["low"], gate["high"]))
