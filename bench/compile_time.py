"""How long each zoo model takes to compile with an empty cache, for Rushlight and for torch.compile."""

import os
import shlex
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cache
import exported
import machine
from cases import CASES, Case
from contenders import Rushlight, TorchCompile, import_rushlight
from race import ensure_exported
from results import progress
from worker import Worker

ROUNDS = 3


@dataclass(frozen=True)
class CompileTime:
    model: str
    seconds: float
    cold_compiler_runs: int
    warm_compiler_runs: int
    peer_seconds: float


class _Start(NamedTuple):
    seconds: float
    compiler_runs: int


def _start_rushlight(cases: Sequence[Case], threads: int, scratch: Path) -> _Start:
    """Times loading and the first call. Every case runs, so that a compile for a new size is counted."""
    runs = scratch / "runs"
    runs.write_text("")
    os.environ.update(RUSHLIGHT_CC=str(scratch / "cc"), RUSHLIGHT_CACHE_DIR=str(scratch / "cache"))
    first, *others = (exported.input_sets(case)[0] for case in cases)
    import_rushlight()
    start = time.perf_counter()
    model = Rushlight("", threads).load(cases[0]).call
    model(*first)
    seconds = time.perf_counter() - start
    for inputs in others:
        model(*inputs)
    return _Start(seconds, len(runs.read_text().splitlines()))


def _cold_and_warm(cases: Sequence[Case], threads: int) -> tuple[_Start, _Start]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        count, compiler = map(shlex.quote, (str(scratch / "runs"), os.environ.get("RUSHLIGHT_CC", "cc")))
        (scratch / "cc").write_text(f'#!/bin/sh\necho >> {count}\nexec {compiler} "$@"\n')
        (scratch / "cc").chmod(0o700)

        def start() -> _Start:
            with Worker(needs_torch=False) as worker:
                return worker.call(_start_rushlight, cases, threads, scratch)

        return start(), start()


def _time_torch_compile(case: Case, threads: int) -> float:
    """The first call less the second, at the setting that compiles soonest. Imports are not counted."""
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = empty
        runner = TorchCompile("default", threads).load(case)
        arguments = runner.arguments(exported.input_sets(case)[0])
        times = []
        with runner.context():
            for _ in range(2):
                start = time.perf_counter()
                runner.call(*arguments)
                times.append(time.perf_counter() - start)
    return times[0] - times[1]


def _peer_seconds(case: Case, threads: int) -> float:
    folder = cache.folder(f"compile-time/{threads}-threads/{case}", machine.fingerprint())
    if not folder.exists():
        progress(f"{case}: timing torch.compile with an empty cache")
        with Worker(needs_torch=True) as worker:
            seconds = worker.call(_time_torch_compile, case, threads)
        cache.fill(folder, lambda partial: (partial / "seconds").write_text(repr(seconds)))
    return float((folder / "seconds").read_text())


def measure(model: str, threads: int) -> CompileTime:
    ensure_exported(model)
    cases = [case for case in CASES if case.model == model]
    progress(f"{model}: timing Rushlight with an empty and a warm cache")
    rounds = [_cold_and_warm(cases, threads) for _ in range(ROUNDS)]
    seconds = statistics.median(cold.seconds - warm.seconds for cold, warm in rounds)
    cold_runs = max(cold.compiler_runs for cold, _ in rounds)
    warm_runs = max(warm.compiler_runs for _, warm in rounds)
    return CompileTime(model, max(seconds, 0), cold_runs, warm_runs, _peer_seconds(cases[0], threads))
