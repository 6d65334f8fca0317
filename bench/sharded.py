"""A training step on embeddings that are sharded over two processes, against TorchRec's.

Each contender has its own pair of processes, which talk through Gloo on the loopback interface.
"""

import itertools
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import goals
import machine
import numpy as np
import tables
import timing
from bag_cases import SHARDED_CASES, ShardedCase
from race import median_seconds
from results import megabytes, milliseconds, progress, three_digits
from worker import Worker, WorkerError

RANKS = 2
LEAST_SPEED_UP = 1.5
MOST_MEMORY_PER_SHARD_BYTE = 1.2
# Counts, not times, as every rank must make the same steps.
WARM_UP_STEPS = 1
STEPS_IN_TURN = 5


class Memory(NamedTuple):
    growth: int  # of the resident set, at its peak
    shard_bytes: int

    @property
    def ratio(self) -> float:
        return self.growth / self.shard_bytes


class Result(NamedTuple):
    case: ShardedCase
    seconds: float
    peer_seconds: float | None
    peer_failure: str | None
    memory: Memory  # of the rank with the highest ratio
    sent_bytes: float
    predicted_bytes: int


_loaded: dict[str, Any] = {}


def _keep(workload: Any) -> np.ndarray:
    """Gives the second result for one batch, which shows the updated rows."""
    _loaded.update(step=workload.step, batches=itertools.cycle(workload.argument_sets))
    workload.step(*workload.argument_sets[-1])
    return np.asarray(workload.in_table_order(workload.step(*workload.argument_sets[-1])).detach())


def _load_rushlight(rank: int, store: Path, threads: int, case: ShardedCase) -> np.ndarray:
    import sharded_workloads

    sharded_workloads.join(rank, RANKS, store, threads)
    library, inputs = sharded_workloads.load_rushlight(threads), sharded_workloads.inputs(case.shape)
    _loaded["baseline"] = machine.reset_peak_memory()
    workload, _loaded["plan"] = sharded_workloads.in_rushlight(library, case, inputs)
    return _keep(workload)


def _load_torchrec(
    rank: int, store: Path, threads: int, case: ShardedCase, placement: Sequence[list[int]]
) -> np.ndarray:
    timing.keep_freed_memory()
    import sharded_workloads

    sharded_workloads.join(rank, RANKS, store, threads)
    return _keep(sharded_workloads.in_torchrec(case, placement, sharded_workloads.inputs(case.shape)))


def _load(
    worker: Worker, load: Callable[..., np.ndarray], threads: int, *arguments: object
) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, "store"), max(threads // RANKS, 1), *arguments
        return worker.call_each(load, [(rank, *shared) for rank in range(RANKS)])


def _placement(case: ShardedCase) -> list[list[int]]:
    """The ranks of each table's shards."""
    shards = _loaded["plan"].shards
    return [[each.rank for each in shards if each.table == table] for table in range(len(case.shape.widths))]


def _steps(count: int) -> list[float]:
    return timing.time_calls(_loaded["step"], _loaded["batches"], 0, count)


def _take_turn() -> float:
    import sharded_workloads

    _steps(WARM_UP_STEPS)
    return sharded_workloads.most_of_any_rank(statistics.median(_steps(STEPS_IN_TURN)))


def _sent_bytes(worker: Worker) -> float:
    """The counter is the whole machine's, so the lowest of a few readings is the truest."""

    def reading() -> float:
        before = machine.loopback_bytes()
        worker.call(_steps, STEPS_IN_TURN)
        return (machine.loopback_bytes() - before) / STEPS_IN_TURN

    return min(reading() for _ in range(3))


def _predicted_bytes(case: ShardedCase) -> int:
    return int(_loaded["plan"].bytes_per_step(batch_size=case.shape.batch, lookups=case.shape.bags))


def _memory(rank: int) -> Memory:
    return Memory(machine.peak_memory() - _loaded["baseline"], _loaded["plan"].bytes_of_rank(rank))


def _check(case: ShardedCase, ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> None:
    try:
        timing.check(np.stack(ours), np.stack(theirs))
    except ValueError as error:
        raise WorkerError(f"{case}: {error}") from error


def _race(case: ShardedCase, threads: int) -> Result:
    progress(f"{case}: checking and timing")
    with Worker(True, RANKS) as ours, Worker(True, RANKS) as theirs:
        outputs = _load(ours, _load_rushlight, threads, case)
        placement = ours.call(_placement, case)
        peer_seconds = failure = None
        try:
            wanted = _load(theirs, _load_torchrec, threads, case, placement)
        except WorkerError as error:
            failure = str(error)
            (seconds,) = median_seconds([ours], _take_turn)
        else:
            _check(case, outputs, wanted)
            seconds, peer_seconds = median_seconds([ours, theirs], _take_turn)
        traffic = _sent_bytes(ours), ours.call(_predicted_bytes, case)
        memory = max(ours.call_each(_memory, [(rank,) for rank in range(RANKS)]), key=lambda each: each.ratio)
    return Result(case, seconds, peer_seconds, failure, memory, *traffic)


def measure(threads: int) -> list[Result]:
    return [_race(case, threads) for case in SHARDED_CASES]


def _row(result: Result) -> list[str]:
    peer = result.peer_seconds
    return [
        str(result.case),
        milliseconds(result.seconds),
        *((milliseconds(peer), f"{three_digits(peer / result.seconds)}x") if peer else ("fails", "-")),
        *map(megabytes, (result.memory.shard_bytes, result.memory.growth)),
        *map(megabytes, (result.sent_bytes, result.predicted_bytes)),
    ]


def report(results: Sequence[Result]) -> str:
    header = ["Case, ms", "Rushlight", "TorchRec", "Speed-up", "Shards", "Peak memory", "Sent", "Predicted"]
    failures = [tables.failure("TorchRec", r.case, r.peer_failure) for r in results if r.peer_failure]
    return "\n".join([tables.table(header, map(_row, results)), "", *failures]).rstrip()


def judge(results: Sequence[Result]) -> Iterator[goals.Verdict]:
    for r in results:
        if r.peer_seconds:
            yield goals.speed_up(f"{r.case} over TorchRec", LEAST_SPEED_UP, r.peer_seconds / r.seconds)
    for r in results:
        subject = f"{r.case} peak memory over its shards"
        yield goals.at_most(subject, MOST_MEMORY_PER_SHARD_BYTE, r.memory.ratio)
