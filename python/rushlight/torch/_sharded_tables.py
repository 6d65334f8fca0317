"""Between whole tables and their shards: in checkpoints, and across ranks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist

from rushlight._errors import Error
from rushlight.torch._embedding_module import check_layout_version, check_table_fact
from rushlight.torch._embedding_optimizer import check_optimizer_kind
from rushlight.torch._ranks import Ranks
from rushlight.torch._sharding_plan import Shard

FACTS = "layout_version", "rows", "widths", "optimizer_kind"  # what a checkpoint and a module must share

_LEAST_PIECE_ELEMENTS = 1 << 20
_MOST_PIECES = 64


def _pieces(shard: Shard) -> Iterator[tuple[int, int]]:
    """The first row and the number of rows of each. Moving a shard takes scratch memory for one piece."""
    step = max(_LEAST_PIECE_ELEMENTS // shard.columns, -(-shard.rows // _MOST_PIECES), 1)
    return ((first, min(step, shard.rows - first)) for first in range(0, max(shard.rows, 1), step))


def part_of(whole: torch.Tensor, shard: Shard) -> torch.Tensor:
    """Of a table, or of a moment, which may have one number for each row."""
    rows = whole.narrow(0, shard.first_row, shard.rows)
    return rows.narrow(1, shard.first_column, shard.columns) if whole.ndim == 2 else rows


def as_checkpoint_entry(local: torch.Tensor, shard: Shard | None, whole_shape: torch.Size) -> torch.Tensor:
    """A view that torch.distributed.checkpoint takes as this rank's pieces of the whole."""
    from torch.distributed import checkpoint  # noqa: PLC0415  (it is slow to import)

    if not hasattr(checkpoint, "CheckpointableTensor"):  # it would take any one rank's shard for the whole
        raise Error(f"checkpoints of sharded tables need PyTorch 2.14 or later, not {torch.__version__}")
    entry: Any = local.detach()
    entry.global_shape = tuple(whole_shape)
    entry.global_offsets = entry.local_offsets = entry.local_sizes = ()
    for first, rows in _pieces(shard) if shard else ():
        assert shard
        entry.global_offsets += ((shard.first_row + first, shard.first_column)[: local.ndim],)
        entry.local_offsets += ((first, 0)[: local.ndim],)
        entry.local_sizes += ((rows, shard.columns)[: local.ndim],)
    return entry  # type: ignore[no-any-return]


def check_facts(given: Mapping[str, torch.Tensor], ours: Mapping[str, torch.Tensor]) -> None:
    check_layout_version(int(given["layout_version"]))
    check_optimizer_kind(int(given["optimizer_kind"]), int(ours["optimizer_kind"]))
    for name in "rows", "widths":
        check_table_fact(name, given[name], ours[name].tolist())


def local_part(name: str, given: Any, ours: Any, shard: Shard | None) -> torch.Tensor:
    """`given` is a whole table or moment, or an entry for the same shard as `ours`."""
    part: torch.Tensor = given
    if hasattr(given, "global_offsets"):
        if (given.global_shape, given.global_offsets) != (ours.global_shape, ours.global_offsets):
            raise Error(
                f"the checkpoint's {name} is a shard of another rank or plan; "
                "use save_checkpoint and load_checkpoint, which reshard"
            )
        return part
    if tuple(given.shape) != ours.global_shape:
        shapes = f"{list(given.shape)}, but the module needs {list(ours.global_shape)}"
        raise Error(f"the checkpoint's {name} has the shape {shapes}")
    return part_of(part, shard) if shard else part[:0]


def _carry(
    ranks: Ranks, source: int, target: int | None, sent: Any, received: Any, like: torch.Tensor
) -> None:
    """To one rank, or to all. `sent` counts only at the source, and `received` only at a target."""
    is_source, is_target = ranks.own == source, target in (None, ranks.own)
    if source != target and (is_source or is_target):
        wire = like.new_empty(sent.shape).copy_(sent) if is_source else like.new_empty(received.shape)
        as_bytes = wire.view(torch.uint8)
        if target is None:
            dist.broadcast(as_bytes, group=ranks.group, group_src=source)
        elif is_source:
            dist.send(as_bytes, group=ranks.group, group_dst=target)
        else:
            dist.recv(as_bytes, group=ranks.group, group_src=source)
        sent = wire
    if is_target:
        received.copy_(sent)


def _piece(rows: torch.Tensor | None, first: int, count: int) -> torch.Tensor | None:
    return None if rows is None else rows[first : first + count]


def scatter(ranks: Ranks, shard: Shard, source: int, whole: torch.Tensor | None, local: torch.Tensor) -> None:
    part = None if whole is None else part_of(whole.detach(), shard)
    for first, count in _pieces(shard) if shard.rows else ():
        _carry(ranks, source, shard.rank, _piece(part, first, count), _piece(local, first, count), local)


def gather(
    ranks: Ranks, shard: Shard, target: int | None, whole: torch.Tensor | None, local: torch.Tensor
) -> None:
    part = None if whole is None else part_of(whole, shard)
    for first, count in _pieces(shard) if shard.rows else ():
        _carry(ranks, shard.rank, target, _piece(local, first, count), _piece(part, first, count), local)


def checked_tables(tables: Any, shapes: Sequence[tuple[int, int]]) -> list[torch.Tensor | None]:
    given = [None] * len(shapes) if tables is None else list(tables)
    if len(given) != len(shapes):
        raise Error(f"there are {len(shapes)} tables, but weights for {len(given)}")
    matrices = [None if rows is None else torch.as_tensor(rows) for rows in given]
    for table, (rows, shape) in enumerate(zip(matrices, shapes, strict=True)):
        if rows is None:
            continue
        if (
            rows.shape != shape
            or not rows.is_floating_point()
            or rows.is_meta
            or rows.layout != torch.strided
        ):
            found = f"{rows.dtype} {list(rows.shape)} on {rows.device}"
            raise Error(f"table {table} needs dense floats of the shape {list(shape)}, but got {found}")
    return matrices
