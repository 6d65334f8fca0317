"""Tables in any format, for serving."""

import operator
from collections.abc import Sequence
from typing import Any, cast

import torch
from torch.utils.dlpack import from_dlpack

from rushlight._errors import Error
from rushlight._rows import RowFormat, quantize_rows
from rushlight.torch._embedding_enums import (
    BoundsCheckMode,
    CacheAlgorithm,
    EmbeddingLocation,
    PoolingMode,
    SparseType,
)
from rushlight.torch._embedding_memory import BufferList, require_writable, zeros
from rushlight.torch._embedding_module import EmbeddingModule, Table, addresses_of
from rushlight.torch._embedding_options import (
    Device,
    check_specs,
    choose_device,
    location_of,
    member_of,
    read_embedding_bags,
    refuse_unless_default,
)

_LACKING = """pruning_hash_load_factor use_array_for_index_remapping cache_algorithm cache_load_factor
    cache_sets cache_reserved_memory enforce_hbm record_cache_metrics gather_uvm_cache_stats cache_assoc
    scale_bias_size_in_bytes cacheline_alignment uvm_host_mapped reverse_qparam"""
_TYPES = [member for member in SparseType if member.name in RowFormat.__members__]
_SCALE_AND_BIAS_BYTES = 4
_VALUES_AT_ONCE = 1 << 22  # bounds the scratch memory of a conversion

CodesAndScales = tuple[torch.Tensor, torch.Tensor | None]
SparseTypes = SparseType | Sequence[SparseType]


def types_for(precision: SparseTypes, table_count: int) -> Sequence[SparseType]:
    is_list = isinstance(precision, Sequence) and not isinstance(precision, str)
    return cast("Sequence[SparseType]", precision if is_list else [precision] * table_count)


