"""The rushlight command, with PyTorch as the oracle."""

import inspect
import json
import os
import platform
import re
import resource
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from command import FIXTURES, ROOT, Echo, export, input_options, refusal, run, rushlight, save_tensors
from torch import Tensor, nn
from torch.export import Dim
from torch.export.pt2_archive._package import package_pt2

BAGS = FIXTURES / "torch-2.14.pt2"
BAG_INPUTS = {"ids": torch.tensor([1, 4, 4, 9, 0]), "offsets": torch.tensor([0, 2, 2])}
BAG_OUTPUTS = {
    "0": torch.tensor(
        [[0, 0.268941, 0.731059], [0.044648, 0.698418, 0.256934], [0.026896, 0.723179, 0.249924]]
    )
}


class Mixed(nn.Module):
    """Takes and gives every kind of value."""

    def forward(self, x: Tensor, shift: int, scale: float, negate: bool, label: str) -> dict[str, object]:
        y = (x + shift) * (-scale if negate else scale)
        return {"y": y, "rest": [None, x.shape[0], label, 2.5, True]}


class Counter(nn.Module):
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor([10.0]))

    def forward(self) -> Tensor:
        return self.count.add_(1) * 2


class Exotic(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        x = torch.ops.rushlight_test.first(x)
        x = torch.ops.rushlight_test.second(x)
        return x.relu()


@pytest.fixture
def bag_file(tmp_path: Path) -> Path:
    return save_tensors(tmp_path / "in.safetensors", BAG_INPUTS)


@pytest.fixture
def x_file(tmp_path: Path) -> Path:
    return save_tensors(tmp_path / "x.safetensors", {"x": torch.tensor([1.0, 2.0, 3.0])})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("models") / "mixed.pt2"
    dynamic = ({0: Dim("rows", max=100)}, Dim.DYNAMIC, None, None, None)
    return export(path, Mixed(), torch.ones(4), 5, 0.1, True, "a=b", dynamic_shapes=dynamic)


@pytest.fixture(scope="module")
def mlp(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("models") / "mlp.pt2"
    module = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 2))
    return export(path, module, torch.ones(4, 8), dynamic_shapes=({0: Dim("batch")},))


# Usage


@pytest.mark.parametrize("arguments", ["--help", "-h", "run --help"])
def test_help_lists_every_documented_option(arguments: str) -> None:
    documented = set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs" / "cli.md").read_text()))
    assert set(re.findall(r"--[a-z][a-z-]+", rushlight(*arguments.split()).stdout)) == documented


def test_version() -> None:
    assert re.fullmatch(r"rushlight \d+\.\d+\.\d+\n", rushlight("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "give a command"),
        ("m.pt2", 'unknown command "m.pt2"'),
        ("run", "needs a MODEL"),
        ("run m.pt2 in.safetensors", "its own --input"),
        ("run m.pt2 --fast", "unknown option --fast"),
        ("run m.pt2 -x", "unknown option -x"),
        ("run m.pt2 --input", "--input needs a value"),
        ("run m.pt2 -o a -o b", "twice"),
        ("run m.pt2 --threads 0", "--threads takes a number"),
        ("run m.pt2 --threads 2x", "--threads takes a number"),
        ("run m.pt2 --device tpu", "--device takes"),
        ("run m.pt2 --device meta", "--device takes"),
        ("run m.pt2 --json", "run does not take --json"),
        ("run m.pt2 --profile", "run does not take --profile"),
        ("bench m.pt2 --runs 99999999999999999999", "--runs takes a number"),
        ("bench m.pt2 --callers 0", "--callers takes a number from 1 to 1024"),
        ("run m.pt2 --callers 2", "run does not take --callers"),
        ("run m.pt2 --scratch-limit 1G", "--scratch-limit takes a number"),
        ("inspect m.pt2 --scratch-limit 9", "inspect does not take --scratch-limit"),
        ("bench m.pt2 --output o", "bench does not take --output"),
        ("bench m.pt2 --plan", "bench does not take --plan"),
        ("inspect m.pt2 --runs 1", "inspect does not take --runs"),
        ("inspect m.pt2 --input i", "without --plan"),
    ],
)
def test_wrong_usage(arguments: str, words: str) -> None:
    result = rushlight(*arguments.split(), status=2)
    assert words in result.stderr
    assert result.stdout == ""


