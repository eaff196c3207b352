"""The functions of overfitting.py, under the name that the package's exports use."""

from tsevaluate.trading.overfitting import deflated_sharpe_ratio as deflated_sharpe_ratio
from tsevaluate.trading.overfitting import lo_factor as lo_factor
from tsevaluate.trading.overfitting import minimum_track_record as minimum_track_record
from tsevaluate.trading.overfitting import probabilistic_sharpe_ratio as probabilistic_sharpe_ratio
from tsevaluate.trading.overfitting import probability_of_backtest_overfitting as probability_of_backtest_overfitting
