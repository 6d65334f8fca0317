"""A process group whose ranks fail together."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import torch
import torch.distributed as dist

from rushlight._errors import Error

_Result = TypeVar("_Result")


class Ranks:
    """Every rank must make the same calls, in the same order."""

    def __init__(self, group: "dist.ProcessGroup | None") -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise Error("there is no process group; call torch.distributed.init_process_group first")
        self.group = group
        self.own, self.count = dist.get_rank(group), dist.get_world_size(group)
        if self.own < 0:
            raise Error("this process is not a member of process_group")

    def gather(self, value: Any) -> list[Any]:
        values = [None] * self.count
        dist.all_gather_object(values, value, self.group)
        return values

    def fail(self, own_error: Exception | None) -> NoReturn:
        """For when all know that some rank has an error."""
        self._raise_first(self.gather(own_error and str(own_error)), own_error)
        raise AssertionError("no rank has failed")

    def together(self, work: Callable[[], _Result]) -> _Result:
        """Does work that makes no collective call. If it raises on any rank, this raises on all."""
        try:
            result = work()
        except Exception as error:
            self.fail(error)
        self._raise_first(self.gather(None), None)
        return result

    def _raise_first(self, messages: Sequence[str | None], own_error: Exception | None) -> None:
        for rank, message in enumerate(messages):
            if message is not None:
                raise Error(message if len(set(messages)) == 1 else f"rank {rank}: {message}") from own_error

    def start_exchange(
        self, received: torch.Tensor, received_sizes: list[int], sent: torch.Tensor, sent_sizes: list[int]
    ) -> "dist.Work":
        """Each vector has a stretch for each rank."""
        work = dist.all_to_all_single(received, sent, received_sizes, sent_sizes, self.group, async_op=True)
        assert work
        return work

    def exchange(self, received_sizes: list[int], sent: torch.Tensor, sent_sizes: list[int]) -> torch.Tensor:
        received = sent.new_empty(sum(received_sizes))
        self.start_exchange(received, received_sizes, sent, sent_sizes).wait()
        return received