def test_options_may_precede_the_model(bag_file: Path) -> None:
    result = rushlight("run", "--threads=1", "--device=cpu", "--no-fuse", "-i", bag_file, "--", BAGS)
    assert "0.731059" in result.stdout


# Inputs


@pytest.mark.parametrize("release", ["2.9", "2.14"])
def test_run(tmp_path: Path, bag_file: Path, release: str) -> None:
    torch.testing.assert_close(run(tmp_path, FIXTURES / f"torch-{release}.pt2", bag_file), BAG_OUTPUTS)


def test_inputs_from_several_files(tmp_path: Path) -> None:
    files = [save_tensors(tmp_path / f"{name}.safetensors", {name: t}) for name, t in BAG_INPUTS.items()]
    torch.testing.assert_close(run(tmp_path, BAGS, *files), BAG_OUTPUTS)


def test_named_input_overrides_a_file(tmp_path: Path) -> None:
    file = save_tensors(tmp_path / "in.safetensors", BAG_INPUTS | {"ids": torch.zeros(5, dtype=torch.int64)})
    np.save(tmp_path / "ids.npy", BAG_INPUTS["ids"].numpy())
    torch.testing.assert_close(run(tmp_path, BAGS, f"ids={tmp_path}/ids.npy", file), BAG_OUTPUTS)


def test_path_with_an_equals_sign(tmp_path: Path) -> None:
    save_tensors(tmp_path / "rate=0.1 é.safetensors", BAG_INPUTS)
    assert "0.731059" in rushlight("run", BAGS, "-i", "rate=0.1 é.safetensors", cwd=tmp_path).stdout


@pytest.mark.parametrize("fixed", [[], ["scale=0.1", "negate=True", "label=a=b"]])
def test_values_in_and_out(tmp_path: Path, mixed: Path, x_file: Path, fixed: list[str]) -> None:
    wanted = {
        "0": torch.tensor([-0.8, -0.9, -1.0]),
        "2": torch.tensor(3),
        "4": torch.tensor(2.5, dtype=torch.float64),
        "5": torch.tensor(True),
    }
    torch.testing.assert_close(run(tmp_path, mixed, x_file, "shift=7", *fixed), wanted)


def test_numbers_from_0d_tensors(tmp_path: Path, mixed: Path, x_file: Path) -> None:
    numbers = {"scale": torch.tensor(0.1), "negate": torch.tensor(True)}
    np.save(tmp_path / "shift.npy", np.int32(9))
    inputs = x_file, save_tensors(tmp_path / "numbers.safetensors", numbers), f"shift={tmp_path}/shift.npy"
    torch.testing.assert_close(run(tmp_path, mixed, *inputs)["0"], torch.tensor([-1.0, -1.1, -1.2]))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([], 'missing input "shift" (int)'),
        (["shift=2.5"], 'input "shift": expected int, but found "2.5"'),
        (["shift="], 'input "shift": expected int'),
        (["shift=99999999999999999999"], 'input "shift": expected int'),
        (["shift=7", "scale=big"], 'input "scale": expected float'),
        (["shift=7", "negate=maybe"], 'input "negate": expected bool'),
        (["shift=7", "negate=false"], "negate"),
        (["shift=7", "label=other"], "label"),
        (["shift=7", "shift=8"], "given twice: by shift=7 and by shift=8"),
        (["shfit=7"], 'no input is named "shfit"; the model\'s inputs are "x", "shift", "scale"'),
        (["x.npy"], "--input NAME=x.npy"),
    ],
)
def test_wrong_input_option(tmp_path: Path, mixed: Path, x_file: Path, inputs: list[str], words: str) -> None:
    assert words in refusal(tmp_path, mixed, x_file, *inputs)


