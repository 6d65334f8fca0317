"""The installed library keeps the recorded ABI, and the comparison tells a break from an addition."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from installing import ROOT, attempt, run

BASELINE = Path(__file__).with_name("abi.xml")
ABI = [sys.executable, ROOT / "scripts" / "abi.py"]


def test_the_library_keeps_the_recorded_abi(prefix, libdir):
    run(*ABI, "check", prefix / "include", libdir / "librushlight.so", BASELINE)


def test_a_break_in_the_real_headers_is_reported(prefix, libdir, tmp_path):
    header = shutil.copytree(prefix / "include", tmp_path / "include") / "rushlight" / "model.h"
    header.write_text(header.read_text().replace("int32_t threads;", "int64_t threads;"))
    result = attempt(*ABI, "check", tmp_path / "include", libdir / "librushlight.so", BASELINE)
    assert result.returncode != 0
    assert "int32_t threads" in result.stdout


SAMPLE = """
typedef enum rush_mode { RUSH_FAST = 0, RUSH_EXACT = 1 } rush_mode;
typedef enum rush_unused { RUSH_FIRST = 0, RUSH_LAST = 1 } rush_unused;
typedef struct rush_pair { long first, second; } rush_pair;
typedef struct rush_options { unsigned long struct_size; rush_pair *pair; int low, high; } rush_options;
typedef struct rush_padded { unsigned long struct_size; int flag; } rush_padded;
typedef struct rush_handle rush_handle;
typedef struct rush_other rush_other;
int rush_open(const rush_options *options, rush_mode mode, int count);
void rush_close(rush_handle *handle, void (*done)(int status));
"""
GROWN = {"} rush_options": "long added; } rush_options"}
ADDITIONS = {
    "function": {"void rush_close": "void rush_new(rush_pair *pair);\nvoid rush_close"},
    "enumerator": {"RUSH_EXACT = 1": "RUSH_EXACT = 1, RUSH_NEW = 2"},
    "field": GROWN,
    "field of a new type": {
        "typedef struct rush_pair": "typedef enum rush_new { RUSH_NEW } rush_new;\ntypedef struct rush_pair",
        "} rush_options": "rush_new added; } rush_options",
    },
}
BREAKS = {
    "function renamed": {"rush_close": "rush_renamed"},
    "parameter widened": {"int count": "long count"},
    "parameter added": {"int count": "int count, int more"},
    "result changed": {"int rush_open": "float rush_open"},
    "handle changed": {"rush_handle *handle": "rush_other *handle"},
    "callback changed": {"int status": "double status"},
    "enumerator renumbered": {"RUSH_EXACT = 1": "RUSH_EXACT = 2"},
    "enumerator removed": {", RUSH_EXACT = 1": ""},
    "enum that no function names": {"RUSH_LAST = 1": "RUSH_LAST = 2"},
    "fixed struct grown": {"first, second": "first, second, third"},
    "field inserted": {"rush_pair *pair;": "long added; rush_pair *pair;"},
    "field removed": {"low, high": "low"},
    "fields swapped": {"low, high": "high, low"},
    "field in what was padding": {"int flag": "int flag, added"},
    "field retyped beside an addition": GROWN | {"int low,": "float low; int"},
    "inner struct changed beside an addition": GROWN | {"long first": "double first"},
}


def build_sample(folder: Path, edits: dict[str, str]) -> list[Path]:
    text = SAMPLE
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    header = folder / "rushlight" / "sample.h"
    header.parent.mkdir()
    header.write_text(text)
    functions = "".join(f"void {name}(void) {{}}" for name in re.findall(r"(rush_\w+)\(", text))
    run("cc", "-shared", "-x", "c", "-", "-o", folder / "sample.so", input=functions)
    return [folder, folder / "sample.so"]


@pytest.fixture(scope="module")
def sample_baseline(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("abi")
    run(*ABI, "record", *build_sample(folder, {}), folder / "abi.xml")
    return folder / "abi.xml"


@pytest.mark.parametrize("edits", ADDITIONS.values(), ids=ADDITIONS)
def test_additions_pass(sample_baseline, tmp_path, edits):
    run(*ABI, "check", *build_sample(tmp_path, edits), sample_baseline)


@pytest.mark.parametrize("edits", BREAKS.values(), ids=BREAKS)
def test_breaks_fail(sample_baseline, tmp_path, edits):
    result = attempt(*ABI, "check", *build_sample(tmp_path, edits), sample_baseline)
    assert result.returncode != 0
    assert "abi_rush_" in result.stdout, result.stderr
