"""What a run finds out, and how its numbers are written."""

import math
import time
from dataclasses import dataclass

from cases import Case
from contenders import Contender, Rushlight

_START = time.monotonic()


def progress(message: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - _START), 60)
    print(f"[{minutes:2}:{seconds:02}] {message}\n", end="", flush=True)  # one write, as threads call this


def three_digits(value: float) -> str:
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def milliseconds(seconds: float) -> str:
    return three_digits(seconds * 1e3)


def megabytes(size: float) -> str:
    return f"{three_digits(size / 1e6)} MB"


@dataclass(frozen=True)
class Outcome:
    """A median time, or the reason that there is none."""

    contender: Contender
    seconds: float | None
    failure: str | None = None


@dataclass(frozen=True)
class CaseResult:
    case: Case
    ceiling_seconds: float
    outcomes: dict[type[Contender], Outcome]

    def seconds(self, kind: type[Contender]) -> float | None:
        return self.outcomes[kind].seconds if kind in self.outcomes else None

    def fastest_peer(self) -> type[Contender] | None:
        times = {kind: o.seconds for kind, o in self.outcomes.items() if o.seconds and kind is not Rushlight}
        return min(times, key=times.__getitem__, default=None)

    def speed_up(self, peer: type[Contender] | None) -> float | None:
        ours, theirs = self.seconds(Rushlight), self.seconds(peer) if peer else None
        return theirs / ours if ours and theirs else None
