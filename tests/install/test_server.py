"""The Rust example, built against the installed package and asked over loopback."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from installing import EXAMPLES, MODEL, attempt, run

VISITED = [[4, 32], [49, 57, 30], [7]]


@pytest.fixture(scope="module")
def program(tmp_path_factory, with_pkg_config) -> Path:
    project = tmp_path_factory.mktemp("rust") / "server"
    shutil.copytree(EXAMPLES / "server", project, ignore=shutil.ignore_patterns("target"))
    run(
        "cargo",
        "build",
        "--offline",
        "--locked",
        cwd=project,
        env=with_pkg_config | {"RUSTFLAGS": "-Dwarnings"},
    )
    return project / "target" / "debug" / "rushlight-server"


class Server:
    def __init__(self, process: subprocess.Popen, model: Path):
        self.process, self.model = process, model
        host, port = process.stdout.readline().removeprefix("listening on ").split(":")
        assert host == "127.0.0.1"
        self.address = (host, int(port))

    @contextlib.contextmanager
    def connect(self):
        with (
            socket.create_connection(self.address, timeout=120) as connection,
            connection.makefile() as replies,
        ):

            def ask(*words) -> str:
                connection.sendall(f"{' '.join(map(str, words))}\n".encode())
                return replies.readline().rstrip()

            yield ask

    def replace_model(self, contents: bytes) -> None:
        staged = self.model.with_suffix(".new")
        staged.write_bytes(contents)
        staged.rename(self.model)

    def mapped_models(self) -> set[str]:
        """The inode of each."""
        maps = Path(f"/proc/{self.process.pid}/maps").read_text().splitlines()
        return {line.split()[4] for line in maps if str(self.model) in line}


@pytest.fixture
def server(program, tmp_path):
    model = Path(shutil.copy(MODEL, tmp_path))
    # glibc then overwrites what is freed, so a run on a destroyed model would not go unnoticed.
    environment = os.environ | {"MALLOC_PERTURB_": "165"}
    with subprocess.Popen(
        [program, model, "0"], stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            yield Server(process, model)
        finally:
            process.kill()


def suggestions(path: Path) -> list:
    module = torch.export.load(path).module()
    best = [module(torch.tensor(visited), torch.tensor([0]))[0].max(dim=0) for visited in VISITED]
    return [(index.item(), pytest.approx(value.item(), rel=1e-4)) for value, index in best]


def test_versions_are_swapped_while_requests_run(server, tmp_path):
    retrained = torch.export.load(MODEL)
    retrained.state_dict["table.weight"].data.neg_()
    torch.export.save(retrained, tmp_path / "retrained.pt2")
    files = [tmp_path / "retrained.pt2", MODEL]  # for even versions, and odd ones
    answers = [suggestions(file) for file in files]
    assert answers[0] != answers[1]
    last_version = 20
    stop = threading.Event()

    def ask_until_last_version() -> None:
        with server.connect() as ask:
            version = 0
            while version < last_version and not stop.is_set():
                for case, visited in enumerate(VISITED):
                    status, number, destination, probability = ask("suggest", *visited).split()
                    assert status == "ok"
                    assert int(number) >= version
                    version = int(number)
                    assert (int(destination), float(probability)) == answers[version % 2][case]

    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as cleanup, server.connect() as ask:
        cleanup.callback(stop.set)
        clients = [pool.submit(ask_until_last_version) for _ in range(4)]
        for version in range(2, last_version + 1):
            server.replace_model(files[version % 2].read_bytes())
            assert ask("reload") == f"ok {version}"
        for client in clients:
            client.result(timeout=120)
    assert server.mapped_models() == {str(server.model.stat().st_ino)}


def test_errors_leave_it_serving(server):
    with server.connect() as ask:
        answer = ask("suggest", 4, 32)
        assert answer.startswith("ok 1 ")
        assert re.match(r"error .*9999", ask("suggest", 4, 9999))
        assert ask("suggest", "Atlanta").startswith("error bad destination")
        assert ask("hello").startswith("error the requests are")
        server.replace_model(MODEL.read_bytes()[:1000])
        assert ask("reload").startswith("error ")
        assert ask("suggest", 4, 32) == answer


def test_a_missing_model_is_named(program, tmp_path):
    result = attempt(program, tmp_path / "absent.pt2", 0)
    assert result.returncode == 1
    assert "absent.pt2" in result.stderr
