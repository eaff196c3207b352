"""Write the record's JSON Schema into the docs: `python -m benchmarks.schema`."""

import json

from benchmarks.publish import DOCS
from tsevaluate.decision.results.record import schema

if __name__ == "__main__":
    (DOCS / "record.schema.json").write_text(json.dumps(schema(), indent=1) + "\n", encoding="utf-8")
