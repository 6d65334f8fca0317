"""Remembers each peer's fastest setting for each case, as loading all of them takes most of a run."""

from pathlib import Path

import cache
import machine
from cases import Case
from contenders import Contender


def _folder(kind: type[Contender], case: Case, threads: int) -> Path:
    versions = [cache.version(package) for package in kind.packages]
    name = f"best-settings/{threads}-threads/{kind.name}/{case}"
    return cache.folder(name, kind.settings, versions, machine.fingerprint())


def recall(kind: type[Contender], case: Case, threads: int) -> tuple[str, ...]:
    """The remembered setting alone, or all of them if there is none."""
    file = _folder(kind, case, threads) / "setting"
    return (file.read_text(),) if file.exists() else kind.settings_for(case)


def remember(winner: Contender, case: Case) -> None:
    folder = _folder(type(winner), case, winner.threads)
    cache.fill(folder, lambda partial: (partial / "setting").write_text(winner.setting))
