"""Pre-registration: a policy's fingerprint and the date, kept in a small file beside it."""

import datetime
import hashlib
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import msgspec

from tsevaluate.decision.results.record import Lock
from tsevaluate.decision.rules.policy import Policy, stored
from tsevaluate.decision.rules.reading import MOST_BYTES, read_policy
from tsevaluate.errors import InputError
from tsevaluate.io.readers.text import read_text
from tsevaluate.io.writing import PathLike, write_whole


def policy_fingerprint(policy: Policy) -> str:
    """A hash of the policy's values. Comments, spacing and the order of keys do not count."""
    return hashlib.sha256(msgspec.json.encode(stored(policy), order="sorted")).hexdigest()


class Seal(msgspec.Struct, frozen=True):
    """The contents of a lock file: the policy's fingerprint, and the day on which it was locked."""

    fingerprint: str
    date: datetime.date
    format: int = 1


@dataclass(frozen=True)
class Locked:
    """A lock file, and whether the policy that was applied differs from the one that was locked."""

    seal: Seal
    changed: bool

    @classmethod
    def of(cls, seal: Seal, applied: Policy) -> "Locked":
        """Keywords that override a policy change it. Naming models or trials that it left open does not."""
        blanks = {"incumbent": None, "candidates": (), "trials": None}
        choices = (keys for count in range(len(blanks) + 1) for keys in combinations(blanks.items(), count))
        forms = {policy_fingerprint(msgspec.structs.replace(applied, **dict(keys))) for keys in choices}
        return cls(seal, seal.fingerprint not in forms)

    def record(self, outcomes_after: int | None, used: int) -> Lock:
        if self.changed:
            sentence = f"The policy was locked on {self.seal.date}, and has changed since: the lock does not cover it."
        else:
            sentence = f"The policy was locked on {self.seal.date}, and has not changed."
        if outcomes_after is not None:
            sentence += f" {outcomes_after:,} of the {used:,} outcomes came after the lock."
        return Lock(
            date=self.seal.date.isoformat(),
            fingerprint=self.seal.fingerprint,
            changed=self.changed,
            outcomes_after=outcomes_after,
            sentence=sentence,
        )


def lock_path(policy_path: PathLike) -> Path:
    return Path(f"{policy_path}.lock")


def lock_policy(path: PathLike) -> Seal:
    """Record a policy file's fingerprint and today's date. An unchanged policy keeps its earlier date."""
    fingerprint, earlier = policy_fingerprint(read_policy(path)), _read_seal(path)
    if earlier and earlier.fingerprint == fingerprint:
        return earlier
    seal = Seal(fingerprint, datetime.date.today())
    write_whole(lock_path(path), msgspec.json.format(msgspec.json.encode(seal)).decode() + "\n")
    return seal


def check_lock(path: PathLike, applied: Policy) -> Locked | None:
    seal = _read_seal(path)
    return None if seal is None else Locked.of(seal, applied)


def _read_seal(policy_path: PathLike) -> Seal | None:
    path = lock_path(policy_path)
    try:
        return msgspec.json.decode(read_text(path, most=MOST_BYTES), type=Seal) if path.exists() else None
    except msgspec.MsgspecError as error:
        raise InputError(f"{path} is damaged: {error}. Restore it, or delete it and lock the policy again.") from None
