"""Where a model's generated kernels come from: the compiler, the cache, a kernel file, or nowhere."""

import json
import os
import platform
import struct
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from command import COMMAND, FIXTURES, export, rushlight, save_tensors
from eager import assert_agrees
from safetensors.torch import load_file
from torch import nn
from torch.export import Dim

import rushlight as rl

NO_COMPILER = {**os.environ, "RUSHLIGHT_CC": ""}


class Net(nn.Module):
    def __init__(self, width=35):
        super().__init__()
        self.scale = nn.Parameter(torch.randn(width))

    def forward(self, x):
        return F.layer_norm((x * self.scale).tanh() + x, self.scale.shape)


def export_net(path, net, batch=4):
    return export(path, net, torch.randn(batch, len(net.scale)), dynamic_shapes=[{0: Dim("batch")}])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A model, its file, and its kernel file."""
    folder, net = tmp_path_factory.mktemp("kernels"), Net()
    path = export_net(folder / "net.pt2", net)
    result = rushlight("compile", path, "-o", folder / "net.kernels")
    assert (result.stdout, result.stderr) == ("", "")
    return net, path, folder / "net.kernels"


def generated(path, *options, **run_options):
    return json.loads(rushlight("inspect", path, "--json", *options, **run_options).stdout)["generated"]


def header_of(kernels):
    contents = kernels.read_bytes()
    magic, version, length, _ = struct.unpack_from("<8sIIQ", contents)
    assert (magic, version) == (b"RUSHKERN", 1)
    return json.loads(contents[24 : 24 + length])


def test_a_warm_cache_starts_no_compiler(made, tmp_path):
    log, compiler = tmp_path / "log", tmp_path / "logging-cc"
    compiler.write_text(f'#!/bin/sh\necho run >> "{log}"\nexec cc "$@"\n')
    compiler.chmod(0o755)
    env = {**os.environ, "RUSHLIGHT_CC": str(compiler), "RUSHLIGHT_CACHE_DIR": str(tmp_path / "cache")}
    assert generated(made[1], env=env) == {"count": 1, "origin": "compiler", "problem": None}
    assert generated(made[1], env=env) == {"count": 1, "origin": "cache", "problem": None}
    assert log.read_text() == "run\n"


@pytest.mark.parametrize("compiler", ["", "no-such-compiler", "false"])
def test_with_no_compiler_it_runs_and_says_so_once(made, tmp_path, compiler):
    net, path, _ = made
    x, env = torch.randn(3, 35), {**os.environ, "RUSHLIGHT_CC": compiler}
    inputs = save_tensors(tmp_path / "in.safetensors", {"x": x})
    result = rushlight("run", path, "-i", inputs, "-o", tmp_path / "out.safetensors", env=env)
    assert result.stderr.count("built-in kernels") == result.stderr.count("rushlight: ") == 1
    torch.testing.assert_close(load_file(tmp_path / "out.safetensors")["0"], net(x))
    assert rushlight("bench", path, "--runs", 3, env=env).stderr.count("built-in kernels") == 1
    assert rushlight("bench", path, "-i", inputs, "--runs", 3, "--no-fuse", env=env).stderr == ""
    assert "compiler" in rushlight("compile", path, "-o", tmp_path / "k", status=1, env=env).stderr
    assert not (tmp_path / "k").exists()


def test_serves_new_weights_and_sizes_with_no_compiler(made, tmp_path, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CC", "")
    retrained = Net()
    model = rl.load(export_net(tmp_path / "retrained.pt2", retrained, batch=9), kernels=made[2])
    assert model.description["generated"] == {"count": 1, "origin": "file", "problem": None}
    for batch in (1, 4, 100):
        x = torch.randn(batch, 35)
        assert [step["kernel"] for step in model.plan(x)["steps"]] == ["generated 0"]
        assert_agrees(model, retrained, x)
    with pytest.raises(rl.Error, match="holds no source"):
        _ = model.generated_source


def test_holds_several_instruction_sets(made, tmp_path):
    net, path, kernels = made
    expected = {"x86_64": ["avx512", "avx2", "baseline"], "aarch64": ["neon", "baseline"]}[platform.machine()]
    assert [image["isa"] for image in header_of(kernels)["images"]] == expected
    x = torch.randn(3, 35)
    inputs = save_tensors(tmp_path / "in.safetensors", {"x": x})
    for isa in {rl.load(path).description["isa"], "baseline"}:
        options = "-i", inputs, "-o", tmp_path / "out.safetensors", "--kernels", kernels
        assert rushlight("run", path, *options, env={**NO_COMPILER, "RUSHLIGHT_ISA": isa}).stderr == ""
        torch.testing.assert_close(load_file(tmp_path / "out.safetensors")["0"], net(x))


def test_a_lesser_set_serves_and_a_greater_does_not(made, tmp_path):
    path, best = made[1], header_of(made[2])["images"][0]["isa"]
    rl.load(path, fuse=False).save_kernels(tmp_path / "low", "baseline")
    assert generated(path, "--kernels", tmp_path / "low", env=NO_COMPILER)["origin"] == "file"
    rushlight("compile", path, "-o", tmp_path / "high", "--isa", best)
    env = {**NO_COMPILER, "RUSHLIGHT_ISA": "baseline"}
    assert (
        "--isa baseline"
        in rushlight("inspect", path, "--kernels", tmp_path / "high", status=1, env=env).stderr
    )
    assert "baseline" in rushlight("compile", path, "-o", tmp_path / "k", "--isa", "mmx", status=1).stderr


def test_refuses_another_graph(made, tmp_path):
    with pytest.raises(rl.Error, match=r"net\.kernels: .*other operators, numbers or shapes"):
        rl.load(export_net(tmp_path / "wider.pt2", Net(36)), kernels=made[2])


def test_names_and_pytorch_releases_do_not_count(made, tmp_path):
    class Renamed(nn.Module):
        def __init__(self):
            super().__init__()
            self.gain = nn.Parameter(torch.randn(35))

        def forward(self, rows):
            return F.layer_norm((rows * self.gain).tanh() + rows, [35])

    path = export(tmp_path / "renamed.pt2", Renamed(), torch.randn(4, 35), dynamic_shapes=[{0: Dim("n")}])
    assert generated(path, "--kernels", made[2]) == {"count": 1, "origin": "file", "problem": None}
    rushlight("compile", FIXTURES / "torch-2.9.pt2", "-o", tmp_path / "k", "--isa", "baseline")
    assert generated(FIXTURES / "torch-2.14.pt2", "--kernels", tmp_path / "k")["problem"] is None


def test_a_file_that_would_go_unused_is_noted(made, tmp_path):
    transposed = torch.randn(35, 4).t()
    path = export(tmp_path / "transposed.pt2", Net(), transposed, dynamic_shapes=[{0: Dim("batch")}])
    with pytest.warns(RuntimeWarning, match="other strides"):
        rl.load(path, kernels=made[2])


def test_a_cache_that_others_can_write_is_noted(made, tmp_path):
    tmp_path.chmod(0o775)
    result = rushlight("inspect", made[1], env={**os.environ, "RUSHLIGHT_CACHE_DIR": str(tmp_path)})
    assert "every load compiles" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["compile", "run"])
def test_the_output_never_replaces_the_model(made, tmp_path, command):
    (tmp_path / "link").symlink_to(made[1])
    assert "replace the model" in rushlight(command, made[1], "-o", tmp_path / "link", status=1).stderr


def test_refuses_a_damaged_or_later_file(made, tmp_path):
    _, path, kernels = made
    whole, broken = kernels.read_bytes(), tmp_path / "broken"
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in (12, 16, 40, len(whole) - 1)]
    for contents in [whole[:10], whole[:100], whole[:-1], whole + b"\0", *flipped]:
        broken.write_bytes(contents)
        with pytest.raises(rl.Error, match="damaged"):
            rl.load(path, kernels=broken)
    broken.write_bytes(whole[:8] + b"\2" + whole[9:])
    with pytest.raises(rl.Error, match="later release"):
        rl.load(path, kernels=broken)
    with pytest.raises(rl.Error, match=r"is a zip archive.*not a kernel file"):
        rl.load(path, kernels=path)
    with pytest.raises(rl.Error, match="is a kernel file"):
        rl.load(kernels)


def test_a_model_with_nothing_to_fuse_needs_no_compiler(tmp_path):
    path = export(tmp_path / "linear.pt2", nn.Linear(3, 2), torch.randn(1, 3))
    assert rushlight("compile", path, "-o", tmp_path / "k", env=NO_COMPILER).stderr == ""
    assert generated(path, "--kernels", tmp_path / "k") == {"count": 0, "origin": None, "problem": None}


def test_inspect_shows_what_was_fused_and_its_source(made):
    printed = rushlight("inspect", made[1], "--plan", "--source").stdout
    assert "generated 0  float32[4, 35]" in printed
    assert "= mul+tanh+add+layer norm" in printed
    assert rl.load(made[1]).generated_source in printed


def test_two_copies_of_the_library_keep_their_own_kernels(made):
    script = """
