"""Monitor each champion of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from inspect import signature

from tsevaluate.api.monitoring import Monitoring, monitor
from tsevaluate.api.settings import OF_LOAD
from tsevaluate.batches.cache import Changes, file_name
from tsevaluate.batches.judging import Judge
from tsevaluate.decision.rules.policy import stored
from tsevaluate.errors import InputError
from tsevaluate.report.batch_lines import VersionLine, champions

_RENDERERS = {"json": Monitoring.to_json, "html": Monitoring.to_html, "md": Monitoring.to_markdown}


@dataclass(frozen=True)
class MonitoredChampion:
    dataset: str
    champion: str
    alert: bool | None  # None where it could not be monitored, and `finding` says why
    finding: str
    link: str | None = None  # its files below the output folder, without an ending

    def __str__(self) -> str:
        status = {True: "ALERT", False: "No alert", None: "Not monitored"}[self.alert]
        return f"{status} for {self.champion} of {self.dataset}: {self.finding}"


def monitor_champions(
    judge: Judge, lines: Sequence[VersionLine], formats: Sequence[str]
) -> tuple[list[MonitoredChampion], Changes]:
    """What was found, and the files to write. The last run's are removed where there is nothing to replace them."""
    results, changes = [], Changes()
    for group, champion in champions(lines).items():
        link = f"{file_name(group)}.monitoring"
        changes |= {f"{link}.{ending}": None for ending in _RENDERERS}
        if champion is None:
            continue
        try:
            found = _monitored(judge, next(line for line in lines if line.group == group), champion)
        except InputError as error:
            results.append(MonitoredChampion(group, champion, None, str(error)))
            continue
        # Without its headline, the rise in error of a hard spell would read as an alert that was missed.
        hard_spell = not found.alert and any(watch.status == "hard spell" for watch in found.record.watches)
        finding = f"{found.record.headline}. {found.reason}" if hard_spell else found.reason
        results.append(MonitoredChampion(group, champion, found.alert, finding, link))
        endings = _RENDERERS.keys() & {"json", *formats}
        changes |= {f"{link}.{ending}": _RENDERERS[ending](found).encode() for ending in endings}
    return results, changes


def _monitored(judge: Judge, line: VersionLine, champion: str) -> Monitoring:
    """Monitor a champion, scored as the policy scores it, as far as `monitor` has the same keywords."""
    whole_file = line.alone or bool(judge.dataset.files)
    source = list(judge.dataset.files) or judge.source(line.version if whole_file else champion)
    policy = stored(judge.policy)
    keys = policy.get("objective", {}) | policy
    keywords = {key: value for key, value in keys.items() if key in signature(monitor).parameters or key in OF_LOAD}
    return monitor(source, champion if whole_file else judge.model_of(champion), **keywords | judge.loading(source))
