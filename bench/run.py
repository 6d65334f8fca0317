"""Compares Rushlight with its peers on the zoo. docs/performance.md gives the method.

A full run, of every case and contender, also rewrites that page's figures and its chart.
"""

import argparse
import itertools
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

import cache
import exported
import footprint
import goals
import machine
import tables
import worker
from cases import CASES, Case
from contenders import CONTENDERS, Contender, Rushlight, rushlight_build
from race import race
from results import CaseResult, progress

PAGE = cache.SOURCES.parent / "docs" / "performance.md"


def _cases_named(name: str) -> list[Case]:
    if cases := [case for case in CASES if name in (case.model, str(case))]:
        return cases
    raise argparse.ArgumentTypeError(f"no case or model is named {name!r}: {', '.join(map(str, CASES))}")


def _contenders_named(names: str) -> list[type[Contender]]:
    if unknown := set(names.split(",")) - set(CONTENDERS):
        raise argparse.ArgumentTypeError(f"no contender is named {min(unknown)!r}: {', '.join(CONTENDERS)}")
    return [kind for name, kind in CONTENDERS.items() if name in names.split(",")]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", type=_cases_named, metavar="CASE|MODEL", help=", ".join(map(str, CASES)))
    add("--contenders", type=_contenders_named, default=",".join(CONTENDERS), help="default: %(default)s")
    add("--threads", type=int, default=machine.cores(), metavar="N", help="default: all CPUs")
    add("--all-settings", action="store_true", help="time all of a peer's settings, not just the last winner")
    add("--footprint", action="store_true", help="measure start-up, memory and size in a partial run too")
    args = parser.parse_args()
    if args.threads < 1:
        parser.error("--threads must be at least 1")
    args.cases = [case for case in CASES if not args.cases or any(case in named for named in args.cases)]
    return args


def _time_cases(args: argparse.Namespace, ceilings: machine.Ceilings) -> list[CaseResult]:
    results = []
    for _, cases in itertools.groupby(args.cases, key=lambda case: case.model):
        for case, outcomes in race(list(cases), args.contenders, args.threads, args.all_settings).items():
            work = exported.work(case)
            results.append(CaseResult(case, ceilings.seconds(work.flops, work.bytes_read), outcomes))
    return results


def _publish(sections: Mapping[str, str], results: Sequence[CaseResult], threads: int) -> None:
    import chart  # matplotlib is slow to import, and partial runs should be quick

    def filled(match: re.Match[str]) -> str:
        return f"<!-- begin {match[1]} -->\n\n{sections[match[1]]}\n\n<!-- end -->"

    PAGE.write_text(re.sub(r"<!-- begin (\S+) -->.*?<!-- end -->", filled, PAGE.read_text(), flags=re.DOTALL))
    chart.draw(results, f"{machine.processor()}, {threads} threads", PAGE.with_suffix(".svg"))
    progress(f"wrote {PAGE} and its chart")


def _rushlight_build() -> str:
    with worker.Worker(needs_torch=False) as process:
        return process.call(rushlight_build)


def main() -> int:
    args = _parse_arguments()
    full = len(args.cases) == len(CASES) and len(args.contenders) == len(CONTENDERS)
    worker.configure(args.threads)
    build = _rushlight_build() if Rushlight in args.contenders else None
    progress("measuring the machine's ceilings")
    ceilings = machine.measure_ceilings(args.threads)
    results = _time_cases(args, ceilings)
    failed = any(Rushlight in result.outcomes and not result.seconds(Rushlight) for result in results)
    measured = footprint.measure(args.threads) if (full and not failed) or args.footprint else None
    sections = {
        "set-up": tables.set_up(args.threads, ceilings, build),
        "times": tables.times(results),
        "footprint": tables.footprint(measured) if measured else "",
    }
    for table in filter(None, (*sections.values(), tables.goals(goals.judge(results, measured)))):
        print(f"\n{table}")
    if failed:
        print(f"\nRushlight failed; see {worker.LOG}", file=sys.stderr)
    elif full:
        _publish(sections | {"settings": tables.settings(results)}, results, args.threads)
    return int(failed)


if __name__ == "__main__":
    # Stopped workers cannot notice that this process has gone, so it must unwind and kill them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (worker.WorkerError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