class IntNBitTableBatchedEmbeddingBagsCodegen(EmbeddingModule):
    """FBGEMM's inference module. A table's spec is (name, rows, width, SparseType, EmbeddingLocation)."""

    __module__ = "rushlight.torch"

    def __init__(
        self,
        embedding_specs: Sequence[tuple[str, int, int, SparseType, EmbeddingLocation]],
        feature_table_map: Sequence[int] | None = None,
        index_remapping: Sequence[torch.Tensor | None] | None = None,
        pooling_mode: PoolingMode = PoolingMode.SUM,
        device: Device = None,
        bounds_check_mode: BoundsCheckMode = BoundsCheckMode.WARNING,
        weight_lists: Sequence[CodesAndScales] | None = None,
        pruning_hash_load_factor: float = 0.5,
        use_array_for_index_remapping: bool = True,
        output_dtype: SparseType = SparseType.FP16,
        cache_algorithm: CacheAlgorithm = CacheAlgorithm.LRU,
        cache_load_factor: float = 0.2,
        cache_sets: int = 0,
        cache_reserved_memory: float = 0.0,
        enforce_hbm: bool = False,
        record_cache_metrics: None = None,
        gather_uvm_cache_stats: bool | None = False,
        row_alignment: int | None = None,
        fp8_exponent_bits: int | None = None,
        fp8_exponent_bias: int | None = None,
        cache_assoc: int = 32,
        scale_bias_size_in_bytes: int = _SCALE_AND_BIAS_BYTES,
        cacheline_alignment: bool = True,
        uvm_host_mapped: bool = False,
        reverse_qparam: bool = False,
        feature_names_per_table: list[list[str]] | None = None,
        indices_dtype: torch.dtype = torch.int32,
    ) -> None:
        refuse_unless_default(IntNBitTableBatchedEmbeddingBagsCodegen, locals(), _LACKING)
        if fp8_exponent_bits not in (None, 4) or fp8_exponent_bias not in (None, 7):
            raise Error("only fp8_exponent_bits=4 with fp8_exponent_bias=7 is supported")
        if indices_dtype not in (torch.int32, torch.int64):
            raise Error(f"indices_dtype must be int32 or int64, but is {indices_dtype}")
        alignment = 1 if row_alignment is None else operator.index(row_alignment)
        if alignment < 1:
            raise Error(f"row_alignment must be positive, but is {alignment}")
        check_specs(embedding_specs, "name, rows, width, SparseType, EmbeddingLocation")
        shapes = [spec[1:3] for spec in embedding_specs]
        super().__init__(shapes, feature_table_map, pooling_mode, bounds_check_mode, output_dtype)
        chosen = choose_device(device, [spec[4] for spec in embedding_specs])
        self.feature_names = [spec[0] for spec in embedding_specs]
        self.feature_names_per_table = feature_names_per_table
        self.row_alignment = alignment
        self._types = [member_of("a table's type", spec[3], _TYPES) for spec in embedding_specs]
        self._formats = [RowFormat[member.name].value for member in self._types]
        self.weights = BufferList(
            zeros((rows, -(-self._row_bytes(table) // alignment) * alignment), torch.uint8, chosen)
            for table, rows in enumerate(self.rows)
        )
        self.index_remappings = BufferList([None] * len(shapes))
        if weight_lists:
            self.assign_embedding_weights(weight_lists)
        if index_remapping:
            self.set_index_remappings_array(index_remapping)

    @classmethod
    def from_weights(
        cls, weights: Sequence[torch.Tensor], weights_precision: SparseTypes = SparseType.INT8, **options: Any
    ) -> "IntNBitTableBatchedEmbeddingBagsCodegen":
        """Quantises float matrices, to one type or to one for each. `options` go to the constructor."""
        types = types_for(weights_precision, len(weights))
        if not weights or len(types) != len(weights) or any(values.ndim != 2 for values in weights):
            shapes = [list(values.shape) for values in weights]
            raise Error(f"expected a matrix for each of {len(types)} types, found the shapes {shapes}")
        location = location_of(torch.device(options.setdefault("device", weights[0].device)))
        specs = [("", x.shape[0], x.shape[1], kind, location) for x, kind in zip(weights, types, strict=True)]
        module = cls(specs, **options)
        for table, values in enumerate(weights):
            module._quantize_table(table, values)
        return module

    @classmethod
    def from_embedding_bags(
        cls,
        bags: Sequence[torch.nn.EmbeddingBag],
        weights_precision: SparseTypes = SparseType.INT8,
        **options: Any,
    ) -> "IntNBitTableBatchedEmbeddingBagsCodegen":
        """A feature for each bag. The output has the bags' dtype, unless `options` say otherwise."""
        weights, arguments = read_embedding_bags(bags)
        arguments["output_dtype"] = SparseType.from_dtype(weights[0].dtype)
        return cls.from_weights(weights, weights_precision, **arguments | options)

    def forward(
        self, indices: torch.Tensor, offsets: torch.Tensor, per_sample_weights: torch.Tensor | None = None
    ) -> torch.Tensor:
        return self._forward(indices, offsets, per_sample_weights)

    @property
    def embedding_specs(self) -> list[tuple[str, int, int, SparseType, EmbeddingLocation]]:
        tables = zip(self.feature_names, self.rows, self.dims, self._types, strict=True)
        return [(*table, location_of(self.current_device)) for table in tables]

    def split_embedding_weights(self, split_scale_shifts: bool = True) -> list[CodesAndScales]:
        """Views of each table's bytes: the codes, and the scales with the biases, or None for floats."""
        return [parts[:2] for parts in self.split_embedding_weights_with_scale_bias(int(split_scale_shifts))]

    def split_embedding_weights_with_scale_bias(
        self, split_scale_bias_mode: int = 1
    ) -> list[tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None]]:
        """Mode 0 gives whole rows; 1, codes and the bytes of both scale and bias; 2, each as float16."""
        if split_scale_bias_mode not in (0, 1, 2):
            raise Error(f"split_scale_bias_mode must be 0, 1 or 2, but is {split_scale_bias_mode}")
        return [self._split(table, split_scale_bias_mode) for table in range(len(self.dims))]

    def assign_embedding_weights(self, q_weight_list: Sequence[CodesAndScales]) -> None:
        """Copies what split_embedding_weights() gives, of this module or of FBGEMM's."""
        ours = self.split_embedding_weights()
        if len(q_weight_list) != len(ours):
            raise Error(f"there are {len(ours)} tables, but weights for {len(q_weight_list)}")
        for table, pair in enumerate(zip(ours, q_weight_list, strict=True)):
            needed, found = ([x if x is None else (x.dtype, list(x.shape)) for x in side] for side in pair)
            if needed != found:
                raise Error(f"table {table} needs {needed}, but got {found}")
        require_writable(self.named_buffers())
        for (codes, scales), (new_codes, new_scales) in zip(ours, q_weight_list, strict=True):
            codes.copy_(new_codes)
            if scales is not None and new_scales is not None:
                scales.copy_(new_scales)

    def embedding_inplace_update(
        self,
        update_table_indices: Sequence[int],
        update_row_indices: Sequence[Sequence[int]],
        update_weights: Sequence[torch.Tensor],
    ) -> None:
        """Replaces some rows of some tables by the given bytes, which are whole rows."""
        updates = list(zip(update_table_indices, update_row_indices, update_weights, strict=True))
        tables = self._tables()
        for table, rows, new in updates:
            if not 0 <= table < len(tables) or not all(0 <= row < self.rows[table] for row in rows):
                raise Error(f"an update of table {table} names a table or a row that does not exist")
            shape = [len(rows), tables[table].rows.shape[1]]
            if new.dtype != torch.uint8 or list(new.shape) != shape:
                raise Error(f"table {table} needs uint8 {shape}, but got {new.dtype} {list(new.shape)}")
        require_writable(self.named_buffers())
        for table, rows, new in updates:
            tables[table].rows[torch.as_tensor(rows, dtype=torch.int64)] = new.to(self.current_device)

    def initialize_weights(self) -> None:
        """Does nothing: the constructor has made the tables, and filled them with zeros."""

    def fill_random_weights(self) -> None:
        """Quantises values that are uniform in [-1, 1), from PyTorch's generator."""
        require_writable(self.named_buffers())
        for table, width in enumerate(self.dims):
            for first, rows in self._blocks(table):
                self._quantize(table, torch.empty(len(rows), width).uniform_(-1, 1), rows, first)

    def set_index_remappings_array(self, index_remapping: Sequence[torch.Tensor | None]) -> None:
        """For each table, None or a vector that gives each index its row, or -1 if it was pruned."""
        if len(index_remapping) != len(self.dims):
            raise Error(f"there are {len(self.dims)} tables, but {len(index_remapping)} index remappings")
        for table, remap in enumerate(index_remapping):
            if remap is not None:
                self._check_remap(table, remap)
                if remap.numel() and not -1 <= int(remap.min()) <= int(remap.max()) < self.rows[table]:
                    raise Error(f"index remapping {table} must hold -1, or rows below {self.rows[table]}")
        device = self.current_device
        self.index_remappings = BufferList(
            None
            if remap is None or not remap.numel()
            else zeros(remap.shape, torch.int32, device).copy_(remap)
            for remap in index_remapping
        )
        self._unbind()

    def set_index_remappings(
        self,
        index_remapping: Sequence[torch.Tensor | None],
        pruning_hash_load_factor: float = 0.5,
        use_array_for_index_remapping: bool = True,
    ) -> None:
        lacking = "pruning_hash_load_factor use_array_for_index_remapping"
        refuse_unless_default(self.set_index_remappings, locals(), lacking)
        self.set_index_remappings_array(index_remapping)

    def _check_remap(self, table: int, remap: torch.Tensor) -> None:
        if remap.ndim != 1 or remap.dtype not in (torch.int32, torch.int64):
            found = f"{remap.dtype} {list(remap.shape)}"
            raise Error(f"index remapping {table} must be a vector of int32 or int64, but is {found}")

    def _row_bytes(self, table: int) -> int:
        return RowFormat(self._formats[table]).row_bytes(self.dims[table])

    def _split(self, table: int, mode: int) -> tuple[torch.Tensor, torch.Tensor | None, torch.Tensor | None]:
        rows = cast("torch.Tensor", self.weights[table])
        if mode == 0:
            return rows, None, None
        rows = rows[:, : self._row_bytes(table)]
        if not self._types[table].name.startswith("INT"):
            return rows, None, None
        scales, codes = rows[:, :_SCALE_AND_BIAS_BYTES], rows[:, _SCALE_AND_BIAS_BYTES:]
        if mode == 1:
            return codes, scales, None
        if rows.stride(0) % 2:
            raise Error(f"table {table} has rows of an odd size, so float16 views need row_alignment=2")
        return codes, scales[:, :2].view(torch.float16), scales[:, 2:].view(torch.float16)

    def _blocks(self, table: int) -> list[tuple[int, torch.Tensor]]:
        """The table's rows without their padding, a few at a time, each with the number of its first."""
        rows = cast("torch.Tensor", self.weights[table])[:, : self._row_bytes(table)]
        step = max(1, _VALUES_AT_ONCE // self.dims[table])
        return [(first, rows[first : first + step]) for first in range(0, len(rows), step)]

    def _quantize_table(self, table: int, values: torch.Tensor) -> None:
        for first, rows in self._blocks(table):
            self._quantize(table, values[first : first + len(rows)], rows, first)

    def _quantize(self, table: int, values: torch.Tensor, rows: torch.Tensor, first: int) -> None:
        try:
            rows.copy_(from_dlpack(quantize_rows(values.cpu(), RowFormat(self._formats[table]))))
        except Error as error:
            raise Error(f"table {table}{f', counting from row {first}' if first else ''}: {error}") from None

    def _tables(self) -> list[Table]:
        weights = cast("list[torch.Tensor]", list(self.weights))
        return [Table(*table) for table in zip(weights, self._formats, self.index_remappings, strict=True)]

    def _addresses(self) -> list[int]:
        lists: Any = self._modules  # quicker than their attributes
        remaps = [remap for remap in lists["index_remappings"]._buffers.values() if remap is not None]
        return addresses_of([*lists["weights"]._buffers.values(), *remaps])

    def _table_facts(self) -> dict[str, list[int]]:
        return {"formats": self._formats} | super()._table_facts()

    def _may_resize(self, name: str) -> bool:
        return name.startswith("index_remappings.")

    def _check_entries(self, entries: dict[str, torch.Tensor]) -> None:
        super()._check_entries(entries)
        for table in range(len(self.dims)):
            if (remap := entries.get(f"index_remappings.{table}")) is not None:
                self._check_remap(table, remap)

    def _load_entries(self, entries: dict[str, torch.Tensor], assign: bool) -> None:
        """A table that is loaded is pruned as the checkpoint says, so this makes room for its remapping."""
        for table in range(len(self.dims)):
            if f"weights.{table}" in entries:
                remap = entries.get(f"index_remappings.{table}")
                device = torch.device("meta") if assign else self.current_device
                room = None if remap is None else zeros([remap.numel()], torch.int32, device)
                self.index_remappings.register_buffer(str(table), room)
