"""One dataset's versions in turn: each faces the champion of its day, and takes its place if it is accepted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations, groupby

from tsevaluate.batches.contents import are_rivals, own_model
from tsevaluate.batches.judging import Judge
from tsevaluate.errors import InputError, listing, unknown
from tsevaluate.io.version_order import alphabetical, in_order, is_guessed, is_numbered
from tsevaluate.report.batch_lines import VersionLine
from tsevaluate.spelling import with_flags

_GUESSED = (
    'Its name may not mean that it came after "{first}". Name the version in use with --incumbent, or list the '
    "versions in a manifest."
)


@dataclass(frozen=True)
class Succession:
    judge: Judge
    earlier: Mapping[str, VersionLine]  # by version, from the last run's index
    run: int

    def lines(self) -> list[VersionLine]:
        try:
            lines = list(self._lines())
        except Exception as error:
            names = dict.fromkeys([*self._on_record, *self._present] or [self.judge.dataset.name])
            lines = [self._unjudged(name, error, self._earlier(name).champion) for name in names]
        return self._mark_new([self._dated(line) for line in lines])

    @cached_property
    def _present(self) -> list[str]:
        dataset = self.judge.dataset
        return [dataset.name] if dataset.files else alphabetical(dataset.versions)

    @cached_property
    def _on_record(self) -> list[str]:
        return [name for name, line in self.earlier.items() if line.link or line.champion == name]

    def _earlier(self, name: str) -> VersionLine:
        return self.earlier.get(name) or VersionLine(dataset=self.judge.dataset.name, version=name, arrived=self.run)

    def _lines(self) -> Iterator[VersionLine]:
        if self.judge.dataset.fault:
            raise InputError(self.judge.dataset.fault)
        alone = self._present if self.judge.dataset.files else self._files_judged_alone()
        gone = [name for name in self._on_record if name not in self._present]
        versions = [name for name in self._present if name not in alone]
        in_turn = [name for name in gone if versions and not self.earlier[name].alone]
        if versions:
            yield from self._in_turn([*versions, *in_turn])
        yield from (self._attempt(name, partial(self._alone, name), None) for name in alone)
        yield from (retired(self.earlier[name]) for name in gone if name not in in_turn)

    def _files_judged_alone(self) -> list[str]:
        """The files that hold their own incumbent, and so face no other file.

        With no incumbent named, that is every file, provided that none holds a single model and they are no rivals.
        """
        incumbent = self.judge.policy.incumbent
        versions_before = [name for name in self._on_record if not self.earlier[name].alone]
        if incumbent in self._present or incumbent in versions_before:
            return []
        if incumbent:
            holds_it = any(len(own := self._models(name)) > 1 and incumbent in own for name in self._present)
            return self._present if holds_it else []  # a file that lacks it then fails by itself
        if set(versions_before) & set(self._present):
            return []
        if any(len(self._models(name)) == 1 for name in self._present):
            return []
        readable = [name for name in self._present if self._models(name)]
        return [] if not readable or (len(readable) > 1 and self._are_versions(readable)) else self._present

    def _are_versions(self, names: Sequence[str]) -> bool:
        """Files of several models that are numbered, or forecast the same outcomes, must face each other."""
        if all(map(is_numbered, names)):
            return True
        return any(are_rivals(*pair) for pair in combinations(map(self.judge.outcomes, names), 2))

    def _models(self, name: str) -> list[str]:
        try:
            return self.judge.models_in(name)
        except InputError:  # reported when the version is judged
            return []

    def _alone(self, name: str) -> VersionLine:
        return replace(self.judge.alone(name), alone=not self.judge.dataset.files)

    def _rounds(self, names: Sequence[str]) -> list[list[str]]:
        """The versions in order: by a manifest's list, then by arrival, then by name. Ties share a round."""
        listed, places, place = self.judge.dataset.listed, {}, 0
        for name in dict.fromkeys([*self.earlier, *names]):
            places[name] = place = listed.get(name, place)  # a version that is gone stays behind the one before it

        def rank(name: str) -> tuple[int, int]:
            return places[name], self._earlier(name).arrived

        return [tied for _, group in groupby(sorted(names, key=rank), key=rank) for tied in in_order(group)]

    def _in_turn(self, names: list[str]) -> Iterator[VersionLine]:
        """Choose the first champion, then judge each round of versions against the champion of the time."""
        first, rounds, unreadable = self.judge.policy.incumbent or self._settled_first, self._rounds(names), list[str]()
        if first and first not in names:
            yield from (
                self._attempt(name, partial(self._no_incumbent, name, names), self._earlier(name).champion)
                for name in names
            )
            return
        if not first and len(rounds[0]) > 1:  # a table of something else must not leave the order open
            unreadable = [name for name in rounds[0] if name not in self._on_record and not self._models(name)]
            unreadable = [] if len(unreadable) == len(names) else unreadable
            rounds = self._rounds([name for name in names if name not in unreadable])
        assumed = not first and len(rounds[0]) > 1
        first = first or next((name for name in rounds[0] if name == self._first_on_record), rounds[0][0])
        opened = self._attempt(first, partial(self._open, first), first if first in self._on_record else None)
        lines = [replace(opened, turn=1, assumed=assumed)]

        position = next(at for at, tied in enumerate(rounds) if first in tied)
        has_successor = position < len(rounds) - 1 or len(rounds[position]) > 1
        guessed = self._in_guessed_order(first, names)
        older = {name for tied in rounds[:position] for name in tied if has_successor} - guessed
        champion, tried = first, 0
        for tied in filter(None, ([name for name in own if name != first] for own in (*rounds, unreadable))):
            # The k-th to face one champion gets 1 / (k (k + 1)) of the error rate. Those shares add up to one, so any
            # number of equal versions displace it no more often than one would. A round splits its shares evenly.
            trials = self.judge.policy.trials or (tried + 1) * (tried + len(tied) + 1)
            judged = [self._challenge(name, champion, trials, restart=first != self._first_on_record) for name in tied]
            winners = [line for line in judged if line.champion == line.version]
            if winners:
                champion, tried = max(winners, key=lambda line: line.gain or 0).version, 0
            else:
                tried += len(tied)
            turn = lines[-1].turn + 1
            lines += [replace(own, champion=champion, turn=turn, superseded=own.version in older) for own in judged]

        for line in lines:
            if line.removed and line.version == champion:
                gone = "The champion's file is gone. Restore it, or name the version in use with --incumbent."
                line = replace(line, error=gone)
            if line.version in guessed and line.verdict == "accept" and not self.judge.policy.incumbent:
                line = replace(line, unsettled=_GUESSED.format(first=first))
            yield line
        for name in self.judge.policy.candidates:
            if name not in names:
                yield self._unjudged(name, unknown("version", name, names), champion)

    def _in_guessed_order(self, first: str, names: Sequence[str]) -> set[str]:
        """The versions that came with the first champion, if only doubtful numbers in their names set their order."""
        listed = self.judge.dataset.listed
        ranks = {name: (listed.get(name), self._earlier(name).arrived) for name in names}
        together = {name for name in names if ranks[name] == ranks[first]}
        return together if is_guessed(together) else set()

    def _no_incumbent(self, name: str, names: Sequence[str]) -> VersionLine:
        self.judge.models_in(name)  # a fault of the file's own comes first
        missing = unknown("version", self.judge.policy.incumbent, names)
        raise InputError(f"The incumbent is none of the versions. {missing}")

    @cached_property
    def _first_on_record(self) -> str | None:
        champions = (line for line in self.earlier.values() if line.champion == line.version and not line.alone)
        return next((line.version for line in champions if line.turn == 1 or not line.verdict), None)

    @property
    def _settled_first(self) -> str | None:
        """The first champion of the last run stays the first, unless it was assumed or a manifest lists the order."""
        line = self.earlier.get(self._first_on_record or "")
        listed = len(set(self.judge.dataset.listed.values())) > 1
        return line.version if line and line.turn and not line.assumed and not listed else None

    def _open(self, name: str) -> VersionLine:
        """The first champion's line. It need only be readable, and keeps any record from its time as challenger."""
        link, others = self._earlier(name).link, self.judge.other_models(name)
        line = VersionLine(dataset=self.judge.dataset.name, version=name, champion=name, other_models=others)
        return replace(line, link=link, out_of_date=link is not None)

    def _challenge(self, name: str, champion: str, trials: int, restart: bool) -> VersionLine:
        """Judge a version against the champion.

        One that won in an earlier run stays champion if it cannot be judged now, so that no other wins by default.
        """
        won = self._earlier(name).champion == name and not restart
        on_record = name if won else champion
        candidates = self.judge.policy.candidates
        if name in self._present and candidates and name not in candidates:
            cause = f"Not judged: the candidates are {listing(candidates)}. Name none, so that every version is judged."
            return self._unjudged(name, InputError(cause), on_record)

        def challenge() -> VersionLine:
            others = self.judge.other_models(name)
            if champion not in self._present or not own_model(champion, self._models(champion)):
                if self._earlier(name).link:
                    return self._unjudged(name, None, on_record)
                raise InputError(f'Not judged: the champion, "{champion}", cannot be read. Mend its file.')
            followed = any(self._earlier(own).arrived > self._earlier(name).arrived for own in self._present)
            line = self.judge.challenge(name, champion, trials, may_skip_rows=followed and not won)
            line = replace(line, other_models=others)
            return replace(line, incumbent=champion, champion=name if line.verdict == "accept" else champion)

        return self._attempt(name, challenge, on_record)

    def _attempt(self, name: str, work: Callable[[], VersionLine], champion: str | None) -> VersionLine:
        if name not in self._present:
            return replace(retired(self.earlier[name]), champion=champion)
        try:
            return work()
        except Exception as error:
            return self._unjudged(name, error, champion)

    def _unjudged(self, name: str, error: Exception | None, champion: str | None) -> VersionLine:
        """The line of a version that could not be judged. Its last verdict, if it has one, stays on record."""
        earlier, crashed = self._earlier(name), error is not None and not isinstance(error, InputError)
        return replace(
            earlier,
            champion=champion,
            out_of_date=earlier.link is not None,
            unchanged=False,
            removed=False,
            error=_cause(error) if error else None,
            crashed=crashed,
        )

    def _dated(self, line: VersionLine) -> VersionLine:
        """Add the runs in which the version arrived and in which its verdict last changed, and its path."""
        earlier, path = self._earlier(line.version), self.judge.dataset.versions.get(line.version)
        decided = earlier.decided if line.verdict == earlier.verdict else self.run
        return replace(line, arrived=earlier.arrived, decided=decided, path=path.as_posix() if path else earlier.path)

    def _mark_new(self, lines: list[VersionLine]) -> list[VersionLine]:
        """The versions that came last, and those whose verdict has changed since. A repeated run marks the same."""
        latest = max(line.arrived for line in lines)
        last = next((line for line in reversed(lines) if line.verdict and not line.alone), None)

        def is_new(line: VersionLine) -> bool:
            if line.out_of_date or not line.verdict or (line.superseded and line.arrived <= lines[0].arrived):
                return False
            # An index that does not say when versions came has them all at run 0, and only its last one is new.
            return line.alone or line is last or line.decided >= max(latest, 1)

        return [replace(line, new=is_new(line)) for line in lines]


def _cause(error: Exception) -> str:
    """An error's message for the index, with settings spelled as flags."""
    return with_flags(error.as_written) if isinstance(error, InputError) else f"tsevaluate crashed: {error!r}"


def retired(line: VersionLine) -> VersionLine:
    """The line of a version whose file is gone."""
    cleared = replace(line, unchanged=False, new=False, assumed=False, error=None, crashed=False)
    return replace(cleared, removed=True, out_of_date=line.link is not None)
