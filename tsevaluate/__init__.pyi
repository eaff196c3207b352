from .api.loading import load as load
from .api.scoring import score as score
from .data.forecasts import Forecasts as Forecasts
from .errors import InputError as InputError
from .errors import LeftOutWarning as LeftOutWarning
from .scoring.metric import Metric as Metric
from .version import __version__ as __version__