@pytest.mark.parametrize(("shift", "found"), [(torch.tensor(7.0), "float32"), (torch.tensor([7]), "1-d")])
def test_wrong_tensor_for_a_number(
    tmp_path: Path, mixed: Path, x_file: Path, shift: Tensor, found: str
) -> None:
    file = save_tensors(tmp_path / "shift.safetensors", {"shift": shift})
    assert re.search(f'"shift": expected int.* found .*{found}', refusal(tmp_path, mixed, x_file, file))


def test_missing_inputs_are_listed_with_what_the_file_holds(tmp_path: Path, x_file: Path) -> None:
    message = refusal(tmp_path, BAGS, x_file)
    assert re.search(r'missing input "ids" \(int64\[\w+\]\), "offsets" \(int64\[\w+\]\)', message)
    assert f'{x_file} holds "x"' in message


def test_input_in_two_files(tmp_path: Path, bag_file: Path) -> None:
    other = save_tensors(tmp_path / "other.safetensors", BAG_INPUTS)
    assert f'"ids" is given twice: by {bag_file} and by {other}' in refusal(tmp_path, BAGS, bag_file, other)


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        (torch.zeros(5), ["ids", "int64", "float32"]),
        (torch.zeros(5, 2, dtype=torch.int64), ["ids", "[5, 2]"]),
        (torch.tensor([1, 4, 4, 12345, 0]), ["12345", "10"]),
        (torch.tensor([1, 4, 4, -77, 0]), ["-77"]),
    ],
)
def test_wrong_tensor(tmp_path: Path, ids: Tensor, words: list[str]) -> None:
    message = refusal(tmp_path, BAGS, save_tensors(tmp_path / "in.safetensors", BAG_INPUTS | {"ids": ids}))
    assert all(word in message for word in words), message


# Wrong model files


def write_torchscript(path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # TorchScript is deprecated.
        torch.jit.save(torch.jit.script(nn.Linear(2, 2)), path)


def write_aotinductor_package(path: Path) -> None:
    """PyTorch's packaging round a stand-in library, since compiling a real one takes a minute."""
    library = path.with_name("model.wrapper.so")
    library.write_bytes(b"\x7fELF")
    package_pt2(str(path), aoti_files=[str(library)])


@pytest.mark.parametrize(
    ("words", "write"),
    [
        ("2.8 .*torch.export.save", lambda path: path.write_bytes((FIXTURES / "torch-2.8.pt2").read_bytes())),
        ("TorchScript.*torch.export.save", write_torchscript),
        ("state.dict.*torch.export.save", lambda path: torch.save(nn.Linear(2, 2).state_dict(), path)),
        ("AOTInductor.*torch.export.save", write_aotinductor_package),
        ("truncated|cut short", lambda path: path.write_bytes(BAGS.read_bytes()[:9000])),
        ("empty", Path.touch),
        ("directory", Path.mkdir),
        ("No such file", lambda path: None),
    ],
)
def test_wrong_model_is_named(
    tmp_path: Path, bag_file: Path, words: str, write: Callable[[Path], object]
) -> None:
    model = tmp_path / "model.pt2"
    write(model)
    _, _, reason = refusal(tmp_path, model, bag_file).partition(str(model))
    assert re.search(words, reason, re.DOTALL), reason


def test_unsupported_operators_are_all_listed(tmp_path: Path, x_file: Path) -> None:
    names = "first", "second"
    library = torch.library.Library("rushlight_test", "DEF")
    for name in names:
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, torch.clone, "CompositeExplicitAutograd")
    message = refusal(tmp_path, export(tmp_path / "model.pt2", Exotic(), torch.ones(3)), x_file)
    _, def_line = inspect.getsourcelines(Exotic.forward)
    for line, name in enumerate(names, def_line + 1):
        assert re.search(rf"rushlight_test\.{name}.*test_cli\.py\D+{line}\b", message), message


# Outputs


def test_printed_values(mixed: Path, x_file: Path) -> None:
    assert rushlight("run", mixed, *input_options(x_file, "shift=7")).stdout.splitlines() == [
        "output 0: float32[3]",
        "[-0.8, -0.9,   -1]",
        "output 1: None",
        "output 2: 3",
        'output 3: "a=b"',
        "output 4: 2.5",
        "output 5: True",
    ]


