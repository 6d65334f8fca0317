"""What the tests of the installed packages share."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
MODEL = EXAMPLES / "recommender" / "model.pt2"


def attempt(*command, **options) -> subprocess.CompletedProcess:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)


def run(*command, **options) -> str:
    """The standard output of a command that must succeed."""
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def exported_symbols(library: Path) -> set[str]:
    scope = "--extern-only" if library.suffix == ".a" else "--dynamic"
    return set(run("nm", scope, "--defined-only", "--just-symbols", library).split())
