"""Read a history alone, for tests of reading that have no forecasts."""

from tsevaluate.api.loading import join_options, read_options
from tsevaluate.io.joining.assemble import assemble_history
from tsevaluate.io.sources import read_all


def load_history(source, columns=None, **reading):
    return assemble_history(
        read_all(None, source, read_options({"columns": columns, **reading})), join_options(reading)
    )
