"""What `cmake --install` gives, used from outside the tree."""

import os
import re
import shutil
from pathlib import Path

import pytest
from installing import EXAMPLES, MODEL, ROOT, attempt, exported_symbols, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def is_linked_to_shared_library(program: Path) -> bool:
    return "[librushlight.so.0]" in run("readelf", "--dynamic", program)


def test_versions_agree(prefix, libdir, with_pkg_config):
    version = run(prefix / "bin" / "rushlight", "--version").split()[1]
    assert (libdir / "librushlight.so").resolve().name == f"librushlight.so.{version}"
    versions = run("pkg-config", "--modversion", "rushlight", "rushlight-static", env=with_pkg_config)
    assert versions.split() == [version, version]


@pytest.mark.parametrize("name", ["librushlight.so", "librushlight.a"])
def test_exports_are_the_headers_functions(prefix, libdir, name):
    headers = "".join(header.read_text() for header in prefix.glob("include/rushlight/*.h"))
    declared = set(re.findall(r"^RUSH_API [^(]*\b(rush_\w+)\(", headers, re.MULTILINE))
    assert exported_symbols(libdir / name) == declared


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(("language", "standard"), [("c", "c11"), ("c++", "c++11"), ("c++", "c++20")])
def test_each_header_compiles_alone(prefix, tmp_path, compiler, language, standard):
    sources = []
    for header in prefix.glob("include/rushlight/*.h"):
        # Initialisers are macros, so only a use compiles them.
        macros = re.findall(r"#define (RUSH_\w+)_INIT\b", header.read_text())
        uses = "".join(f"{macro.lower()} a_{macro.lower()} = {macro}_INIT;\n" for macro in macros)
        sources.append(tmp_path / header.stem)
        sources[-1].write_text(f"#include <rushlight/{header.name}>\n" * 2 + uses)
    assert len(sources) == len(list(ROOT.glob("include/rushlight/*.h")))
    run(
        compiler,
        *STRICT,
        "-fsyntax-only",
        f"-std={standard}",
        "-I",
        prefix / "include",
        "-x",
        language,
        *sources,
    )


def test_cpp_links_every_function(prefix, libdir, tmp_path):
    """A header that lacked extern "C" would compile, but its names would be mangled."""
    uses = "".join(f"auto *use_{name} = {name};\n" for name in exported_symbols(libdir / "librushlight.so"))
    (tmp_path / "all.cpp").write_text(f"#include <rushlight/rushlight.h>\n{uses}int main() {{}}\n")
    run("g++", "all.cpp", "-I", prefix / "include", "-L", libdir, "-lrushlight", cwd=tmp_path)


@pytest.mark.parametrize("module", ["rushlight", "rushlight-static"])
def test_pkg_config_builds_a_program(libdir, with_pkg_config, expected, tmp_path, module):
    flags = run("pkg-config", "--cflags", "--libs", module, env=with_pkg_config).split()
    program = tmp_path / "run_model"
    run("cc", EXAMPLES / "run_model.c", *flags, f"-Wl,-rpath,{libdir}", "-o", program)
    assert run(program, MODEL) == expected
    assert is_linked_to_shared_library(program) == (module == "rushlight")


def write_cmake_project(folder: Path, request: str, target: str) -> None:
    shutil.copy(EXAMPLES / "run_model.c", folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user LANGUAGES C)
        find_package(rushlight {request})
        add_executable(run_model run_model.c)
        target_link_libraries(run_model PRIVATE {target})
    """)


@pytest.fixture
def without_libraries(tmp_path) -> dict[str, str]:
    return os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}


def test_cmake_builds_the_examples_with_no_other_package(prefix, expected, tmp_path, without_libraries):
    run("cmake", "-S", EXAMPLES, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", env=without_libraries)
    run("cmake", "--build", tmp_path, "--target", "run_model")
    assert run(tmp_path / "run_model", MODEL) == expected
    assert is_linked_to_shared_library(tmp_path / "run_model")


def test_cmake_links_the_static_library(prefix, expected, tmp_path):
    write_cmake_project(tmp_path, "0.1 REQUIRED COMPONENTS static", "rushlight::static")
    run("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "run_model", MODEL) == expected
    assert not is_linked_to_shared_library(tmp_path / "run_model")


def test_cmake_names_what_the_static_library_lacks(prefix, tmp_path, without_libraries):
    write_cmake_project(tmp_path, "REQUIRED COMPONENTS static", "rushlight::static")
    result = attempt("cmake", ".", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, env=without_libraries)
    assert result.returncode != 0
    assert "libarchive" in result.stderr


def test_man_page_has_the_options_of_help(prefix):
    page = attempt("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/rushlight.1")
    assert (page.returncode, page.stderr) == (0, "")
    option = re.compile(r"(?<![\w-])--?[a-z][a-z0-9-]*")
    assert set(option.findall(page.stdout)) == set(
        option.findall(run(prefix / "bin" / "rushlight", "--help"))
    )
