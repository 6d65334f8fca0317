"""Runs clang-tidy on all cores, once for each source file.

The build compiles a kernel for every instruction set and number type, and clang-tidy would check it as
many times, so it is given a database with one command for each file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

PREFERRED_FLAGS = {"-DKERNEL_ISA=avx2", "-DKERNEL_ISA=neon", "-DKERNEL_TYPE=f32"}


def one_command_per_file(commands: list[dict[str, str]]) -> list[dict[str, str]]:
    preferred_last = sorted(commands, key=lambda entry: len(PREFERRED_FLAGS & set(entry["command"].split())))
    return list({entry["file"]: entry for entry in preferred_last}.values())


def check(database_directory: str, source: Path) -> bool:
    command = [
        os.environ.get("CLANG_TIDY", "clang-tidy"),
        "--quiet",
        f"-p={database_directory}",
        # The commands may have been written for gcc.
        "--extra-arg=-Wno-unknown-warning-option",
        "--extra-arg=-Wno-ignored-optimization-argument",
        str(source),
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a directory that CMake has configured")
    parser.add_argument("files", type=Path, nargs="+", help="headers are checked through their includers")
    arguments = parser.parse_args()

    commands = json.loads((arguments.build / "compile_commands.json").read_text())
    sources = [file for file in arguments.files if file.suffix == ".c"]
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(directory, "compile_commands.json").write_text(json.dumps(one_command_per_file(commands)))
        passed = list(pool.map(partial(check, directory), sources))
    print(f"{sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
