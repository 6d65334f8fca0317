"""Rushlight inside a service: many callers on one model, and PyTorch in the same process."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import exported
import goals
import tables
from cases import Case
from contenders import import_rushlight
from footprint import COMMAND
from race import ensure_exported
from results import milliseconds, progress, three_digits
from worker import Worker

CASES = Case("dlrm", "b16"), Case("minilm", "1x16"), Case("resnet50", "b1")
ROUNDS = 5
LEAST_THROUGHPUT = 0.85
MOST_SLOW_DOWN = 1.1
BURST_SECONDS = 0.1
BURST_ROUNDS = 25


class Result(NamedTuple):
    case: Case
    shared: dict[str, float]  # the medians of what `rushlight bench --callers` reports
    over_processes: float
    slow_downs: tuple[float, float]  # Rushlight's, and PyTorch's


def _start_bench(case: Case, *options: str) -> subprocess.Popen[bytes]:
    files = exported.model_file(case), "--input", exported.input_file(case)
    return subprocess.Popen([COMMAND, "bench", *files, "--json", *options], stdout=subprocess.PIPE)


def _reports(processes: Sequence[subprocess.Popen[bytes]]) -> list[dict[str, Any]]:
    return [json.loads(process.communicate()[0]) for process in processes]


def _race_callers(case: Case, count: int) -> tuple[dict[str, float], float]:
    shared, ratios = [], []
    for _ in range(ROUNDS):
        shared += _reports([_start_bench(case, f"--callers={count}", f"--threads={count}")])
        apart = _reports([_start_bench(case, "--threads=1") for _ in range(count)])
        ratios.append(shared[-1]["runs_per_second"] / sum(each["runs_per_second"] for each in apart))
    keys = "runs_per_second", "p50_ms", "p99_ms"
    return {key: statistics.median(each[key] for each in shared) for key in keys}, statistics.median(ratios)


def _seconds_in_turns(timed: Callable[[], object], other: Callable[[], object]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + BURST_SECONDS
    while len(times) < 2 or time.perf_counter() < deadline:
        other()
        start = time.perf_counter()
        timed()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _slow_downs(case: Case, threads: int) -> tuple[float, float]:
    """Each one's time in turns with the other, over that when the other has no threads to leave spinning.

    PyTorch runs a small perceptron, as it might before or after a model.
    """
    import torch

    rl = import_rushlight()
    arrays = exported.input_sets(case)[0]
    ours, ours_alone = (rl.load(exported.model_file(case), threads=count) for count in (threads, 1))
    x, weight = torch.randn(256, 512), torch.randn(512, 512)

    def theirs() -> object:
        return (x @ weight).relu() @ weight

    def ours_in_a_pool_of_its_own() -> float:
        torch.set_num_threads(1)
        seconds = _seconds_in_turns(lambda: ours(*arrays), theirs)
        torch.set_num_threads(threads)
        return seconds

    ratios = [
        (
            _seconds_in_turns(lambda: ours(*arrays), theirs) / ours_in_a_pool_of_its_own(),
            _seconds_in_turns(theirs, lambda: ours(*arrays))
            / _seconds_in_turns(theirs, lambda: ours_alone(*arrays)),
        )
        for _ in range(BURST_ROUNDS)
    ]
    return statistics.median(ratio for ratio, _ in ratios), statistics.median(ratio for _, ratio in ratios)


def measure(threads: int) -> list[Result]:
    results = []
    for case in CASES:
        ensure_exported(case.model)
        progress(f"{case}: several callers, and beside PyTorch")
        callers = _race_callers(case, threads)
        # A worker that came from a fork would not share PyTorch's threads.
        with Worker(needs_torch=False) as worker:
            results.append(Result(case, *callers, worker.call(_slow_downs, case, threads)))
    return results


def report(results: Sequence[Result]) -> str:
    titles = [
        "Case",
        "Requests/s",
        "p50, ms",
        "p99, ms",
        "Over processes",
        "Beside PyTorch",
        "PyTorch beside it",
    ]
    rows = [
        [
            str(r.case),
            three_digits(r.shared["runs_per_second"]),
            *(milliseconds(r.shared[key] / 1e3) for key in ("p50_ms", "p99_ms")),
            *(f"{ratio:.2f}x" for ratio in (r.over_processes, *r.slow_downs)),
        ]
        for r in results
    ]
    return tables.table(titles, rows)


def judge(results: Sequence[Result]) -> Iterator[goals.Verdict]:
    for r in results:
        yield goals.speed_up(f"{r.case}: callers over processes", LEAST_THROUGHPUT, r.over_processes)
        for subject, ratio in zip(("beside PyTorch", "PyTorch beside it"), r.slow_downs, strict=True):
            yield goals.Verdict(
                f"{r.case}: time {subject}",
                f"at most {MOST_SLOW_DOWN}x",
                f"{ratio:.2f}x",
                ratio <= MOST_SLOW_DOWN,
            )
