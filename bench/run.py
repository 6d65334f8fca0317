"""Compares Rushlight with its peers on the zoo, on fused kernels, on many architectures, on operators, on
sparse tensors, and on embeddings, whole and sharded. It also measures how loading grows with a graph.

docs/performance.md gives the method. A run of a whole group, with the default contenders, rewrites its part
of that page.
"""

import argparse
import itertools
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import bags
import cache
import compile_time
import exported
import footprint
import fusion
import goals
import machine
import operators
import scaling
import serving
import sharded
import sparse
import tables
import worker
from bag_cases import SCENARIOS, Scenario
from cases import (
    ARCHITECTURE_CASES,
    ARCHITECTURES,
    CASES,
    KERNEL_CASES,
    KERNELS,
    PUBLISHED,
    PUBLISHED_CASES,
    Case,
)
from contenders import (
    CONTENDERS,
    KERNEL_CONTENDERS,
    PUBLISHED_CONTENDERS,
    Contender,
    Eager,
    Rushlight,
    TorchCompile,
    rushlight_build,
)
from race import race
from results import CaseResult, progress

PAGE = cache.SOURCES.parent / "docs" / "performance.md"
GROUPS = {
    "zoo": CASES,
    "kernels": KERNEL_CASES,
    "architectures": ARCHITECTURE_CASES,
    "published": PUBLISHED_CASES,
}
# These groups have no cases, and stand for themselves among them.
WHOLE_GROUPS = {
    "operators": operators,
    "sparse": sparse,
    "sharded": sharded,
    "scaling": scaling,
    "serving": serving,
}
EMBEDDINGS = "embeddings"
NAMES = ", ".join(
    [
        *GROUPS,
        *WHOLE_GROUPS,
        EMBEDDINGS,
        "lookup",
        "train",
        "train.sgd.standard and so on",
        *map(str, CASES),
        "small",
        "large",
        *KERNELS,
        *ARCHITECTURES,
        *PUBLISHED,
    ]
)


def _cases_named(name: str) -> Sequence[Case | Scenario | str]:
    if name in WHOLE_GROUPS:
        return [name]
    if scenarios := [each for each in SCENARIOS if name in (EMBEDDINGS, str(each), *str(each).split("."))]:
        return scenarios
    cases = [
        case
        for group, members in GROUPS.items()
        for case in members
        if name in (case.model, case.shape, str(case), group)
    ]
    if not cases:
        raise argparse.ArgumentTypeError(f"nothing is named {name!r}: {NAMES}")
    return cases


def _contenders_named(names: str) -> list[type[Contender]]:
    if unknown := set(names.split(",")) - set(CONTENDERS):
        raise argparse.ArgumentTypeError(f"no contender is named {min(unknown)!r}: {', '.join(CONTENDERS)}")
    return [kind for name, kind in CONTENDERS.items() if name in names.split(",")]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", type=_cases_named, metavar="CASE|MODEL", help=NAMES)
    add("--contenders", type=_contenders_named, help=f"of {','.join(CONTENDERS)}")
    add("--threads", type=int, default=machine.cores(), metavar="N", help="default: all CPUs")
    add("--all-settings", action="store_true", help="time all of a peer's settings, not just the last winner")
    add("--footprint", action="store_true", help="measure start-up, memory and size in a partial run too")
    add("--fusion", action="store_true", help="time compiling, and running unfused, in a partial run too")
    args = parser.parse_args()
    if args.threads < 1:
        parser.error("--threads must be at least 1")
    args.cases = {
        case for named in args.cases or [*GROUPS.values(), WHOLE_GROUPS, SCENARIOS] for case in named
    }
    return args


@dataclass
class _Report:
    tables: dict[str, str] = field(default_factory=dict)
    verdicts: list[goals.Verdict] = field(default_factory=list)
    failed: bool = False


def _has_failed(results: Sequence[CaseResult]) -> bool:
    return any(Rushlight in result.outcomes and not result.seconds(Rushlight) for result in results)


def _publish(sections: Mapping[str, str]) -> None:
    def filled(match: re.Match[str]) -> str:
        name = match[1]
        return f"<!-- begin {name} -->\n\n{sections[name]}\n\n<!-- end -->" if name in sections else match[0]

    PAGE.write_text(re.sub(r"<!-- begin (\S+) -->.*?<!-- end -->", filled, PAGE.read_text(), flags=re.DOTALL))
    progress(f"wrote {', '.join(sections)} in {PAGE}")


def _race_by_model(
    chosen: Sequence[Case],
    kinds: Sequence[type[Contender]],
    args: argparse.Namespace,
    ceilings: machine.Ceilings,
) -> list[CaseResult]:
    results = []
    for _, cases in itertools.groupby(chosen, key=lambda case: case.model):
        for case, outcomes in race(list(cases), kinds, args.threads, args.all_settings).items():
            work = exported.work(case)
            results.append(CaseResult(case, ceilings.seconds(work.flops, work.bytes_read), outcomes))
    return results


