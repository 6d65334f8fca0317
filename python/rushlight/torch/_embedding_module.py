"""What the three embedding modules share: the native handle, the lookup, and the checkpoint's version."""

import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.compiler import is_compiling
from torch.utils.dlpack import from_dlpack

from rushlight import _native
from rushlight._errors import Error
from rushlight._rows import RowFormat
from rushlight.torch._embedding_enums import FLOAT_DTYPES, BoundsCheckMode, PoolingMode, SparseType
from rushlight.torch._embedding_memory import require_writable
from rushlight.torch._embedding_operator import FLOAT_FORMATS
from rushlight.torch._embedding_options import member_of

LAYOUT_VERSION = 1

# The indices, the offsets, the per-sample weights, and the batch sizes as [features x ranks].
Bags = tuple[torch.Tensor, torch.Tensor, torch.Tensor | None, tuple[int, ...] | None]
Moments = tuple[torch.Tensor | None, torch.Tensor | None]

_address_of = torch.Tensor.data_ptr
_is_tracing: Callable[[], bool] = torch._C._is_tracing


class Table(NamedTuple):
    rows: torch.Tensor
    row_format: int
    remap: torch.Tensor | None = None


class BoundsWarning(RuntimeWarning):
    """A lookup under BoundsCheckMode.WARNING met a bad index or offset."""

    __module__ = "rushlight.torch"


def warn_of_bounds(module: nn.Module, count: int) -> None:
    message = (
        f"{type(module).__name__} met {count} bad indices or offsets. bounds_check_warning "
        "counts these and later ones, and BoundsCheckMode.FATAL names the first."
    )
    warnings.warn(message, BoundsWarning, stacklevel=3)


def check_layout_version(version: int) -> None:
    if version != LAYOUT_VERSION:
        raise Error(f"the checkpoint's layout_version is {version}; this release reads {LAYOUT_VERSION}")


def check_table_fact(name: str, entry: torch.Tensor, ours: list[int]) -> None:
    if entry.tolist() != ours:
        raise Error(f"the checkpoint's {name} are {entry.tolist()}, but the module's {ours}")


def engine_inputs(
    indices: torch.Tensor, offsets: torch.Tensor, weights: torch.Tensor | None
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]:
    """Contiguous, with any float weights as float32. The engine checks the rest."""
    if not (isinstance(indices, torch.Tensor) and isinstance(offsets, torch.Tensor)):
        found = f"{type(indices).__name__} and {type(offsets).__name__}"
        raise Error(f"indices and offsets must be PyTorch's tensors, but are {found}")
    if isinstance(weights, torch.Tensor):
        is_other_float = weights.dtype != torch.float32 and weights.is_floating_point()
        weights = (weights.float() if is_other_float else weights).contiguous()
    return indices.contiguous(), offsets.contiguous(), weights


def float_format(rows: torch.Tensor) -> int:
    if rows.dtype not in FLOAT_FORMATS:
        raise Error(f"a table that is trained must be float32, float16 or bfloat16, but is {rows.dtype}")
    return FLOAT_FORMATS[rows.dtype]


def addresses_of(tensors: Iterable[torch.Tensor]) -> list[int]:
    return list(map(_address_of, tensors))


class Binding:
    """A native handle, and where its tensors were when it was made. A copy of a module makes its own."""

    def __init__(self, earlier_warnings: int = 0) -> None:
        self.handle: _native.Embeddings | None = None
        self.tables: list[Table] = []
        self.addresses: list[int] = []
        self.moment_addresses: list[int] | None = None  # None until they are known to be writable
        self.watches_bounds = False
        self._earlier_warnings = earlier_warnings

    def warnings(self) -> int:
        return self._earlier_warnings + (self.handle.warnings() if self.handle else 0)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Binding, (self.warnings(),)


