"""How the cost of loading a model, and of planning a new shape, grows with its nodes."""

import functools
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import goals
import large_graphs
import tables
import timing
from contenders import import_rushlight
from results import milliseconds, progress
from worker import Worker

ZOO_NODES = 306  # of vit, which has the most
GROWTH = 10
MOST_GROWTH_IN_COST = 13
NODE_COUNTS = (ZOO_NODES, GROWTH * ZOO_NODES)
ROUNDS = 5


class Seconds(NamedTuple):
    load: float
    unfused_load: float
    plan: float


TITLES = [name.replace("_", " ") for name in Seconds._fields]
Measured = dict[str, list[Seconds]]  # by form, for each of NODE_COUNTS


def _cpu_seconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return time.process_time() - began


def _time_once(path: Path, inputs: list[large_graphs.Tensor]) -> Seconds:
    """On one thread, since a worker that spins would count as CPU time."""
    load = functools.partial(import_rushlight().load, path, threads=1)
    call = functools.partial(load(), large_graphs.zeros(inputs, large_graphs.EXAMPLE_SIZE + 1))
    with_planning, without = _cpu_seconds(call), _cpu_seconds(call)
    return Seconds(_cpu_seconds(load), _cpu_seconds(lambda: load(fuse=False)), with_planning - without)


def _time_form(form: str) -> list[Seconds]:
    timing.keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        paths = {Path(folder, f"{nodes}.pt2"): nodes for nodes in NODE_COUNTS}
        inputs = {path: large_graphs.write(form, nodes, path) for path, nodes in paths.items()}
        rounds = [[_time_once(path, inputs[path]) for path in paths] for _ in range(ROUNDS)]
    return [Seconds(*map(statistics.median, zip(*each, strict=True))) for each in zip(*rounds, strict=True)]


def measure(_threads: int) -> Measured:
    measured = {}
    for form in large_graphs.FORMS:
        progress(f"scaling, {form}: timing")
        with Worker(needs_torch=False) as worker:
            measured[form] = worker.call(_time_form, form)
    return measured


def report(measured: Measured) -> str:
    headings = [f"{title.capitalize()}, {times}x" for title in TITLES for times in (1, GROWTH)]
    rows = [
        [form, *(milliseconds(each) for pair in zip(*sizes, strict=True) for each in pair)]
        for form, sizes in measured.items()
    ]
    return tables.table(["Graph, ms", *headings], rows)


def judge(measured: Measured) -> Iterator[goals.Verdict]:
    for form, sizes in measured.items():
        for title, before, after in zip(TITLES, *sizes, strict=True):
            subject = f"scaling {form}, {title} at {GROWTH}x the nodes"
            yield goals.at_most(subject, MOST_GROWTH_IN_COST, after / before)
