"""The wheel in dist/, and pip's builds from source, each in a virtual environment of its own."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from installing import EXAMPLES, MODEL, ROOT, attempt, run

RUN_MODEL = ["run", MODEL, "--input", MODEL.with_name("input.safetensors")]
# What manylinux lets a wheel take from the system, as far as this one does.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|z|dl|pthread|gcc_s|stdc\+\+))\.so")


def make_venv(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder / "venv")
    return folder / "venv" / "bin"


def bare_environment(programs: Path) -> dict[str, str]:
    """With no compiler on the path, and no home."""
    return {"PATH": str(programs)}


def check_runs_the_model(programs: Path, expected: str) -> None:
    environment = bare_environment(programs)
    assert run("python", EXAMPLES / "run_model.py", MODEL, env=environment) == expected
    built = run(ROOT / "build" / "rushlight", *RUN_MODEL, env=environment)
    assert run("rushlight", *RUN_MODEL, env=environment) == built


@pytest.fixture(scope="module")
def wheel() -> Path:
    (path,) = ROOT.glob("dist/rushlight-*-abi3-manylinux*.whl")
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory) -> Path:
    programs = make_venv(tmp_path_factory.mktemp("wheel"))
    run(programs / "pip", "install", "--only-binary=:all:", wheel, "numpy")
    return programs


def test_the_wheel_runs_a_model(from_wheel, expected):
    check_runs_the_model(from_wheel, expected)


@pytest.mark.parametrize("binary", ["rushlight/_native.abi3.so", "rushlight.scripts/rushlight"])
def test_the_wheel_loads_only_its_own_libraries(from_wheel, binary):
    """This machine has the system's copies too, so a run that succeeds does not show which were loaded."""
    (path,) = from_wheel.parent.glob(f"lib/*/site-packages/{binary}")
    loaded = dict(re.findall(r"(\S+) => (\S+)", run("ldd", path)))
    bundled = path.parent.with_name("rushlight.libs")
    others = {Path(file).resolve() for name, file in loaded.items() if not SYSTEM_LIBRARY.match(name)}
    assert others == set(bundled.resolve().iterdir())


def test_the_wheel_still_finds_nvidia_wheels_beside_it(from_wheel):
    (module,) = from_wheel.parent.glob("lib/*/site-packages/rushlight/_native.abi3.so")
    assert "$ORIGIN/../nvidia/cu13/lib" in run("readelf", "--dynamic", module)


def test_the_wheel_has_the_licence_of_each_library(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = "\n".join(archive.namelist())
    libraries = set(re.findall(r"rushlight\.libs/(.+)-", names))
    assert "libarchive" in libraries
    assert set(re.findall(r"licenses/bundled/(.+)\.copyright", names)) == libraries


def test_pip_installs_from_a_git_url(tmp_path, expected):
    programs = make_venv(tmp_path)
    # Laid out like this clone, and with its flags, pip's clone finds every object in ccache.
    environment = os.environ | {"TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path)}
    settings = ["build-dir=build", f"cmake.define.RUSHLIGHT_WERROR={os.environ.get('WERROR', 'OFF')}"]
    url = f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"
    options = [f"--config-settings={setting}" for setting in settings]
    run(programs / "pip", "install", *options, url, "numpy", env=environment)
    check_runs_the_model(programs, expected)


def named_packages(failure: subprocess.CompletedProcess) -> set[str]:
    assert failure.returncode != 0
    command = re.search(r"apt-get install (.*)", failure.stderr)
    assert command, failure.stderr
    return set(command[1].split())


def test_pip_names_every_missing_library(from_wheel, tmp_path):
    for module in ("jansson", "libxxhash"):
        folder = Path(run("pkg-config", "--variable=pcfiledir", module).strip())
        (tmp_path / f"{module}.pc").symlink_to(folder / f"{module}.pc")
    environment = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    failure = attempt(from_wheel / "pip", "install", "--target", tmp_path / "target", ROOT, env=environment)
    assert named_packages(failure) == {"libarchive-dev", "libsleef-dev"}


def test_missing_pkg_config_and_python_headers_are_named_with_the_libraries(tmp_path):
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{package}=ON" for package in ("PkgConfig", "Python")]
    failure = attempt("cmake", "-S", ROOT, "-B", tmp_path, "-DRUSHLIGHT_PYTHON=ON", *absent)
    libraries = {"libjansson-dev", "libarchive-dev", "libsleef-dev", "libxxhash-dev"}
    assert named_packages(failure) == {"pkg-config", "python3-dev", *libraries}
