import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real forecasts. It is not ours to ship, so only CI insists on it."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("TSEVALUATE_REQUIRE_DATA") else pytest.skip)("../shared/data is absent")
    return DATA


@pytest.fixture(scope="session")
def reference(data):
    """The records of one group of outside tools' output."""
    computed = json.loads((data / "reference.json").read_text())["computed"]

    def records(group):
        found = [record for record in computed if record["group"] == group]
        assert found
        return found

    return records
