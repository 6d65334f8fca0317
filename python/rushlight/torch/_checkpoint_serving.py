"""From a checkpoint of sharded tables to a module or a file that serves them, in one process."""

import os
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim

from rushlight._errors import Error
from rushlight.torch._checkpoints import Folder, require_checkpoint, using_dcp
from rushlight.torch._embedding_enums import BoundsCheckMode, PoolingMode, SparseType
from rushlight.torch._embedding_inference import (
    IntNBitTableBatchedEmbeddingBagsCodegen,
    SparseTypes,
    types_for,
)
from rushlight.torch._embedding_module import check_layout_version
from rushlight.torch._embedding_options import location_of

_EXTRA_STATE = "_extra_state"  # PyTorch's key for what get_extra_state gives


class _SavedTables:
    def __init__(self, folder: Folder, key: str | None) -> None:
        self._path = require_checkpoint(folder)
        with using_dcp(f"read {self._path}") as dcp:
            self._described = dcp.FileSystemReader(self._path).read_metadata().state_dict_metadata
        mark = f"{_EXTRA_STATE}.feature_tables"
        keys = sorted(
            name.removesuffix(mark).removesuffix(".") for name in self._described if name.endswith(mark)
        )
        if not keys:
            raise Error(f"{self._path} has no ShardedEmbeddingBags")
        if key not in keys and (key is not None or len(keys) > 1):
            raise Error(f"key must be one of {keys}, the sharded tables in {self._path}, but is {key!r}")
        key = keys[0] if key is None else key
        self._prefix = f"{key}.{_EXTRA_STATE}.".removeprefix(".")

    def dtype_of(self, name: str) -> torch.dtype:
        dtype: torch.dtype = self._described[self._prefix + name].properties.dtype
        return dtype

    def read(self, name: str) -> torch.Tensor:
        entry = torch.empty(
            self._described[self._prefix + name].size, dtype=self.dtype_of(name), device="cpu"
        )
        with using_dcp(f"read {self._path}") as dcp:
            dcp.load({self._prefix + name: entry}, checkpoint_id=self._path, no_dist=True)
        return entry


def quantize_checkpoint(
    folder: Folder,
    weights_precision: SparseTypes | None = SparseType.INT8,
    *,
    key: str | None = None,
    **options: Any,
) -> IntNBitTableBatchedEmbeddingBagsCodegen:
    """An inference module with the checkpoint's features and pooling. It reads one table at a time.

    A precision of None keeps the tables' own. `key` is the module's place in the state, such as "model.bags",
    and is needed if there are several. `options` go to the constructor.
    """
    saved = _SavedTables(folder, key)
    check_layout_version(int(saved.read("layout_version")))
    rows, widths = saved.read("rows").tolist(), saved.read("widths").tolist()
    types = types_for(weights_precision or SparseType.from_dtype(saved.dtype_of("weights.0")), len(rows))
    if len(types) != len(rows):
        raise Error(f"there are {len(rows)} tables, but {len(types)} precisions")
    location = location_of(torch.device(options.setdefault("device", "cpu")))
    inherited: dict[str, Any] = {
        "feature_table_map": saved.read("feature_tables").tolist(),
        "pooling_mode": PoolingMode(int(saved.read("pooling_mode"))),
        "bounds_check_mode": BoundsCheckMode.FATAL,
        "output_dtype": SparseType.FP32,
    }
    specs = [("", *table, location) for table in zip(rows, widths, types, strict=True)]
    module = IntNBitTableBatchedEmbeddingBagsCodegen(specs, **inherited | options)
    for table in range(len(rows)):
        module._quantize_table(table, saved.read(f"weights.{table}"))
    return module


def export_checkpoint(
    folder: Folder,
    path: str | os.PathLike[str],
    weights_precision: SparseTypes | None = None,
    *,
    key: str | None = None,
    weighted: bool = False,
    **options: Any,
) -> None:
    """Writes one .pt2 that takes int64 `indices` and `offsets`, and if `weighted`, `per_sample_weights`."""
    module = quantize_checkpoint(folder, weights_precision, key=key, **options)
    features, device = len(module.feature_table_map), module.current_device
    count = Dim("count")
    inputs = [
        torch.zeros(5, dtype=torch.int64, device=device),
        torch.zeros(2 * features + 1, dtype=torch.int64, device=device),
    ]
    dynamic = [{0: count}, {0: features * Dim("batch") + 1}]
    if weighted:
        inputs.append(torch.ones(5, device=device))
        dynamic.append({0: count})
    # Otherwise PyTorch would limit the file to batches of 2 or more.
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):  # type: ignore[attr-defined]
        program = torch.export.export(module, tuple(inputs), dynamic_shapes=tuple(dynamic))
    partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            torch.export.save(program, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