class EmbeddingModule(nn.Module):
    def __init__(
        self,
        shapes: Sequence[Sequence[int]],
        feature_table_map: Sequence[int] | None,
        pooling_mode: object,
        bounds_check_mode: object,
        output_dtype: object,
    ) -> None:
        super().__init__()
        for table, (rows, width) in enumerate(shapes):
            are_whole = all(hasattr(size, "__index__") for size in (rows, width))
            if not are_whole or rows < 0 or width < 1:
                raise Error(f"table {table} cannot have {rows} rows of width {width}")
        self.rows = [int(rows) for rows, _ in shapes]
        self.dims = [int(width) for _, width in shapes]
        features = range(len(shapes)) if feature_table_map is None else feature_table_map
        self.feature_table_map = [operator.index(table) for table in features]
        self.pooling_mode = member_of("pooling_mode", pooling_mode, list(PoolingMode))
        self.bounds_check_mode = member_of("bounds_check_mode", bounds_check_mode, list(BoundsCheckMode))
        output_type = member_of("output_dtype", output_dtype, FLOAT_DTYPES)
        self.output_dtype = output_type.as_int()
        self._output_dtype = output_type.as_dtype()
        self._pooling = self.pooling_mode.value
        # Checks cost nothing beside the memory traffic, so NONE keeps them.
        bounds = self.bounds_check_mode.name.removeprefix("V2_").replace("NONE", "IGNORE")
        self._bounds = BoundsCheckMode[bounds].value
        self._paged = [False] * len(shapes)
        self._corners = [(0, 0)] * len(shapes)  # a shard's first row and column
        self._binding = Binding()
        # The engine checks the features now, on tables with no rows, and not after a long allocation.
        empty = [Table(torch.empty(0, width, dtype=torch.float32, device="cpu"), 0) for width in self.dims]
        self._create_handle(empty, [(None, None)] * len(empty))
        self.total_D = sum(self.dims[table] for table in self.feature_table_map)
        self.max_D = max(self.dims)

    def _tables(self) -> list[Table]:
        raise NotImplementedError

    def _addresses(self) -> list[int]:
        """Of every tensor that a lookup reads. It runs at each call."""
        raise NotImplementedError

    def _moments(self) -> Sequence[Moments]:
        return [(None, None)] * len(self.dims)

    def _run(self, bags: Bags, feature_requires_grad: torch.Tensor | None) -> torch.Tensor:
        return self._lookup(bags)

    @property
    def current_device(self) -> torch.device:
        return self._tables()[0].rows.device

    @property
    def use_cpu(self) -> bool:
        return self.current_device.type == "cpu"

    @property
    def bounds_check_warning(self) -> torch.Tensor:
        """int64 [1]: how many bad indices and offsets the module has met under BoundsCheckMode.WARNING."""
        return torch.tensor([self._binding.warnings()], device="cpu")

    def set_paged(self, paged: bool | Sequence[bool] = True) -> None:
        """Marks all tables, or each, as mapping a file that memory may not hold.

        A batch then asks for its missing pages together.
        """
        flags = [paged] * len(self.dims) if isinstance(paged, bool) else [bool(flag) for flag in paged]
        if len(flags) != len(self.dims):
            raise Error(f"paged has {len(flags)} entries, but there are {len(self.dims)} tables")
        self._paged = flags
        self._unbind()

    def extra_repr(self) -> str:
        return f"rows={self.rows}, dims={self.dims}, pooling_mode={self.pooling_mode.name}"

    def _create_handle(self, tables: Sequence[Table], moments: Sequence[Moments]) -> _native.Embeddings:
        # A detached tensor holds on to its storage, whatever is later assigned to the original's `data`.
        described = tuple(
            (table.rows.detach(), table.row_format, width, table.remap, paged, *state, *corner)
            for table, width, paged, state, corner in zip(
                tables, self.dims, self._paged, moments, self._corners, strict=True
            )
        )
        output_format = RowFormat[SparseType.from_int(self.output_dtype).name].value
        features = tuple(self.feature_table_map)
        return _native.create_embeddings(described, features, self._pooling, self._bounds, output_format)

    def _unbind(self) -> None:
        self._binding = Binding(self._binding.warnings())

    def _handle(self) -> _native.Embeddings:
        """PyTorch can replace or move a tensor's memory without telling its module, so this compares."""
        binding, addresses = self._binding, self._addresses()
        if binding.handle is not None and binding.addresses == addresses:
            return binding.handle
        tables = self._tables()
        if any(table.rows.is_meta for table in tables):
            raise Error("the tables are on the meta device; call load_state_dict(..., assign=True) first")
        earlier_warnings = binding.warnings()
        binding = Binding(earlier_warnings)
        handle = binding.handle = self._create_handle(tables, self._moments())
        binding.tables, binding.addresses = tables, addresses
        # A module warns once. On a GPU, reading the count would wait for the stream.
        counts = self._bounds == BoundsCheckMode.WARNING
        binding.watches_bounds = counts and not earlier_warnings and tables[0].rows.is_cpu
        self._binding = binding
        return handle

    def _lookup(self, bags: Bags) -> torch.Tensor:
        handle = self._handle()
        output = from_dlpack(handle.lookup(*bags))
        if self._binding.watches_bounds and handle.warnings():
            self._binding.watches_bounds = False
            warn_of_bounds(self, handle.warnings())
        return output

    def _flat_batch_sizes(self, sizes: Sequence[Sequence[int]]) -> tuple[int, ...]:
        if len(sizes) != len(self.feature_table_map) or any(len(ranks) != len(sizes[0]) for ranks in sizes):
            raise Error(
                f"batch_size_per_feature_per_rank needs {len(self.feature_table_map)} lists of one length, "
                f"but their lengths are {[len(ranks) for ranks in sizes]}"
            )
        return tuple(size for ranks in sizes for size in ranks)

    def _forward(
        self,
        indices: torch.Tensor,
        offsets: torch.Tensor,
        weights: torch.Tensor | None,
        feature_requires_grad: torch.Tensor | None = None,
        batch_sizes: Sequence[Sequence[int]] | None = None,
    ) -> torch.Tensor:
        sizes = None if batch_sizes is None else self._flat_batch_sizes(batch_sizes)
        bags = *engine_inputs(indices, offsets, weights), sizes
        if not is_compiling():
            if _is_tracing():
                raise Error("torch.jit.trace would record this lookup as a constant; use torch.export")
            return self._run(bags, feature_requires_grad)
        if torch.compiler.is_exporting():
            return self._trace(bags)
        run: Callable[..., torch.Tensor] = torch.compiler.disable(self._run)  # type: ignore[no-untyped-call]
        return run(bags, feature_requires_grad)

    def _trace(self, bags: Bags) -> torch.Tensor:
        tables = self._tables()
        remaps = [table.remap for table in tables]
        output: torch.Tensor = torch.ops.rushlight.embedding_bags(
            [table.rows for table in tables],
            [table.row_format for table in tables],
            self.dims,
            remaps if any(remap is not None for remap in remaps) else [],
            self.feature_table_map,
            *bags,
            self._pooling,
            self._bounds,
            self._output_dtype,
        )
        return output

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        self._unbind()  # or it would keep the old tables alive
        return super()._apply(fn, recurse)  # type: ignore[no-untyped-call]

    def _extra_entries(self) -> dict[str, torch.Tensor]:
        """What a checkpoint holds besides parameters and buffers. torch.export leaves these out."""
        numbers = {"layout_version": LAYOUT_VERSION} | self._table_facts()
        return {name: torch.tensor(value, device="cpu") for name, value in numbers.items()}

    def _table_facts(self) -> dict[str, list[int]]:
        """What a checkpoint must have in common with the module."""
        return {"rows": self.rows, "widths": self.dims}

    def _check_entries(self, entries: dict[str, torch.Tensor]) -> None:
        """Refuses a checkpoint before any of it is loaded. The keys have no prefix, and may be missing."""
        check_layout_version(int(entries.get("layout_version", LAYOUT_VERSION)))
        for name, facts in self._table_facts().items():
            if name in entries:
                check_table_fact(name, entries[name], facts)
        for name, ours in self.state_dict().items():
            if name in entries and entries[name].shape != ours.shape and not self._may_resize(name):
                shapes = f"{list(entries[name].shape)}, but the module needs {list(ours.shape)}"
                raise Error(f"the checkpoint's {name} has the shape {shapes}")

    def _may_resize(self, name: str) -> bool:
        return False

    def _load_entries(self, entries: dict[str, torch.Tensor], assign: bool) -> None:
        """Takes what PyTorch will not: that is, all but the values of parameters and buffers."""

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update({prefix + name: entry for name, entry in self._extra_entries().items()})

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        *reports: list[str],
    ) -> None:
        entries = {key.removeprefix(prefix): x for key, x in state_dict.items() if key.startswith(prefix)}
        assign = metadata.get("assign_to_params_buffers", False)
        self._check_entries(entries)
        if not assign:
            require_writable(self.state_dict().items())
        self._unbind()
        self._load_entries(entries, assign)
        extra = self._extra_entries()
        missing_keys.extend(prefix + name for name in extra if name not in entries)
        rest = {prefix + name: entry for name, entry in entries.items() if name not in extra}
        super()._load_from_state_dict(rest, prefix, metadata, strict, missing_keys, *reports)