@pytest.mark.parametrize(
    "x",
    [
        torch.arange(-4, 8).view(2, 2, 3),
        torch.arange(1100).view(2, 550),
        torch.arange(2100).view(7, 50, 6),
        torch.tensor(2**62 + 1),
        torch.tensor([[True, False]]),
    ],
)
def test_tensors_print_as_in_numpy(tmp_path: Path, x: Tensor) -> None:
    model = export(tmp_path / "model.pt2", Echo(), x)
    printed = rushlight("run", model, "-i", save_tensors(tmp_path / "in.safetensors", {"x": x})).stdout
    array = x.numpy()
    assert printed == f"output 0: {array.dtype}{list(x.shape)}\n{np.array2string(array, separator=', ')}\n"


def test_long_rows_wrap(tmp_path: Path) -> None:
    x = torch.linspace(-1, 1, 200, dtype=torch.bfloat16).view(2, 100)
    model = export(tmp_path / "model.pt2", Echo(), x)
    printed = rushlight("run", model, "-i", save_tensors(tmp_path / "in.safetensors", {"x": x})).stdout
    assert max(map(len, printed.splitlines())) <= 100
    assert torch.equal(torch.tensor(json.loads(printed.partition("\n")[2]), dtype=torch.bfloat16), x)


def test_stateful_model(tmp_path: Path) -> None:
    model = export(tmp_path / "model.pt2", Counter())
    assert run(tmp_path, model)["0"].tolist() == [22]
    assert "Buffers that the model writes\n  count\n" in rushlight("inspect", model).stdout
    assert rushlight("bench", model, "--runs=2", "--profile").stderr == ""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the file holds code for x86-64")
def test_a_kernel_file_of_version_1_runs(tmp_path: Path, bag_file: Path) -> None:
    """Users keep such files, so this one is never made again."""
    options = BAGS, "-i", bag_file, "--kernels", FIXTURES / "version-1.kernels"
    assert "generated 0" in rushlight("inspect", *options, "--plan").stdout
    assert rushlight("run", *options, "-o", tmp_path / "out.safetensors").stderr == ""
    torch.testing.assert_close(safetensors.torch.load_file(tmp_path / "out.safetensors"), BAG_OUTPUTS)


def test_write_that_fails_part_way_leaves_no_file(tmp_path: Path, bag_file: Path) -> None:
    def limit_file_size() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    assert "cannot write" in refusal(
        tmp_path, BAGS, bag_file, flags=["--no-fuse"], preexec_fn=limit_file_size
    )


def test_output_may_replace_the_input(bag_file: Path) -> None:
    rushlight("run", BAGS, "-i", bag_file, "-o", bag_file)
    torch.testing.assert_close(safetensors.torch.load_file(bag_file), BAG_OUTPUTS)


def test_output_reaches_a_redirected_stdout(tmp_path: Path, bag_file: Path) -> None:
    (tmp_path / "stdout").symlink_to("/proc/self/fd/1")  # as /dev/stdout is
    with (tmp_path / "redirected").open("w+b") as file:
        rushlight("run", BAGS, "-i", bag_file, "-o", tmp_path / "stdout", stdout=file)
        torch.testing.assert_close(safetensors.torch.load(file.read()), BAG_OUTPUTS)


@pytest.mark.parametrize("arguments", [["--version"], ["inspect", BAGS], ["inspect", BAGS, "--json"]])
def test_failed_write_to_stdout(arguments: list[object]) -> None:
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed_pipe:
        assert "cannot write to standard output" in rushlight(*arguments, status=1, stdout=closed_pipe).stderr


# bench


def test_bench_json(bag_file: Path) -> None:
    result = rushlight("bench", BAGS, "-i", bag_file, "--json", "--runs=7", "--threads=3")
    report = json.loads(result.stdout)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    assert min(report["load_ms"], report["first_run_ms"]) > 0
    assert (report["runs"], report["threads"], report["inputs_made_up"]) == (7, 3, False)
    assert report["isa"] in {"avx512", "avx2", "neon", "baseline"}
    assert result.stderr == ""


