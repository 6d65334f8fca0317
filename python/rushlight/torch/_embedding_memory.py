"""The memory of tables and of optimizer state."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import torch
from torch import nn
from torch.utils.dlpack import from_dlpack

from rushlight import _enums
from rushlight._errors import Error
from rushlight.ops import aten


def empty(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """On the CPU it comes from Rushlight's allocator, whose huge pages spare a lookup its TLB misses."""
    if device.type != "cpu":
        return torch.empty(shape, dtype=dtype, device=device)
    ours = _enums.dtype[str(dtype).removeprefix("torch.")]
    return from_dlpack(aten.empty.memory_format(list(shape), dtype=ours))


def zeros(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return empty(shape, dtype, device).zero_()


def require_writable(tensors: Iterable[tuple[str, torch.Tensor]]) -> None:
    """Refuses a read-only mapping. PyTorch does not mark one, and a write to it would end the process."""
    try:
        mappings = [line.split(None, 2) for line in Path("/proc/self/maps").read_bytes().splitlines()]
    except OSError:
        return
    read_only = [[int(end, 16) for end in span.split(b"-")] for span, mode, _ in mappings if b"w" not in mode]
    for name, tensor in tensors:
        address = tensor.data_ptr()
        if tensor.is_cpu and tensor.numel() and any(start <= address < end for start, end in read_only):
            raise Error(f"{name} is in read-only memory; assign a writable copy to change it")


class BufferList(nn.Module):
    """A buffer, or None, for each table."""

    def __init__(self, tensors: Iterable[torch.Tensor | None]) -> None:
        super().__init__()
        for table, tensor in enumerate(tensors):
            self.register_buffer(str(table), tensor)

    def __len__(self) -> int:
        return len(self._buffers)

    def __iter__(self) -> Iterator[torch.Tensor | None]:
        return iter(self._buffers.values())

    def __getitem__(self, table: int) -> torch.Tensor | None:
        return list(self)[table]
