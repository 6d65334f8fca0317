"""Rushlight with fusion against Rushlight without.

The two can differ by less than a machine drifts between turns, so they alternate quickly in one process.
"""

import itertools
import statistics
import time
from typing import Any, NamedTuple

import exported
import timing
from cases import Case
from contenders import import_rushlight
from race import ensure_exported
from results import progress
from worker import Worker

BURST_SECONDS = 0.01
SECONDS = 3
MIN_PAIRS = 61


class Fusion(NamedTuple):
    case: Case
    fused_seconds: float
    unfused_seconds: float
    speed_up: float  # the median over pairs of neighbouring bursts


def _alternate(case: Case, threads: int) -> Fusion:
    load, input_sets = import_rushlight().load, exported.input_sets(case)
    models = {fuse: load(exported.model_file(case), threads=threads, fuse=fuse) for fuse in (True, False)}
    for model in models.values():
        timing.check(model(*input_sets[0]), exported.wanted_output(case))
    arguments = itertools.cycle(input_sets)

    def burst(model: Any) -> float:
        return statistics.median(timing.time_calls(model, arguments, BURST_SECONDS, 1))

    pairs: list[dict[bool, float]] = []
    deadline = time.perf_counter() + SECONDS
    while len(pairs) < MIN_PAIRS or time.perf_counter() < deadline:
        order = (True, False) if len(pairs) % 2 else (False, True)
        pairs.append({fuse: burst(models[fuse]) for fuse in order})
    fused, unfused = (statistics.median(pair[fuse] for pair in pairs) for fuse in (True, False))
    return Fusion(case, fused, unfused, statistics.median(pair[False] / pair[True] for pair in pairs))


def measure(case: Case, threads: int) -> Fusion:
    ensure_exported(case.model)
    progress(f"{case}: timing fused against unfused")
    with Worker(needs_torch=False) as worker:
        return worker.call(_alternate, case, threads)