def _run_zoo(args: argparse.Namespace, ceilings: machine.Ceilings, report: _Report) -> None:
    chosen = [case for case in CASES if case in args.cases]
    kinds = args.contenders or list(CONTENDERS.values())
    results = _race_by_model(chosen, kinds, args, ceilings)
    report.failed |= _has_failed(results)
    full = len(chosen) == len(CASES) and len(kinds) == len(CONTENDERS) and not report.failed
    measured = footprint.measure(args.threads) if full or args.footprint else None
    fused = [fusion.measure(case, args.threads) for case in chosen if full or args.fusion]
    models = dict.fromkeys(each.case.model for each in fused)
    compile_times = [compile_time.measure(model, args.threads) for model in models]
    report.tables |= {
        "times": tables.times(results) if results else "",
        "footprint": tables.footprint(measured) if measured else "",
        "fusion": tables.fusion(fused) if fused else "",
        "compile-times": tables.compile_times(compile_times) if compile_times else "",
    }
    report.verdicts += goals.judge(results, measured)
    report.verdicts += [*goals.judge_fusion(fused), *goals.judge_compile_times(compile_times)]
    if full:
        import chart  # matplotlib is slow to import, and partial runs should be quick

        chart.draw(results, f"{machine.processor()}, {args.threads} threads", PAGE.with_suffix(".svg"))
        _publish(report.tables | {"settings": tables.settings(results)})


def _run_kernels(args: argparse.Namespace, report: _Report) -> None:
    chosen = [case for case in KERNEL_CASES if case in args.cases]
    if not chosen:
        return
    kinds = [kind for kind in args.contenders or (Rushlight, TorchCompile) if kind in KERNEL_CONTENDERS]
    if not kinds:
        return
    # Which setting is faster is often a matter of noise, and loading both is quick.
    outcomes = race(chosen, kinds, args.threads, all_settings=True)
    results = [CaseResult(case, 0, outcomes[case]) for case in chosen]
    report.failed |= _has_failed(results)
    report.tables["kernels"] = tables.kernels(results)
    report.verdicts += goals.judge_kernels(results)
    if len(chosen) == len(KERNEL_CASES) and not args.contenders and not report.failed:
        _publish({"kernels": report.tables["kernels"]})


def _run_architectures(args: argparse.Namespace, report: _Report) -> None:
    chosen = [case for case in ARCHITECTURE_CASES if case in args.cases]
    kinds = [kind for kind in (Rushlight, Eager) if not args.contenders or kind in args.contenders]
    if not chosen or not kinds:
        return
    outcomes = race(chosen, kinds, args.threads, all_settings=True)
    results = [CaseResult(case, 0, outcomes[case]) for case in chosen]
    report.failed |= _has_failed(results)
    report.tables["architectures"] = tables.architectures(results)
    report.verdicts += goals.judge_architectures(results)
    if len(chosen) == len(ARCHITECTURE_CASES) and not args.contenders and not report.failed:
        _publish({"architectures": report.tables["architectures"]})


def _run_published(args: argparse.Namespace, ceilings: machine.Ceilings, report: _Report) -> None:
    chosen = [case for case in PUBLISHED_CASES if case in args.cases]
    if not chosen:
        return
    results = _race_by_model(chosen, args.contenders or PUBLISHED_CONTENDERS, args, ceilings)
    report.failed |= _has_failed(results)
    report.tables["published"] = tables.times(results)
    report.verdicts += goals.judge_published(results)
    if len(chosen) == len(PUBLISHED_CASES) and not args.contenders and not report.failed:
        _publish({"published": report.tables["published"]})


def _run_whole_groups(args: argparse.Namespace, report: _Report) -> None:
    for name, group in WHOLE_GROUPS.items():
        if name in args.cases and not args.contenders:
            measured = group.measure(args.threads)
            report.tables[name] = group.report(measured)
            report.verdicts += group.judge(measured)
            _publish({name: report.tables[name]})


def _run_embeddings(args: argparse.Namespace, report: _Report) -> None:
    chosen = [scenario for scenario in SCENARIOS if scenario in args.cases]
    if not chosen or args.contenders:
        return
    results = bags.measure(chosen, args.threads)
    report.tables[EMBEDDINGS] = bags.report(results)
    report.verdicts += bags.judge(results)
    if len(chosen) == len(SCENARIOS):
        _publish({EMBEDDINGS: report.tables[EMBEDDINGS]})


def _rushlight_build() -> str:
    with worker.Worker(needs_torch=False) as process:
        return process.call(rushlight_build)


def main() -> int:
    args = _parse_arguments()
    worker.configure(args.threads)
    build = _rushlight_build() if not args.contenders or Rushlight in args.contenders else None
    progress("measuring the machine's ceilings")
    ceilings = machine.measure_ceilings(args.threads)
    report = _Report({"set-up": tables.set_up(args.threads, ceilings, build)})
    _run_zoo(args, ceilings, report)
    _run_kernels(args, report)
    _run_architectures(args, report)
    _run_published(args, ceilings, report)
    _run_whole_groups(args, report)
    _run_embeddings(args, report)
    for table in filter(None, (*report.tables.values(), tables.goals(report.verdicts))):
        print(f"\n{table}")
    if report.failed:
        print(f"\nRushlight failed; see {worker.LOG}", file=sys.stderr)
    return int(report.failed)


if __name__ == "__main__":
    # Stopped workers cannot notice that this process has gone, so it must unwind and kill them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (worker.WorkerError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
