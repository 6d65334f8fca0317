"""Embedding tables whose shards lie on the ranks of a process group."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from rushlight._errors import Error
from rushlight.torch import _sharded_tables as tables_on_ranks
from rushlight.torch._embedding_enums import (
    BoundsCheckMode,
    ComputeDevice,
    EmbeddingLocation,
    PoolingMode,
    SparseType,
)
from rushlight.torch._embedding_module import warn_of_bounds
from rushlight.torch._embedding_options import choose_device
from rushlight.torch._embedding_training import SplitTableBatchedEmbeddingBagsCodegen
from rushlight.torch._ranks import Ranks
from rushlight.torch._sharded_step import PREFETCHED_BATCH, Header, Routing, ShardedBatch, ShardedLookup
from rushlight.torch._sharding_plan import Shard, ShardingPlan, describe_whole, plan_for

# The router has already checked, clipped and counted, and it divides and rounds the output.
_LOCAL_OPTIONS: dict[str, Any] = {
    "pooling_mode": PoolingMode.SUM,
    "bounds_check_mode": BoundsCheckMode.IGNORE,
    "output_dtype": SparseType.FP32,
    "gradient_clipping": False,
}
_module_numbers = itertools.count()


class ShardedEmbeddingBags(nn.Module):
    """The training module's tables, cut up among the ranks. `options` are that module's.

    Every rank of the group makes it with the same arguments, and calls it in the same order.
    """

    __module__ = "rushlight.torch"

    plan: ShardingPlan
    # These two are no submodules, or DistributedDataParallel would copy rank 0's shards to the others.
    _whole: SplitTableBatchedEmbeddingBagsCodegen  # with no memory
    _local: SplitTableBatchedEmbeddingBagsCodegen  # every table's shard here, or no rows

    def __init__(
        self,
        embedding_specs: Sequence[tuple[int, int, EmbeddingLocation, ComputeDevice]],
        sharding: str | Sequence[str] = "auto",
        process_group: "dist.ProcessGroup | None" = None,
        *,
        memory_budget: float | Sequence[float] | None = None,
        expected_lookups: float | Sequence[float] = 1,
        **options: Any,
    ) -> None:
        super().__init__()
        ranks = self._ranks = Ranks(process_group)
        options.setdefault("bounds_check_mode", BoundsCheckMode.FATAL)

        def describe() -> torch.device:
            vars(self)["_whole"] = describe_whole(embedding_specs, options)
            self._whole._optimizer.check_settings()
            self.plan = plan_for(self._whole, ranks.count, sharding, memory_budget, expected_lookups)
            places = [spec[2] for spec in embedding_specs], [spec[3] for spec in embedding_specs]
            return self._checked_device(choose_device(options.get("device"), *places))

        device = ranks.together(describe)
        seed, self._number = self._agree_on_arguments(device)
        ranks.together(lambda: self._allocate(embedding_specs, options | {"device": device}))
        self._local._optimizer.seed = seed
        whole = self._whole
        self.rows, self.dims, self.total_D = whole.rows, whole.dims, whole.total_D
        self.feature_table_map, self.pooling_mode = whole.feature_table_map, whole.pooling_mode
        self._warnings = 0
        self.autograd_anchor = nn.Parameter(torch.zeros(0, device=device))

    def _checked_device(self, device: torch.device) -> torch.device:
        backends = dist.get_backend_config(self._ranks.group)
        # Gloo cannot send a GPU's tensor to one rank.
        if f"{device.type}:" not in backends.replace("cuda:gloo", ""):
            raise Error(
                f"the tables are on {device}, which needs Gloo for the CPU or NCCL for a GPU; the process "
                f"group has {backends}"
            )
        return torch.empty(0, device=device).device  # with its index

    def _agree_on_arguments(self, device: torch.device) -> tuple[int, int]:
        """Gives rank 0's seed for stochastic rounding, and its number for the module."""
        whole = self._whole
        facts = {
            "embedding_specs": (whole.rows, whole.dims),
            "feature_table_map": whole.feature_table_map,
            "device": device.type,
            "pooling_mode": whole.pooling_mode,
            "weights_precision": whole.weights_precision,
            **whole._optimizer.settings,
            "the plan": self.plan.shards,
        }
        gathered = self._ranks.gather((facts, (whole._optimizer.seed, next(_module_numbers))))
        first_facts, (seed, number) = gathered[0]
        for rank, (its_facts, _) in enumerate(gathered):
            for name in (name for name in facts if its_facts[name] != first_facts[name]):
                shown = "optimizer" if name == "kind" else name
                raise Error(f"all ranks need the same arguments, but ranks 0 and {rank} differ in {shown}")
        return seed, number

    def _allocate(self, specs: Sequence[Sequence[Any]], options: dict[str, Any]) -> None:
        ranks = self._ranks
        own = {shard.table: shard for shard in self.plan.shards if shard.rank == ranks.own}
        self._shards = [own.get(table) for table in range(len(specs))]
        local_specs: list[Any] = [
            (shard.rows, shard.columns, *spec[2:]) if shard else (0, *spec[1:])
            for shard, spec in zip(self._shards, specs, strict=True)
        ]
        self._routing = Routing(ranks, self.plan, self._whole, options["device"])
        options = options | _LOCAL_OPTIONS
        options["feature_table_map"] = self._routing.own_tables * ranks.count or [0]
        with torch.random.fork_rng(devices=[]):
            local = SplitTableBatchedEmbeddingBagsCodegen(local_specs, **options)
        local._corners = [
            (shard.first_row, shard.first_column) if shard else (0, 0) for shard in self._shards
        ]
        vars(self)["_local"] = local

    def _fingerprint(self) -> int:
        """Of what all ranks must have in common for a step."""
        optimizer = self._local._optimizer
        modes = torch.is_grad_enabled(), self.autograd_anchor.requires_grad
        return hash((self._number, *optimizer.settings.values(), optimizer.step, *modes))

    def prefetch(
        self,
        indices: torch.Tensor | None,
        offsets: torch.Tensor | None,
        per_sample_weights: torch.Tensor | None = None,
    ) -> ShardedBatch:
        """Checks a batch, and starts to send its indices. `forward` takes the result in their place."""
        batch = ShardedBatch(self._routing, indices, offsets, per_sample_weights, self._fingerprint())
        if batch._warnings and not self._warnings:
            warn_of_bounds(self, batch._warnings)
        self._warnings += batch._warnings
        return batch

    def forward(
        self,
        indices: torch.Tensor | ShardedBatch | None,
        offsets: torch.Tensor | None = None,
        per_sample_weights: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The rows of this rank's batch. A rank with no samples gives None, or an empty batch."""
        if not torch.compiler.is_compiling():
            return self._run(indices, offsets, per_sample_weights)
        if torch.compiler.is_exporting():
            raise Error("sharded tables cannot be exported; use export_checkpoint or quantize_checkpoint")
        run: Callable[..., torch.Tensor] = torch.compiler.disable(self._run)  # type: ignore[no-untyped-call]
        return run(indices, offsets, per_sample_weights)

    def _run(self, batch: Any, offsets: torch.Tensor | None, weights: torch.Tensor | None) -> torch.Tensor:
        if not isinstance(batch, ShardedBatch):
            batch = self.prefetch(batch, offsets, weights)
        else:
            is_alone = batch._routing is self._routing and offsets is None and weights is None
            misuse = Error("a prefetched batch goes alone to the module that made it, before that is moved")
            header = Header(PREFETCHED_BATCH, self._fingerprint(), batch._number)
            self._routing.agree(header, error=None if is_alone else misuse)
        if (
            batch._wants_weights_gradient
            and torch.is_grad_enabled()
            and not self.autograd_anchor.requires_grad
        ):
            raise Error("the gradient of per_sample_weights comes with an update, but the tables are frozen")
        output: torch.Tensor = ShardedLookup.apply(
            self.autograd_anchor, batch._weights, batch, self._local, self._fingerprint
        )
        return output.to(self._whole._output_dtype)

    @property
    def bounds_check_warning(self) -> torch.Tensor:
        """int64 [1]: the bad indices and offsets of this rank's batches, under BoundsCheckMode.WARNING."""
        return torch.tensor([self._warnings], device="cpu")

    def split_embedding_weights(self) -> list[torch.Tensor]:
        """A view of this rank's shard of each table, which has no rows if there is none."""
        return self._local.split_embedding_weights()

    def split_optimizer_states(self) -> list[list[torch.Tensor]]:
        """Views of those shards' moments."""
        return self._local.split_optimizer_states()

    def init_embedding_weights_uniform(self, min_val: float, max_val: float) -> None:
        """The shards differ even if all ranks have one seed."""
        seed = int(torch.randint(2**31, (), device="cpu")) + self._ranks.own
        generator = torch.Generator(self._routing.device).manual_seed(seed)
        for rows in self.split_embedding_weights():
            rows.uniform_(min_val, max_val, generator=generator)

    def assign_weights(self, tables: Sequence[torch.Tensor | None] | None) -> None:
        """Scatters whole tables, each from the lowest rank that gives it. One that none gives is kept."""
        shapes = list(zip(self.rows, self.dims, strict=True))
        given = self._ranks.together(lambda: tables_on_ranks.checked_tables(tables, shapes))
        has = self._ranks.gather([rows is not None for rows in given])
        local = self.split_embedding_weights()
        for shard in self.plan.shards:
            source = next((rank for rank, its in enumerate(has) if its[shard.table]), None)
            if source is not None:
                tables_on_ranks.scatter(self._ranks, shard, source, given[shard.table], local[shard.table])

    def full_weights(self, rank: int | None = None) -> list[torch.Tensor]:
        """Gathers copies of the whole tables on the CPU: on every rank, or on one, and the others get []."""
        ranks, local = self._ranks, self.split_embedding_weights()
        if any(other != rank for other in ranks.gather(rank)) or rank not in (None, *range(ranks.count)):
            raise Error(
                f"all ranks must name the same rank below {ranks.count}, or None; this one has {rank!r}"
            )
        shapes = zip(self.rows, self.dims, strict=True) if rank in (None, ranks.own) else ()
        wholes = ranks.together(lambda: [local[0].new_empty(shape, device="cpu") for shape in shapes])
        for shard in self.plan.shards:
            tables_on_ranks.gather(
                ranks, shard, rank, wholes[shard.table] if wholes else None, local[shard.table]
            )
        return wholes

    def get_learning_rate(self) -> float:
        return self._local.get_learning_rate()

    def set_learning_rate(self, lr: float) -> None:
        self.update_hyper_parameters({"lr": lr})

    def update_hyper_parameters(self, params_dict: Mapping[str, float]) -> None:
        """A bad value is refused now, since in a step it would stop only this rank's update."""
        optimizer = self._local._optimizer
        before = dict(optimizer.settings)
        try:
            self._local.update_hyper_parameters(params_dict)
            optimizer.check_settings()
        except Error:
            optimizer.settings = before
            raise

    def get_optimizer_step(self) -> int:
        return self._local.get_optimizer_step()

    def set_optimizer_step(self, step: int) -> None:
        self._local.set_optimizer_step(step)

    def extra_repr(self) -> str:
        return f"{self._whole.extra_repr()}, sharding={list(self.plan.sharding)}"

    def __getstate__(self) -> Any:
        raise Error("sharded tables cannot be copied or pickled; use save_checkpoint")

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        self._checked_device(fn(self.autograd_anchor.detach()).device)
        self._local._apply(fn)
        if self._local.current_device != self._routing.device:
            self._routing = Routing(self._ranks, self.plan, self._whole, self._local.current_device)
        return super()._apply(fn, recurse)  # type: ignore[no-untyped-call]

    def _facts(self) -> dict[str, torch.Tensor]:
        """The entries of a checkpoint that say what its tables are."""
        described = self._whole._extra_entries()
        return {name: described[name] for name in tables_on_ranks.FACTS} | {
            "feature_tables": torch.tensor(self.feature_table_map, device="cpu"),
            "pooling_mode": torch.tensor(self.pooling_mode.value, device="cpu"),
        }

    def _shard_of(self, name: str) -> Shard | None:
        """Of an entry such as "weights.3"."""
        return self._shards[int(name.partition(".")[2])]

    def get_extra_state(self) -> dict[str, torch.Tensor]:
        """The training module's entries, with views of this rank's shards for its tables and moments."""
        entries = dict(self._local.state_dict())
        del entries["autograd_anchor"]
        for name, whole in self._whole.state_dict().items():
            if "." in name:
                entries[name] = tables_on_ranks.as_checkpoint_entry(
                    entries[name], self._shard_of(name), whole.shape
                )
        return entries | self._facts()

    def set_extra_state(self, state: Mapping[str, torch.Tensor]) -> None:
        """Takes what `get_extra_state` gave on this rank, or the `state_dict` of a training module."""
        facts = self._facts()
        local = {name: entry for name, entry in self.get_extra_state().items() if name not in facts}
        if missing := [name for name in (*tables_on_ranks.FACTS, *local) if name not in state]:
            raise Error(f"the checkpoint lacks {', '.join(missing)}")
        tables_on_ranks.check_facts(state, facts)
        for name, ours in local.items():
            given = state[name]
            local[name] = (
                tables_on_ranks.local_part(name, given, ours, self._shard_of(name)) if "." in name else given
            )
        self._local.load_state_dict(local, strict=False)
