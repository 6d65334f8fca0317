"""Checkpoints of torch.distributed.checkpoint that survive a crash."""

import os
import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch.distributed as dist

from rushlight._errors import Error
from rushlight.torch._ranks import Ranks
from rushlight.torch._sharded_tables import FACTS, check_facts

Folder = str | os.PathLike[str]
_Result = TypeVar("_Result")

_METADATA = ".metadata"  # PyTorch writes it last, by a rename, after every rank has synced its data
_SAVE = "rushlight-save-"


def _saves(folder: Path) -> dict[int, Path]:
    """By their numbers, whole or not."""
    matches = (re.fullmatch(rf"{_SAVE}([0-9]+)", path.name) for path in folder.glob(f"{_SAVE}*"))
    return {int(match[1]): folder / match[0] for match in matches if match}


def latest_checkpoint(folder: Folder) -> Path | None:
    """The last whole save in the folder; or the folder, if torch.distributed.checkpoint wrote it; or None."""
    candidates = [Path(folder), *(path for _, path in sorted(_saves(Path(folder)).items()))]
    return next((path for path in reversed(candidates) if (path / _METADATA).is_file()), None)


def require_checkpoint(folder: Folder) -> Path:
    if found := latest_checkpoint(folder):
        return found
    raise Error(f"there is no whole checkpoint in {os.fspath(folder)!r}")


@contextmanager
def using_dcp(doing: str) -> Iterator[Any]:
    """Gives the module, which is slow to import. Its own error is no Exception."""
    from torch.distributed import checkpoint  # noqa: PLC0415

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.distributed is disabled")
            yield checkpoint
    except checkpoint.api.CheckpointException as error:
        rank, (cause, _) = min(error.failures.items())
        raise Error(f"could not {doing}: rank {rank}: {cause or type(cause).__name__}") from error


def _on_each_rank(group: "dist.ProcessGroup | None", work: Callable[[], _Result]) -> _Result:
    return Ranks(group).together(work) if dist.is_initialized() else work()


def _on_first_rank(group: "dist.ProcessGroup | None", work: Callable[[], _Result]) -> _Result:
    if not dist.is_initialized():
        return work()
    ranks = Ranks(group)
    result: _Result = ranks.gather(ranks.together(lambda: None if ranks.own else work()))[0]
    return result


def _start_save(folder: Path) -> Path:
    """Saves that were cut short make room first."""
    folder.mkdir(parents=True, exist_ok=True)
    saves = _saves(folder)
    for path in saves.values():
        if not (path / _METADATA).is_file():
            shutil.rmtree(path, ignore_errors=True)
    path = folder / f"{_SAVE}{max(saves, default=0) + 1}"
    path.mkdir()
    return path


def _finish_save(path: Path) -> None:
    """The earlier saves go only when the new one's names are on the disk."""
    for folder in path, path.parent:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    for earlier in _saves(path.parent).values():
        if earlier != path:
            (earlier / _METADATA).unlink(missing_ok=True)
            shutil.rmtree(earlier, ignore_errors=True)


def _sharded_in(entries: object, keys: tuple[str, ...]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The entries of each sharded module, under its key in a checkpoint."""
    if not isinstance(entries, Mapping):
        return
    if all(name in entries for name in (*FACTS, "feature_tables")):
        yield ".".join(keys), entries
        return
    for key, value in entries.items():
        yield from _sharded_in(value, (*keys, str(key)))


def _require_dict(state: object) -> None:
    if not isinstance(state, dict):
        raise Error(f'the state must be a dict, such as {{"model": model}}, but is a {type(state).__name__}')


def _entries_of(state: dict[str, Any], group: "dist.ProcessGroup | None") -> dict[str, Any]:
    """With the `state_dict` of each value that has one, which may be a collective call."""
    _on_each_rank(group, lambda: _require_dict(state))
    entries = {
        key: value.state_dict() if hasattr(value, "state_dict") else value for key, value in state.items()
    }
    _on_each_rank(group, lambda: _require_shards(entries))
    return entries


def _require_shards(state: dict[str, Any]) -> None:
    """PyTorch would save one rank's copy of a shard as the whole table."""
    for key, entries in _sharded_in(state, ()):
        for name, entry in entries.items():
            if "." in name and not hasattr(entry, "global_offsets"):
                raise Error(
                    f"{key}.{name} is a plain copy of a shard; pass the state_dict itself, with no clone, "
                    f"cpu_offload or full_state_dict"
                )


def save_checkpoint(
    state: dict[str, Any], folder: Folder, process_group: "dist.ProcessGroup | None" = None
) -> Path:
    """As torch.distributed.checkpoint.save, into a new subfolder that replaces the last once it is whole.

    Every rank calls it, with a folder that all share. It gives the subfolder.
    """
    entries = _entries_of(state, process_group)
    path = _on_first_rank(process_group, lambda: _start_save(Path(folder)))
    _on_each_rank(process_group, lambda: _require_shared(path))
    with using_dcp(f"save {path}") as dcp:
        dcp.save(entries, checkpoint_id=path, process_group=process_group)
    _on_first_rank(process_group, lambda: _finish_save(path))
    return path


def _require_shared(path: Path) -> None:
    if not path.is_dir():
        raise Error(f"it cannot see {path}, which rank 0 made; all ranks need one file system for the folder")


def load_checkpoint(
    state: dict[str, Any], folder: Folder, process_group: "dist.ProcessGroup | None" = None
) -> None:
    """Fills `state` from the folder's last whole checkpoint, whatever ranks and plan saved it."""
    entries = _entries_of(state, process_group)
    path = _on_first_rank(process_group, lambda: require_checkpoint(folder))
    # PyTorch reads straight into the shards, so whatever could refuse them is read first.
    wanted = dict(_sharded_in(entries, ()))
    found = {key: {name: ours[name].clone() for name in FACTS} for key, ours in wanted.items()}
    with using_dcp(f"load {path}") as dcp:
        dcp.load(found, checkpoint_id=path, process_group=process_group)
        for key, facts in wanted.items():
            check_facts(found[key], facts)
        dcp.load(state, checkpoint_id=path, process_group=process_group)
