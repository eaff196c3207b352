"""What a third party needs in order to check the verdict."""

from collections.abc import Iterator

from tsevaluate.decision.results.record import Costs, Record
from tsevaluate.decision.results.wording import confidence, number, plural
from tsevaluate.report.blocks import Exhibit, Row, facts, sentences
from tsevaluate.report.content.kinds import wording_of
from tsevaluate.report.content.phrases import capital, objective
from tsevaluate.report.content.stock import how_costed


def evidence(record: Record) -> Iterator[Exhibit]:
    rows, provenance = record.rows, record.provenance
    counts = [f"{rows.used:,} of {plural(rows.read, 'row')} were used."]
    counts += [f"{count:,} left out: {reason}." for reason, count in rows.dropped.items()]
    yield sentences("rows", "Rows", counts)
    yield sentences("notes", "Notes", record.notes)
    if record.costs:
        method = how_costed(record)
        yield _costs(record.costs, f"{method} --holding-cost runs one." if method and not record.stock else method)
    metric = f"{capital(objective(record).label)}. {record.why_metric}".strip()
    yield facts("protocol", "Protocol", {"Objective": metric, **_protocol(record)})
    if record.outlook and record.outlook.how:
        yield facts("more_evidence", "To settle it", {"How": record.outlook.how})
    details = {
        "Data": provenance.data_fingerprint,
        "Policy": provenance.policy_fingerprint,
        "Lock": f"{provenance.lock.sentence} The date is as the lock file states it."
        if provenance.lock
        else "The policy has no lock.",
        "Version": f"tsevaluate {provenance.version}",
    }
    yield facts("provenance", "Fingerprints", details)
    if provenance.command:
        row = Row({"Command": provenance.command}, {"text": provenance.command})
        yield Exhibit("command", "To reproduce", [row], form="command")


def _costs(costs: Costs, method: str) -> Exhibit:
    rates = {
        capital(name.replace("_bps", " (basis points)").replace("_", " ")): f'from the column "{rate}"'
        if isinstance(rate, str)
        else number(rate, 6)
        for name, rate in costs.rates.items()
    }
    details = {"Method": method, "Basis": costs.basis, "Source": costs.source or "not stated", "Owner": costs.owner}
    return facts("costs", "Costs", {**rates, **details})


def _protocol(record: Record) -> dict[str, str]:
    protocol = record.protocol
    nearest, furthest = protocol.horizons
    dates = " to ".join(dict.fromkeys([protocol.first_origin, protocol.last_origin]))
    overlap = f", and {protocol.overlap:,} in a row overlap" if protocol.overlap > 1 else ""
    together = f", allowing for {protocol.simultaneous:,} comparisons" if protocol.simultaneous > 1 else ""
    repeated = ", however often the review is run" if protocol.standing else ""
    series = f", for {protocol.series:,} series" if protocol.series > 1 and wording_of(record).counts_series else ""
    step = "" if protocol.step == "step" else f" (step: {protocol.step})"  # numbered periods have no unit to name
    return {
        "Origins": f"{protocol.origins:,} ({dates}){series}",
        "Horizons": " to ".join(map(str, dict.fromkeys([nearest, furthest]))) + step,
        "Evidence": f"Each {protocol.unit} counts as one piece of evidence{overlap}",
        "Test": protocol.test,
        "Intervals": f"{confidence(protocol.alpha)}{together}{repeated}",
        "Resampling": f"{protocol.n_boot:,} replicates, seed {protocol.seed}" if protocol.n_boot else "none",
    }