def test_bench_with_several_callers(bag_file: Path, mixed: Path) -> None:
    for arguments in (BAGS, "-i", bag_file), (mixed,):
        report = json.loads(rushlight("bench", *arguments, "--json", "--runs=7", "--callers=3").stdout)
        assert (report["callers"], report["runs"]) == (3, 21)
        assert report["median_ms"] == report["p50_ms"] <= report["p90_ms"] <= report["p99_ms"]
        assert 0 < report["runs_per_second"] <= 3e3 / report["min_ms"]
    failed = rushlight("bench", BAGS, "-i", bag_file, "--callers=3", "--scratch-limit=1", status=1)
    assert failed.stderr.count("scratch limit is 1") == 1


def test_bench_makes_up_valid_inputs_and_says_so(mixed: Path) -> None:
    for model in BAGS, mixed:
        result = rushlight("bench", model, "--json", "--runs=1")
        assert json.loads(result.stdout)["inputs_made_up"]
        assert "made up" in result.stderr


def test_bench_chooses_a_number_of_runs(mlp: Path) -> None:
    assert json.loads(rushlight("bench", mlp, "--json").stdout)["runs"] >= 5


def test_bench_profile(mlp: Path) -> None:
    steps = json.loads(rushlight("bench", mlp, "--profile", "--json", "--runs=3").stdout)["profile"]["steps"]
    assert all(step["seconds"] > 0 for step in steps)

    summary, by_step, by_kernel = rushlight("bench", mlp, "--profile", "--runs=3").stdout.split("\n\n")
    step_rows, kernel_rows = (
        [row.split() for row in table.splitlines()[2:]] for table in (by_step, by_kernel)
    )
    assert summary.startswith("median")
    assert [row[4] for row in step_rows] == [step["kernel"] for step in steps]
    assert sorted(row[5] for row in kernel_rows) == sorted({step["kernel"] for step in steps})
    assert sum(int(row[4]) for row in kernel_rows) == len(steps)
    for rows in step_rows, kernel_rows:
        assert sum(float(row[1].rstrip("%")) for row in rows) == pytest.approx(100, abs=0.5)


# inspect


def test_inspect(mixed: Path) -> None:
    text = rushlight("inspect", mixed).stdout
    for line in [
        r"x +float32\[\w+\]",
        r"shift +int",
        r'label +\w+, fixed to "a=b"',
        r"0 +float32\[\w+\], at result\.y",
        r"2 +int, at result\.rest\.1",
        r"\w+ +from \d to 100",
        r"1 +aten\.mul\.Tensor",
    ]:
        assert re.search(f"^ +{line}$", text, re.MULTILINE), text


def test_inspect_json() -> None:
    report = json.loads(rushlight("inspect", BAGS, "--json").stdout)
    assert [entry["name"] for entry in report["inputs"]] == ["ids", "offsets"]
    assert "plan" not in report


def test_plan_follows_the_input_and_no_fuse(tmp_path: Path, mlp: Path) -> None:
    def outputs(*options: object) -> list[str]:
        report = json.loads(rushlight("inspect", mlp, "--plan", "--json", *options).stdout)
        return [step["output"] for step in report["plan"]["steps"]]

    file = save_tensors(tmp_path / "in.safetensors", {"input": torch.ones(9, 8)})
    assert outputs()[-1] == "float32[4, 2]"
    assert outputs("--input", file)[-1] == "float32[9, 2]"
    assert len(outputs("--no-fuse")) == len(outputs()) + 2
    assert "float32[4, 2]" in rushlight("inspect", mlp, "--plan").stdout.partition("Plan: ")[2]


def test_a_model_in_training_mode_gets_a_warning(tmp_path: Path) -> None:
    model = export(tmp_path / "dropout.pt2", torch.nn.Dropout(), torch.ones(3))
    assert "model.eval()" in rushlight("inspect", model).stderr


def test_an_output_named_npy_is_refused(tmp_path: Path, bag_file: Path) -> None:
    output = tmp_path / "out.npy"
    assert "writes safetensors" in rushlight("run", BAGS, "-i", bag_file, "-o", output, status=2).stderr
    assert not output.exists()
