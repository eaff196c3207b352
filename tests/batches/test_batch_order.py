import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsevaluate.io.version_order import in_order


@pytest.mark.parametrize(
    "names",
    [
        "v2 v2.0.1 v2.1 v2.10 V3 version_4 5 v10",
        "v1 v2-dev v2-alpha1 v2-beta v2-rc1 v2rc2 v2-rc10 v2 v2_final v2_final2 v2b v2.1",
        "model model_v2 model-v10",
        "v1_prophet v2_arima",
        "v9.12.30 v10.11.12 v11.10.10",
        "2023-12-31 20240105 2024_1_6 2024-02-01",
        "run-31-12-2023 run-05-01-2024 run-01-02-2024",
        "12.31.2023 01.05.2024 02.01.2024",
        "31122023 05012024",
        "dec-2023 Jan2024 2024-feb march_2024 2024-04-01",
        "dec23 jan24 feb24",
        "28dec2023 5-jan-2024 feb-2nd-2024",
        "jan feb mar apr",
        "12-2023 01-2024",
        "Q4-2023 2024Q1 q2_2024",
        "2023-W52 2024-W01",
        "20231231T235959Z 20240101T000001Z 202401010300 2024-01-01_10-30-00",
        "20240101-0300 20240101-100000",
        "999999999 1704067200",
        "2024-01-05_9f8e7d6 2024-01-06_1a2b3c4",
    ],
)
def test_names_that_state_an_order(names):
    assert in_order(reversed(names.split())) == [[name] for name in names.split()]


@pytest.mark.parametrize(
    "names",
    [
        "1a2b3c4 9f8e7d6",
        "1234567 9f8e7d6",
        "model-1a2b3c4 model-9f8e7d6",
        "old new",
        "a b",
        "v2 v2_old",
        "v2 V2",
        "arima1 arima2 ets1",
        "nov dec jan",
        "01-02-2024 02-01-2024",
        "v1 2024-01-01",
    ],
)
def test_names_that_state_none(names):
    assert len(in_order(names.split())) == 1


@given(
    st.sets(st.dates(datetime.date(2001, 1, 1), datetime.date(2060, 1, 1)), min_size=2, max_size=4),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d-%m-%Y", "%m.%d.%Y", "%d%m%Y", "%d%b%Y", "%B_%d_%Y", "%d-%m-%y", "%y%m%d"]
    ),
)
def test_dates_are_never_put_in_the_wrong_order(dates, spelling):
    names = [f"fc_{date:{spelling}}" for date in sorted(dates)]
    assert in_order(names) in ([[name] for name in names], [in_order(names)[0]])


@given(st.sets(st.text(max_size=12), min_size=1, max_size=5))
def test_every_name_gets_one_place(names):
    assert sorted(name for tied in in_order(names) for name in tied) == sorted(names)
