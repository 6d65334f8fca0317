"""Files as people handle them: zipped again, renamed, on a disk that is read-only or full."""

import os
import shlex
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from archives import read_entries, zipped
from command import COMMAND, export, run, save_tensors
from safetensors.torch import load, load_file
from torch import nn

import rushlight as rl

X = torch.linspace(-1, 1, 4096 * 8).view(4096, 8)


class Net(nn.Linear):
    def forward(self, x):
        return (super().forward(x) * x).tanh() + x  # which makes a kernel to compile


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A model's file, its input's, and the answer."""
    folder, net = tmp_path_factory.mktemp("ordinary"), Net(8, 8)
    return (
        export(folder / "net.pt2", net, X),
        save_tensors(folder / "x.safetensors", {"x": X}),
        net(X).detach(),
    )


def assert_runs(path, want):
    np.testing.assert_allclose(rl.load(path, fuse=False)(X.numpy()), want, atol=1e-5)


def under(folder, entries):
    return {folder + name.removeprefix("net/"): data for name, data in entries.items()}


def as_finder_does(entries):
    forks = {"__MACOSX/" + "/._".join(name.rsplit("/", 1)): b"\0\5\26\7" for name in entries}
    return {
        "net/": b"",
        "net/.DS_Store": b"\0",
        "net/models/": b"",
        "net/data/weights/": b"",
        **forks,
        **entries,
    }


@pytest.mark.parametrize(
    "arrange",
    [
        pytest.param(dict, id="deflated"),
        pytest.param(as_finder_does, id="macOS"),
        pytest.param(lambda entries: dict(reversed(entries.items())), id="another order"),
        pytest.param(lambda entries: under("", entries), id="no top folder"),
        pytest.param(lambda entries: under("./", entries), id="dot"),
        pytest.param(lambda entries: under("Mes modèles/模型 2/", entries), id="deeper"),
        pytest.param(lambda entries: {n.replace("/", "\\"): d for n, d in entries.items()}, id="backslashes"),
        pytest.param(
            lambda entries: {"net/extra/models/model.json": b"{}", **entries}, id="a user's extra file"
        ),
    ],
)
def test_zipped_again(made, tmp_path, arrange):
    assert_runs(zipped(tmp_path / "again.pt2", arrange(read_entries(made[0]))), made[2])


def test_names_in_a_windows_code_page(made, tmp_path):
    path = zipped(tmp_path / "again.pt2", under("mod#le/", read_entries(made[0])))
    path.write_bytes(path.read_bytes().replace(b"mod#le/", "modèle/".encode("cp437")))
    assert_runs(path, made[2])


@pytest.mark.parametrize(
    "line",
    [
        "zip -qr ../again.pt2 .",
        "zip -qr0 ../again.pt2 net",
        "zip -qr -fz ../again.pt2 net",
        "zip -qr - net | cat > ../again.pt2",
    ],
)
def test_zipped_again_by_info_zip(made, tmp_path, line):
    if not shutil.which("zip"):
        pytest.skip("zip is not installed")
    with zipfile.ZipFile(made[0]) as archive:
        archive.extractall(tmp_path / "unpacked")
    subprocess.run(["sh", "-c", line], cwd=tmp_path / "unpacked", check=True)
    assert_runs(tmp_path / "again.pt2", made[2])


def test_any_name_in_any_folder(made, tmp_path, monkeypatch):
    folder = tmp_path / "Mes modèles (2) 模型 'a' $b"
    folder.mkdir()
    for variable in ("TMPDIR", "RUSHLIGHT_CACHE_DIR"):
        monkeypatch.setenv(variable, str(folder))
    monkeypatch.setenv("LC_ALL", "C")
    model = shutil.copy(made[0], folder / "réseau final.bin")
    inputs = shutil.copy(made[1], folder / "entrée 1.safetensors")
    torch.testing.assert_close(run(folder, model, inputs)["0"], made[2])  # and silently, so it compiled
    assert_runs(model, made[2])
    assert_runs(shutil.copy(model, folder / os.fsdecode(b"latin-\xe9")), made[2])


def with_own_mounts(mounts, script, **options):
    """Runs a script with mounts that only it sees. Unlike permissions, they bind root too."""
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    trial = subprocess.run([*prefix, mounts], capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        pytest.skip(f"cannot mount in a user namespace: {trial.stderr}")
    return subprocess.run(
        [*prefix, f"{mounts}\n{script}"], capture_output=True, check=False, timeout=120, **options
    )


def line_of(*words):
    return shlex.join(map(str, words))


def read_only(*folders):
    return "\n".join(
        f"{line_of('mount', '--rbind', folder, folder)}; {line_of('mount', '-o', 'remount,bind,ro', folder)}"
        for folder in folders
    )


@pytest.mark.parametrize("home", ["read-only", "absent", "unset"])
@pytest.mark.parametrize("can_compile", [True, False])
def test_with_nowhere_to_write(made, tmp_path, home, can_compile):
    folder = made[0].parent
    env = {"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path if can_compile else folder)}
    env |= {"read-only": {"HOME": str(folder)}, "absent": {"HOME": str(folder / "absent")}, "unset": {}}[home]
    mounts = read_only(folder) if can_compile else read_only(folder, "/tmp", "/var/tmp", "/dev/shm")
    script = line_of(COMMAND, "run", made[0], "-i", made[1], "-o", "/dev/stdout")
    result = with_own_mounts(mounts, script, env=env)
    assert result.returncode == 0, result.stderr
    torch.testing.assert_close(load(result.stdout)["0"], made[2])
    assert (b"built-in kernels" in result.stderr) != can_compile, result.stderr


@pytest.mark.parametrize("command", ["run", "compile"])
@pytest.mark.parametrize("old", ["", "the old file"])
def test_output_on_a_full_disk(made, tmp_path, command, old):
    """The disk has room for one page of the output."""
    disk = tmp_path / "disk"
    disk.mkdir()
    arguments = ["-i", made[1]] if command == "run" else ["--isa", "baseline"]
    script = f"""{line_of("cd", disk)}
        {f"echo {old} > out" if old else ""}
        {line_of(COMMAND, command, made[0], *arguments, "-o", "out")} && exit 3
        grep -r '' . || ls -A"""
    result = with_own_mounts(
        line_of("mount", "-t", "tmpfs", "-o", f"nr_blocks={2 if old else 1}", "none", disk), script, text=True
    )
    assert (result.returncode, result.stdout) == (0, f"./out:{old}\n" if old else ""), result.stderr
    assert "out: cannot write: No space left on device" in result.stderr


def test_cache_on_a_full_disk(made, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    run_line = line_of(COMMAND, "run", made[0], "-i", made[1], "-o", tmp_path / "out.safetensors")
    result = with_own_mounts(
        line_of("mount", "-t", "tmpfs", "-o", "nr_blocks=1,mode=700", "none", disk),
        f"{run_line}; {line_of('find', disk, '-type', 'f')}",
        env={**os.environ, "RUSHLIGHT_CACHE_DIR": str(disk)},
        text=True,
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "built-in kernels" not in result.stderr
    torch.testing.assert_close(load_file(tmp_path / "out.safetensors")["0"], made[2])
