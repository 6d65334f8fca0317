"""Sparse tensors against PyTorch's and SciPy's, and how their cost grows with the entries.

The contenders take turns as in a race of kernels: each in a process of its own, which is stopped meanwhile.
"""

import copy
import functools
import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import goals
import machine
import numpy as np
import tables
import timing
from contenders import import_rushlight
from race import median_seconds
from results import megabytes, milliseconds, progress, three_digits
from worker import Worker, WorkerError

SIZE = 5000
ENTRIES = 4_000_000
DIVISOR = 3
GROWTH = 10
MOST_GROWTH_IN_COST = 13

RUSHLIGHT, PYTORCH, SCIPY, SCIPY_BY_CSR = "Rushlight", "PyTorch", "SciPy", "SciPy by `tocsr`"
SORTING_GOALS = {PYTORCH: 5, SCIPY: 2}


class Task(NamedTuple):
    title: str
    columns: int = 0  # of a product's dense factor
    divides: bool = False
    is_power_law: bool = False
    size: int = SIZE  # another is for Rushlight alone
    is_coalesced: bool = False  # for Rushlight. The peers always multiply CSR.

    def contenders(self) -> tuple[str, ...]:
        return (RUSHLIGHT, PYTORCH, SCIPY) + (() if self.columns else (SCIPY_BY_CSR,))


TASKS = (
    Task("coalesce"),
    Task("floor division", divides=True),
    Task("times 64 columns, uniform", 64, is_coalesced=True),
    Task("times 64 columns, power law", 64, is_power_law=True, is_coalesced=True),
    Task("times 64 columns, uniform, uncoalesced", 64),
    Task("times a vector, uniform", 1, is_coalesced=True),
)
GROWING_TASKS = (TASKS[0], Task("coalesce, 1M x 1M", size=10**6), TASKS[1], TASKS[2], TASKS[4])


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


class Measured(NamedTuple):
    seconds: dict[Task, dict[str, float]]
    costs: dict[Task, tuple[Cost, Cost]]  # with the usual entries, and with GROWTH times as many