import ctypes, json, sys
import numpy, rushlight
other = ctypes.CDLL(sys.argv[1])
assert other.rush_model_load(sys.argv[2].encode(), None, ctypes.byref(ctypes.c_void_p())) == 0
print(json.dumps(rushlight.load(sys.argv[3])(numpy.ones((2, 35), numpy.float32)).tolist()))
"""
    arguments = COMMAND.with_name("librushlight.so"), FIXTURES / "torch-2.14.pt2", made[1]
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], timeout=60)
    torch.testing.assert_close(torch.tensor(json.loads(printed)), made[0](torch.ones(2, 35)))


def test_names_never_reach_the_source(tmp_path):
    class Hostile(nn.Module):
        def forward(self, batch):
            return (batch['*/ evil(); /*"'] * 2).exp()

    model = rl.load(export(tmp_path / "hostile.pt2", Hostile(), {'*/ evil(); /*"': torch.randn(5)}))
    assert model.description["generated"]["count"] == 1
    assert "evil" not in model.generated_source


@pytest.mark.parametrize(
    "arguments",
    [
        ["compile", "m.pt2"],
        ["compile", "m.pt2", "-o", "k", "--no-fuse"],
        ["run", "m.pt2", "--isa", "avx2"],
        ["run", "m.pt2", "--source"],
        ["run", "m.pt2", "--kernels", "k", "--no-fuse"],
    ],
)
def test_wrong_usage(arguments):
    assert "--help" in rushlight(*arguments, status=2).stderr
