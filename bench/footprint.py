"""What Rushlight costs besides time per call: start-up, peak memory and the size of the library."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cache
import exported
from cases import Case
from race import ensure_exported
from results import progress

COMMAND = cache.BUILD / "rushlight"
LIBRARY = cache.BUILD / "librushlight.so"
START_UP_CASE = Case("minilm", "1x16")
MEMORY_CASES = (START_UP_CASE, Case("resnet50", "b1"))
START_UP_ROUNDS = 3

# On Linux a process's peak memory starts at its parent's, so the parent must be a small one.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""

# It skips the interpreter's shutdown, which comes after the first result.
_PYTORCH_FIRST_RESULT = """
import os, sys, torch
from safetensors.torch import load_file
inputs = load_file(sys.argv[2])
with torch.inference_mode():
    torch.export.load(sys.argv[1]).module()(inputs["input_ids"], inputs["attention_mask"])
os._exit(0)
"""


@dataclass(frozen=True)
class Memory:
    case: Case
    peak_bytes: int
    weight_bytes: int


@dataclass(frozen=True)
class Footprint:
    start_up_seconds: float
    pytorch_start_up_seconds: float
    memory: list[Memory]
    library_bytes: int


def _seconds_and_peak_bytes(*command: str | Path) -> tuple[float, int]:
    # Without cached bytecode, importing PyTorch takes several times as long as it does for most users.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    launcher = [sys.executable, "-I", "-S", "-c", _LAUNCHER]
    output = subprocess.check_output([*launcher, *command], env=environment, text=True)
    seconds, peak_bytes = output.split()[-2:]
    return float(seconds), int(peak_bytes)


def _run_rushlight(case: Case, threads: int, scratch: Path) -> tuple[float, int]:
    files = ("--input", exported.input_file(case), "--output", scratch / "out.safetensors")
    return _seconds_and_peak_bytes(
        COMMAND, "run", exported.model_file(case), *files, "--threads", str(threads)
    )


def _run_pytorch(case: Case) -> float:
    files = (exported.model_file(case), exported.input_file(case))
    return _seconds_and_peak_bytes(sys.executable, "-c", _PYTORCH_FIRST_RESULT, *files)[0]


def _stripped_bytes(scratch: Path) -> int:
    stripped = scratch / LIBRARY.name
    subprocess.run(["strip", "-o", stripped, LIBRARY], check=True)
    return stripped.stat().st_size


def measure(threads: int) -> Footprint:
    for case in MEMORY_CASES:
        ensure_exported(case.model)
    progress("measuring peak memory and start-up")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # These runs come first, and so warm the page cache for the timed ones.
        memory = [
            Memory(case, _run_rushlight(case, threads, scratch)[1], exported.work(case).weight_bytes)
            for case in MEMORY_CASES
        ]
        ours, theirs = [], []
        for _ in range(START_UP_ROUNDS):
            ours.append(_run_rushlight(START_UP_CASE, threads, scratch)[0])
            theirs.append(_run_pytorch(START_UP_CASE))
        return Footprint(statistics.median(ours), statistics.median(theirs), memory, _stripped_bytes(scratch))