def _entries(task: Task, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The values are whole numbers, so that all contenders' sums are exact and round the same way."""
    random = np.random.default_rng(0)
    indices = random.integers(task.size, size=(2, count))
    if task.is_power_law:
        shares = 1 / np.arange(1, SIZE + 1)
        indices[0] = random.choice(SIZE, count, p=shares / shares.sum())
    return indices, random.integers(-100, 100, count).astype(np.float32)


def _dense_factor(task: Task) -> np.ndarray:
    shape = (SIZE, task.columns) if task.columns > 1 else (SIZE,)
    return timing.aligned(np.random.default_rng(1).standard_normal(shape, np.float32))


def _sorting_call(library: Any, matrix: Any, task: Task) -> Callable[[], Any]:
    return (
        functools.partial(library.ops.aten.floor_divide, matrix, DIVISOR) if task.divides else matrix.coalesce
    )


def _in_rushlight(task: Task, count: int, threads: int) -> Callable[[], Any]:
    rl = import_rushlight()
    rl.set_num_threads(threads)
    matrix = rl.sparse_coo_tensor(*_entries(task, count), (task.size, task.size))
    if not task.columns:
        return _sorting_call(rl, matrix, task)
    factors = matrix.coalesce() if task.is_coalesced else matrix, rl.from_dlpack(_dense_factor(task))
    return functools.partial(rl.ops.aten.matmul.default, *factors)


def _in_pytorch(task: Task, count: int, threads: int) -> Callable[[], Any]:
    torch: Any = importlib.import_module("torch")
    torch.set_num_threads(threads)
    matrix = torch.sparse_coo_tensor(*map(torch.from_numpy, _entries(task, count)), (SIZE, SIZE))
    if not task.columns:
        return _sorting_call(torch, matrix, task)
    csr = matrix.coalesce().to_sparse_csr()
    # MKL takes 32-bit indices, and PyTorch would convert others in every call.
    csr = torch.sparse_csr_tensor(csr.crow_indices().int(), csr.col_indices().int(), csr.values(), csr.shape)
    return functools.partial(torch.matmul, csr, torch.from_numpy(_dense_factor(task)))


def _in_scipy(task: Task, count: int, by_csr: bool) -> Callable[[], Any]:
    scipy: Any = importlib.import_module("scipy.sparse")
    indices, values = _entries(task, count)
    matrix = scipy.coo_array((values, tuple(indices.astype(np.int32))), shape=(SIZE, SIZE))
    if task.columns:
        return functools.partial(matrix.tocsr().__matmul__, _dense_factor(task))

    def call() -> Any:
        # sum_duplicates replaces the arrays, and leaves the old ones as they were.
        result = matrix.tocsr() if by_csr else copy.copy(matrix)
        result.sum_duplicates()
        if task.divides:
            np.floor_divide(result.data, DIVISOR, out=result.data)
        return result

    return call


def _as_array(result: Any) -> np.ndarray:
    if hasattr(result, "toarray"):
        return np.asarray(result.toarray())
    return result if isinstance(result, np.ndarray) else np.from_dlpack(result.to_dense())


_loaded: dict[str, Callable[[], Any]] = {}


def _load(contender: str, task: Task, count: int, threads: int) -> np.ndarray:
    """Gives the result, dense."""
    timing.keep_freed_memory()
    timing.put_heap_on_huge_pages()
    _loaded.clear()
    if contender in (SCIPY, SCIPY_BY_CSR):
        _loaded["call"] = _in_scipy(task, count, contender == SCIPY_BY_CSR)
    else:
        _loaded["call"] = (_in_rushlight if contender == RUSHLIGHT else _in_pytorch)(task, count, threads)
    return _as_array(_loaded["call"]())


def _take_turn() -> float:
    return timing.median_of_turn(_loaded["call"], itertools.repeat(()))


def _race(task: Task, workers: dict[str, Worker], threads: int) -> dict[str, float]:
    progress(f"sparse, {task.title}: checking and timing")
    names = task.contenders()
    ours = workers[RUSHLIGHT].call(_load, RUSHLIGHT, task, ENTRIES, threads)
    for name in names[1:]:
        theirs = workers[name].call(_load, name, task, ENTRIES, threads)
        allowed = timing.MAX_RELATIVE_ERROR * np.abs(theirs).max() if task.columns else 0
        if ours.shape != theirs.shape or not np.abs(ours - theirs).max() <= allowed:
            raise WorkerError(f"sparse, {task.title}: the result is not that of {name}")
    return dict(zip(names, median_seconds([workers[name] for name in names], _take_turn), strict=True))


def _load_measuring_memory(task: Task, count: int, threads: int) -> int:
    """Gives how far one call raises the resident memory, results included. malloc keeps its defaults."""
    _loaded["call"] = _in_rushlight(task, count, threads)
    before = machine.reset_peak_memory()
    _loaded["call"]()
    return machine.peak_memory() - before


def _grow(task: Task, threads: int) -> tuple[Cost, Cost]:
    progress(f"sparse, {task.title}: with {GROWTH} times the entries")
    with Worker(needs_torch=False) as few, Worker(needs_torch=False) as many:
        sizes = ((few, ENTRIES), (many, GROWTH * ENTRIES))
        peaks = [worker.call(_load_measuring_memory, task, count, threads) for worker, count in sizes]
        before, after = map(Cost, median_seconds((few, many), _take_turn), peaks)
    return before, after


def measure(threads: int) -> Measured:
    with ExitStack() as stack:
        workers = {name: stack.enter_context(Worker(name == PYTORCH)) for name in TASKS[0].contenders()}
        seconds = {task: _race(task, workers, threads) for task in TASKS}
    return Measured(seconds, {task: _grow(task, threads) for task in GROWING_TASKS})


def _over_fastest_peer(seconds: dict[str, float]) -> float:
    return min(each for name, each in seconds.items() if name != RUSHLIGHT) / seconds[RUSHLIGHT]


def _growth_row(task: Task, costs: Sequence[Cost]) -> list[str]:
    times = [milliseconds(cost.seconds) for cost in costs]
    return [task.title, *times, *(megabytes(cost.peak_bytes) for cost in costs)]


def report(measured: Measured) -> str:
    names = TASKS[0].contenders()
    races = [
        [
            task.title,
            *(milliseconds(seconds[name]) if name in seconds else "-" for name in names),
            f"{three_digits(_over_fastest_peer(seconds))}x",
        ]
        for task, seconds in measured.seconds.items()
    ]
    counts = [f"{count // 10**6}M" for count in (ENTRIES, GROWTH * ENTRIES)]
    headings = ["Entries", *(f"{count}, ms" for count in counts), *(f"{count}, memory" for count in counts)]
    growth = list(itertools.starmap(_growth_row, measured.costs.items()))
    return (
        f"{tables.table(['Task, ms', *names, 'Over the fastest'], races)}\n\n{tables.table(headings, growth)}"
    )


def judge(measured: Measured) -> Iterator[goals.Verdict]:
    for task, seconds in measured.seconds.items():
        if task.columns > 1 and task.is_coalesced:
            yield goals.speed_up(f"sparse {task.title}, over the faster CSR", 1, _over_fastest_peer(seconds))
        for peer, least in () if task.columns else SORTING_GOALS.items():
            yield goals.speed_up(
                f"sparse {task.title}, over {peer}", least, seconds[peer] / seconds[RUSHLIGHT]
            )
    for task, (before, after) in measured.costs.items():
        ratios = {
            "time": after.seconds / before.seconds,
            "memory": after.peak_bytes / max(before.peak_bytes, 1),
        }
        for kind, ratio in ratios.items():
            subject = f"sparse {task.title}, {kind} at {GROWTH}x the entries"
            yield goals.at_most(subject, MOST_GROWTH_IN_COST, ratio)
