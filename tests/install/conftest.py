"""These tests install Rushlight as a user would. `make test-install` first fills build/ and dist/."""

import os
from pathlib import Path

import pytest
from installing import MODEL, ROOT, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory) -> Path:
    """The C package, moved after it was installed, so that it can rely on no absolute path."""
    staged = tmp_path_factory.mktemp("c") / "staged"
    run("cmake", "--install", ROOT / "build", "--prefix", staged)
    return staged.rename(staged.with_name("prefix"))


@pytest.fixture(scope="session")
def libdir(prefix) -> Path:
    return next(prefix.rglob("librushlight.a")).parent


@pytest.fixture(scope="session")
def with_pkg_config(libdir) -> dict[str, str]:
    return os.environ | {"PKG_CONFIG_PATH": str(libdir / "pkgconfig")}


@pytest.fixture(scope="session")
def expected() -> str:
    """What the run_model examples print, which examples/test_examples.py checks against PyTorch."""
    return run(ROOT / "build" / "examples" / "run_model", MODEL)
