"""Real processes that form a Gloo group on loopback, and run functions together."""

import multiprocessing
import os
import tempfile
import traceback
from datetime import timedelta

import torch
import torch.distributed as dist

ANSWER_SECONDS = 120


def _serve(connection, store, rank, count, timeout, backend):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    if backend == "nccl":
        torch.cuda.set_device(rank)
    dist.init_process_group(backend, f"file://{store}", timedelta(seconds=timeout), count, rank)
    while request := connection.recv():
        function, arguments, keywords = request
        try:
            connection.send((True, function(*arguments, **keywords)))
        except BaseException:
            connection.send((False, f"rank {rank}: {traceback.format_exc()}"))


class Ranks:
    """A function that they run must be importable. It asks torch.distributed for its rank."""

    def __init__(self, count, timeout=60, backend="gloo"):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["rushlight.torch", "torch.distributed.checkpoint", "torch._dynamo"])
        self.count = count
        self._folder = tempfile.TemporaryDirectory()
        self._connections, self.processes = [], []
        for rank in range(count):
            ours, theirs = context.Pipe()
            arguments = theirs, f"{self._folder.name}/store", rank, count, timeout, backend
            self.processes.append(context.Process(target=_serve, args=arguments))
            self.processes[-1].start()
            theirs.close()
            self._connections.append(ours)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.join()
        self._folder.cleanup()

    def outcomes(self, function, *arguments, silent=(), **keywords):
        """For each rank, whether it returned, and its result or traceback. `silent` ranks give no answer."""
        for connection in self._connections:
            connection.send((function, arguments, keywords))
        answering = [connection for rank, connection in enumerate(self._connections) if rank not in silent]
        assert all(connection.poll(ANSWER_SECONDS) for connection in answering), "a rank hangs"
        return [connection.recv() for connection in answering]

    def run(self, function, *arguments, **keywords):
        outcomes = self.outcomes(function, *arguments, **keywords)
        failures = [text for returned, text in outcomes if not returned]
        assert not failures, "\n".join(failures)
        return [result for _, result in outcomes]
