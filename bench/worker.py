"""A process that runs functions on request, and is stopped in between so that its threads cannot spin."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar, cast

import cache

LOG = cache.BUILD / "bench" / "workers.log"

# A fork server imports these once, for all the workers that need PyTorch.
_PRELOADED = ["torch", "torch._inductor.compile_fx", "transformers.modeling_utils"]
_EXIT_SECONDS = 5

Result = TypeVar("Result")


class WorkerError(Exception):
    """The function raised, or the process died. The message is one line, and LOG has the rest."""


def configure(threads: int) -> None:
    """Sets the environment that workers inherit. Call it before the first one starts."""
    os.environ.update(
        OMP_NUM_THREADS=str(threads),
        MKL_NUM_THREADS=str(threads),
        TORCHINDUCTOR_CACHE_DIR=str(cache.BUILD / "bench" / "inductor" / f"{threads}-threads"),
        RUSHLIGHT_CACHE_DIR=str(cache.BUILD / "bench" / "rushlight"),
        HF_HUB_DISABLE_TELEMETRY="1",
        ORT_DISABLE_TELEMETRY="1",
    )
    multiprocessing.set_forkserver_preload(_PRELOADED)
    LOG.parent.mkdir(parents=True, exist_ok=True)
    LOG.write_text("")


def _reason(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    # OpenVINO's converter gives the cause last, as a list under this heading.
    message = str(error).rpartition("Summary:")[2].strip().removeprefix("-- ")
    return message.splitlines()[0] if message else type(error).__name__


def _serve(connection: Connection, log: Path) -> None:
    with log.open("a") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    # OpenVINO falls back to a stub that sends nothing when this module cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    while request := connection.recv():
        function, arguments = request
        try:
            connection.send((function(*arguments), None))
        except Exception as error:
            traceback.print_exc()
            connection.send((None, _reason(error)))


class Worker:
    def __init__(self, needs_torch: bool) -> None:
        context: Any = multiprocessing.get_context("forkserver" if needs_torch else "spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, LOG))
        self._process.start()
        theirs.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type in (None, WorkerError):
            # An orderly exit releases the peers' semaphores.
            with suppress(OSError):
                self._send(None)
            self._process.join(_EXIT_SECONDS)
        self._process.kill()
        self._process.join()

    def _send(self, request: object) -> None:
        self._connection.send(request)
        os.kill(self._process.pid, signal.SIGCONT)

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        try:
            self._send((function, arguments))
            result, reason = self._connection.recv()
            os.kill(self._process.pid, signal.SIGSTOP)
        except (EOFError, OSError):
            self._process.join()
            raise WorkerError(f"the process died with status {self._process.exitcode}") from None
        if reason is not None:
            raise WorkerError(reason)
        return cast(Result, result)
