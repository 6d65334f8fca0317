"""A process that runs functions on request, and is stopped in between so that its threads cannot spin."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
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
    """Several `processes` run each function together, and are stopped when all have finished."""

    def __init__(self, needs_torch: bool, processes: int = 1) -> None:
        context: Any = multiprocessing.get_context("forkserver" if needs_torch else "spawn")
        self._processes: dict[Any, Any] = {}  # by our end of the connection
        for _ in range(processes):
            ours, theirs = context.Pipe()
            self._processes[ours] = context.Process(target=_serve, args=(theirs, LOG))
            self._processes[ours].start()
            theirs.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        is_orderly = error_type in (None, WorkerError)  # which releases the peers' semaphores
        for connection in self._processes if is_orderly else ():
            with suppress(WorkerError):
                self._send(connection, None)
        for process in self._processes.values():
            process.join(_EXIT_SECONDS if is_orderly else 0)
            process.kill()
            process.join()

    @contextmanager
    def _watching(self, connection: Connection) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            process = self._processes[connection]
            process.join()
            raise WorkerError(f"the process died with status {process.exitcode}") from None

    def _signal(self, connection: Connection, number: signal.Signals) -> None:
        with self._watching(connection):
            os.kill(self._processes[connection].pid, number)

    def _send(self, connection: Connection, request: object) -> None:
        with self._watching(connection):
            connection.send(request)
        self._signal(connection, signal.SIGCONT)

    def call_each(self, function: Callable[..., Result], argument_sets: Iterable[object]) -> list[Result]:
        """The first failure ends the wait, as the other processes may be waiting for the one that failed."""
        for connection, arguments in zip(self._processes, argument_sets, strict=True):
            self._send(connection, (function, arguments))
        results: dict[Any, Result] = {}
        reason = None
        while reason is None and (busy := self._processes.keys() - results.keys()):
            connection = cast(Connection, wait(busy)[0])
            with self._watching(connection):
                results[connection], reason = connection.recv()
        for connection in self._processes:
            self._signal(connection, signal.SIGSTOP)
        if reason is not None:
            raise WorkerError(reason)
        return [results[connection] for connection in self._processes]

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Gives the first process's result."""
        return self.call_each(function, [arguments] * len(self._processes))[0]
