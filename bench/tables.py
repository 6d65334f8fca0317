"""A run's results as Markdown that also reads well in a terminal."""

import statistics
from collections.abc import Iterable, Sequence

import cache
import exported
import machine
from compile_time import CompileTime
from contenders import CONTENDERS, Eager, Rushlight, TorchCompile
from footprint import START_UP_CASE, Footprint
from fusion import Fusion
from goals import Verdict
from results import CaseResult, megabytes, milliseconds, three_digits


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Columns after the first `text_columns` hold numbers, and are aligned right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rule = ["-" * (width - 1) + ("-" if i < text_columns else ":") for i, width in enumerate(widths)]
    lines.insert(1, rule)

    def pad(i: int, cell: str) -> str:
        return cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i])

    return "\n".join(f"| {' | '.join(pad(i, cell) for i, cell in enumerate(line))} |" for line in lines)


def _ratio(speed_up: float | None) -> str:
    return f"{three_digits(speed_up)}x" if speed_up else "-"


def _times_in(result: CaseResult) -> list[str]:
    return [milliseconds(o.seconds) if o.seconds else "fails" for o in result.outcomes.values()]


def failure(contender: str, case: object, reason: str) -> str:
    return f"- {contender} fails on {case}: `{reason.replace('`', '')}`"


def _with_failures(text: str, results: Sequence[CaseResult]) -> str:
    failures = [
        failure(outcome.contender.title, result.case, outcome.failure)
        for result in results
        for outcome in result.outcomes.values()
        if outcome.failure
    ]
    return "\n".join([text, "", *failures]).rstrip()


def times(results: Sequence[CaseResult]) -> str:
    rows = [
        [
            str(result.case),
            *_times_in(result),
            milliseconds(result.ceiling_seconds),
            _ratio(result.speed_up(Eager)),
            _ratio(result.speed_up(result.fastest_peer())),
        ]
        for result in results
    ]
    titles = [kind.title for kind in results[0].outcomes]
    header = ["Case, ms", *titles, "Ceiling", "Over eager", "Over fastest peer"]
    return _with_failures(table(header, rows), results)


def kernels(results: Sequence[CaseResult]) -> str:
    titles = [kind.title for kind in results[0].outcomes]
    rows = []
    for result in results:
        moved, seconds = exported.work(result.case).bytes_read, result.seconds(Rushlight)
        rate = three_digits(moved / seconds / 1e9) if seconds else "-"
        speed_up = _ratio(result.speed_up(TorchCompile))
        rows.append([str(result.case), megabytes(moved), *_times_in(result), rate, speed_up])
    if speed_ups := [ratio for result in results if (ratio := result.speed_up(TorchCompile))]:
        rows.append(
            ["Geometric mean", *[""] * (len(titles) + 2), _ratio(statistics.geometric_mean(speed_ups))]
        )
    header = ["Kernel, ms", "In and out", *titles, "Rushlight, GB/s", "Over torch.compile"]
    return _with_failures(table(header, rows), results)


def architectures(results: Sequence[CaseResult]) -> str:
    titles = [kind.title for kind in results[0].outcomes]
    rows = [[result.case.model, *_times_in(result), _ratio(result.speed_up(Eager))] for result in results]
    if speed_ups := [ratio for result in results if (ratio := result.speed_up(Eager))]:
        rows.append(["Geometric mean", *[""] * len(titles), _ratio(statistics.geometric_mean(speed_ups))])
    return _with_failures(table(["Architecture, ms", *titles, "Over eager"], rows), results)


def fusion(measured: Sequence[Fusion]) -> str:
    rows = [
        (str(m.case), milliseconds(m.fused_seconds), milliseconds(m.unfused_seconds), _ratio(m.speed_up))
        for m in measured
    ]
    return table(["Case, ms", "Fused", "Unfused", "Speed-up"], rows)


def compile_times(measured: Sequence[CompileTime]) -> str:
    rows = [
        (
            each.model,
            f"{each.seconds:.2f}",
            three_digits(each.peer_seconds),
            str(each.cold_compiler_runs),
            str(each.warm_compiler_runs),
        )
        for each in measured
    ]
    header = ["Model", "Rushlight, s", "torch.compile, s", "Rushlight's compiler runs", "With a warm cache"]
    return table(header, rows)


def settings(results: Sequence[CaseResult]) -> str:
    kinds = [kind for kind in results[0].outcomes if len(kind.settings) > 1]
    rows = [
        [str(r.case), *(r.outcomes[kind].contender.setting if r.seconds(kind) else "-" for kind in kinds)]
        for r in results
    ]
    return table(["Case", *(kind.title for kind in kinds)], rows, text_columns=1 + len(kinds))


def footprint(measured: Footprint) -> str:
    first_result = f"Process start to first result, {START_UP_CASE}"
    rows = [
        (f"{first_result}: `rushlight run`", f"{milliseconds(measured.start_up_seconds)} ms"),
        (f"{first_result}: `torch.export.load`", f"{milliseconds(measured.pytorch_start_up_seconds)} ms"),
        *(
            (
                f"Peak resident memory, {m.case} ({megabytes(m.weight_bytes)} of weights)",
                megabytes(m.peak_bytes),
            )
            for m in measured.memory
        ),
        ("`librushlight.so`, stripped", megabytes(measured.library_bytes)),
    ]
    return table(["Measure", "Result"], rows)


def set_up(threads: int, ceilings: machine.Ceilings, build: str | None) -> str:
    """`build` is Rushlight's version and instruction set, if it ran."""
    packages = sorted(
        {"timm", "transformers", *(name for kind in CONTENDERS.values() for name in kind.packages)}
    )
    rows = [
        ("Processor", machine.processor()),
        ("Threads", f"{threads}, on {machine.cores()} logical CPUs"),
        ("Multiply-add peak", f"{three_digits(ceilings.flops_per_second / 1e9)} GFLOP/s"),
        ("Memory read bandwidth", f"{three_digits(ceilings.bytes_per_second / 1e9)} GB/s"),
        *([(Rushlight.title, build)] if build else []),
        ("Packages", ", ".join(f"{name} {cache.version(name)}" for name in packages)),
    ]
    return table(["Item", "Value"], rows, text_columns=2)


def goals(verdicts: Iterable[Verdict]) -> str:
    rows = [(v.subject, v.goal, v.measured, "met" if v.met else "MISSED") for v in verdicts]
    return table(["Subject", "Goal", "Measured", "Verdict"], rows, text_columns=2) if rows else ""
