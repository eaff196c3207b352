"""Point accuracy. Errors are forecast minus actual, and rows are pooled."""

import numpy as np

from tsevaluate.scoring.metric import Metric, Rows

_TINY = np.finfo(float).tiny  # makes 0/0 a perfect forecast, and changes no other sum


def absolute(rows: Rows) -> np.ndarray:
    return rows.abs_error


def squared(rows: Rows) -> np.ndarray:
    return np.square(rows.error)


def _symmetric(error: np.ndarray, forecast: np.ndarray, actual: np.ndarray) -> np.ndarray:
    size = np.abs(forecast)
    size += np.abs(actual)
    size += _TINY
    return np.divide(error, size, out=size)


def _smape(rows: Rows) -> np.ndarray:
    return _symmetric(rows.abs_error, rows.forecast, rows.actual)


def _volume(rows: Rows) -> np.ndarray:
    return np.abs(rows.actual)


def _revision(rows: Rows) -> np.ndarray:
    return np.nan_to_num(np.abs(rows.forecast - rows.derived("earlier_forecast")))


def _mase(rows: Rows) -> np.ndarray:
    return rows.abs_error / rows.derived("abs_scale")


def _benchmark_error(rows: Rows) -> np.ndarray:
    return np.abs(rows.derived("benchmark") - rows.actual)


def _naive2_error(rows: Rows) -> np.ndarray:
    return np.abs(rows.derived("naive2") - rows.actual)


def _qlike(rows: Rows) -> np.ndarray:
    """Patton (2011), without the part that is the same for all models, so that a realised variance of 0 is fine."""
    return rows.actual / rows.derived("variance") + np.log(rows.derived("variance"))


def _scaled(scale: str, suffix: str, label: str) -> list[Metric]:
    """MASE and RMSSE (Hyndman and Koehler, 2006), by the change over a season or over one step."""
    by_abs, by_square = f"{scale}abs_scale", f"{scale}squared_scale"
    mase = [lambda rows: rows.abs_error / rows.derived(by_abs)]
    rmsse = [lambda rows: squared(rows) / rows.derived(by_square)]
    return [
        Metric(f"mase{suffix}", mase, label=f"MASE{label}", unit="ratio", defined_where=by_abs),
        Metric(f"rmsse{suffix}", rmsse, np.sqrt, label=f"RMSSE{label}", unit="ratio", defined_where=by_square, power=2),
    ]


def unscored_error(metric: Metric) -> Metric:
    """The absolute error on the rows that a metric leaves out, spread over all rows."""
    return Metric("unscored_error", [lambda rows: rows.abs_error * np.isnan(rows.derived(str(metric.defined_where)))])


MAE = Metric("mae", [absolute], label="MAE")

METRICS = [
    MAE,
    Metric("mse", [squared], label="MSE", power=2, squared=True),
    Metric("rmse", [squared], np.sqrt, label="RMSE", power=2),
    Metric("bias", [lambda rows: rows.error], best=0.0),
    Metric(
        "mape",
        [lambda rows: rows.abs_error / rows.derived("abs_actual")],
        lambda mean: 100 * mean,
        label="MAPE",
        unit="percent",
        defined_where="abs_actual",
    ),
    Metric("smape", [_smape], lambda mean: 200 * mean, label="sMAPE", unit="percent"),
    Metric(
        "wape",
        [absolute, _volume],
        lambda error, volume: 100 * error / volume,
        label="WAPE",
        unit="percent",
    ),
    Metric(
        "forecast_accuracy",
        [absolute, _volume],
        lambda error, volume: 100 - 100 * error / volume,
        higher_is_better=True,
        label="forecast accuracy",
        unit="percent",
    ),
    Metric(
        "bias_percent",
        [lambda rows: rows.error, _volume],
        lambda error, volume: 100 * error / volume,
        best=0.0,
        label="bias in percent",
        unit="percent",
    ),
    Metric(
        "revision",
        [_revision, lambda rows: np.nan_to_num(np.abs(rows.derived("earlier_forecast")))],
        lambda change, earlier: 100 * change / earlier,
        unit="percent",
        defined_where="earlier_row",
    ),
    *_scaled(scale="", suffix="", label=""),
    *_scaled(scale="step_", suffix="_1", label=" (one-step scale)"),
    Metric(
        "wrmsse",
        [lambda rows: np.sqrt(rows.derived("window_mse") / rows.derived("m5_scale"))],
        label="WRMSSE",
        unit="ratio",
        defined_where="m5_scale",
        weighted_by="m5_weight",
    ),
    Metric(
        "rmae", [absolute, _benchmark_error], np.divide, label="relative MAE", unit="ratio", defined_where="benchmark"
    ),
    Metric(
        "owa",
        [
            _smape,
            lambda rows: _symmetric(_naive2_error(rows), rows.derived("naive2"), rows.actual),
            _mase,
            lambda rows: _naive2_error(rows) / rows.derived("abs_scale"),
        ],
        lambda smape, naive_smape, mase, naive_mase: (smape / naive_smape + mase / naive_mase) / 2,
        label="OWA",
        unit="ratio",
        defined_where="owa_rows",
    ),
    Metric("qlike", [_qlike], label="QLIKE", unit="ratio", relative=False, logarithmic=True),
]
