"""The project's goals for speed and size, judged against a run."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cases import KERNEL_CASES
from compile_time import CompileTime
from contenders import CONTENDERS, Eager, TorchCompile
from footprint import Footprint
from fusion import Fusion
from results import CaseResult, megabytes

# The least speed-up for each case: over PyTorch eager, and over the fastest peer.
SPEED_UPS = {
    "dlrm.b1": (8, 8),
    "dlrm.b16": (4, 5),
    "dlrm.b256": (2, 2.5),
    "refiner.256": (1, 2),
    "minilm.1x16": (2.5, 1.3),
    "minilm.8x128": (1, 1.3),
    "distilgpt2.1x32": (1, 1.5),
    "resnet50.b1": (1, 1.25),
    "vit.b1": (1, 1.3),
}
KERNEL_MEAN_SPEED_UP = 1.2
KERNEL_LEAST_SPEED_UP = 0.9
ARCHITECTURE_SPEED_UP = 1
PUBLISHED_SPEED_UP = 1
COMPILE_SPEED_UP = 5
START_UP_SPEED_UP = 20
MEMORY_PER_WEIGHT_BYTE = 1.25
MEMORY_ALLOWANCE_BYTES = 64e6
LIBRARY_BYTES = 5e6


class Verdict(NamedTuple):
    subject: str
    goal: str
    measured: str
    met: bool


def speed_up(subject: str, least: float, measured: float) -> Verdict:
    return Verdict(subject, f"at least {least}x", f"{measured:.2f}x", measured >= least)


def at_most(subject: str, most: float, measured: float) -> Verdict:
    return Verdict(subject, f"at most {most}x", f"{measured:.2f}x", measured <= most)


def _size(subject: str, most: float, measured: int) -> Verdict:
    return Verdict(subject, f"at most {megabytes(most)}", megabytes(measured), measured <= most)


def judge_kernels(results: Sequence[CaseResult]) -> Iterator[Verdict]:
    speed_ups = {result.case: ratio for result in results if (ratio := result.speed_up(TorchCompile))}
    if len(speed_ups) == len(KERNEL_CASES):
        mean = statistics.geometric_mean(speed_ups.values())
        yield speed_up("kernels over torch.compile, geometric mean", KERNEL_MEAN_SPEED_UP, mean)
    if speed_ups:
        worst = min(speed_ups, key=speed_ups.__getitem__)
        yield speed_up(
            f"the worst kernel, {worst}, over torch.compile", KERNEL_LEAST_SPEED_UP, speed_ups[worst]
        )


def judge_architectures(results: Sequence[CaseResult]) -> Iterator[Verdict]:
    """The slowest, and any others that miss the goal."""
    speed_ups = sorted((ratio, result.case.model) for result in results if (ratio := result.speed_up(Eager)))
    for rank, (ratio, name) in enumerate(speed_ups):
        if rank == 0 or ratio < ARCHITECTURE_SPEED_UP:
            subject = f"{name} over eager" if rank else f"the worst architecture, {name}, over eager"
            yield speed_up(subject, ARCHITECTURE_SPEED_UP, ratio)


def judge_published(results: Sequence[CaseResult]) -> Iterator[Verdict]:
    for result in results:
        if ratio := result.speed_up(result.fastest_peer()):
            yield speed_up(f"{result.case.model} over the fastest peer", PUBLISHED_SPEED_UP, ratio)


def judge_fusion(measured: Sequence[Fusion]) -> Iterator[Verdict]:
    for each in measured:
        yield Verdict(f"{each.case} over unfused", "at least 1x", f"{each.speed_up:.3f}x", each.speed_up >= 1)


def judge_compile_times(times: Sequence[CompileTime]) -> Iterator[Verdict]:
    for each in times:
        most = each.peer_seconds / COMPILE_SPEED_UP
        subject = f"{each.model} compile time, empty cache"
        yield Verdict(subject, f"at most {most:.2f} s", f"{each.seconds:.2f} s", each.seconds <= most)
    for each in times:
        runs = each.warm_compiler_runs
        yield Verdict(f"{each.model} compiler runs, warm cache", "none", str(runs), runs == 0)


def judge(results: Sequence[CaseResult], footprint: Footprint | None) -> Iterator[Verdict]:
    """Leaves out the goals that this run did not measure."""
    for result in results:
        if ratio := result.speed_up(Eager):
            yield speed_up(f"{result.case} over eager", SPEED_UPS[str(result.case)][0], ratio)
    for result in results:
        if len(result.outcomes) == len(CONTENDERS) and (ratio := result.speed_up(result.fastest_peer())):
            yield speed_up(f"{result.case} over the fastest peer", SPEED_UPS[str(result.case)][1], ratio)
    if footprint:
        sooner = footprint.pytorch_start_up_seconds / footprint.start_up_seconds
        yield speed_up("start-up over torch.export.load", START_UP_SPEED_UP, sooner)
        for memory in footprint.memory:
            most = MEMORY_PER_WEIGHT_BYTE * memory.weight_bytes + MEMORY_ALLOWANCE_BYTES
            yield _size(f"{memory.case} peak memory", most, memory.peak_bytes)
        yield _size("stripped library", LIBRARY_BYTES, footprint.library_bytes)
