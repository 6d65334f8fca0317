"""Folders under build/bench, each named after a digest of what its contents depend on."""

import ast
import functools
import hashlib
import importlib.metadata
import shutil
from collections.abc import Callable
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
BUILD = SOURCES.parent / "build"


@functools.cache
def version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


@functools.cache
def code(file: str) -> str:
    """One of the benchmark's Python files, less its comments and layout."""
    return ast.unparse(ast.parse((SOURCES / file).read_text()))


def folder(name: str, *dependencies: object) -> Path:
    """Where `name` is kept. Everything here depends on the zoo, so callers need not say so."""
    zoo = (code("zoo.py"), version("torch"), version("transformers"))
    digest = hashlib.sha256(repr((zoo, dependencies)).encode()).hexdigest()
    return BUILD / "bench" / name / digest[:12]


def fill(target: Path, write: Callable[[Path], object]) -> None:
    """Makes `target` whole or not at all, in place of its stale siblings, which can be gigabytes."""
    shutil.rmtree(target.parent, ignore_errors=True)
    partial = target.with_suffix(".partial")
    partial.mkdir(parents=True)
    write(partial)
    partial.rename(target)
