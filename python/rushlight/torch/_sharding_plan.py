"""Which rank holds which part of which table."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import torch

from rushlight._errors import Error
from rushlight.torch._embedding_enums import EmbOptimType, PoolingMode
from rushlight.torch._embedding_training import SplitTableBatchedEmbeddingBagsCodegen

_HEADER_BYTES = 64
_KINDS = "table", "row", "column", "auto"
_ELEMENTWISE = EmbOptimType.EXACT_SGD, EmbOptimType.EXACT_ADAGRAD, EmbOptimType.ADAM
_TOLERATED_LOAD = 1.1  # of a rank's fair share, before "auto" cuts a table
_LEAST_COLUMNS = 16  # a cache line of float32


class Shard(NamedTuple):
    """Some rows or some columns of a table, on one rank of the process group."""

    table: int
    rank: int
    first_row: int
    rows: int
    first_column: int
    columns: int


def _for_each(name: str, given: Any, count: int, what: str) -> list[Any]:
    """From one value, or a sequence with one for each."""
    given = given.tolist() if hasattr(given, "tolist") else given  # NumPy's or PyTorch's
    values = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given] * count
    if len(values) != count:
        raise Error(f"{name} has {len(values)} entries, but there are {count} {what}")
    return values


def _amounts(name: str, given: Any, count: int, what: str) -> list[float]:
    values = _for_each(name, given, count, what)
    if not all(isinstance(value, Real) and float(value) >= 0 for value in values):
        raise Error(f"{name} must be a number that is not negative, or one for each of the {what}: {given!r}")
    return list(map(float, values))


def _size_text(count: float) -> str:
    unit = min(int(math.log10(max(count, 1))) // 3, 4)
    return f"{count / 1000**unit:.4g} {('B', 'kB', 'MB', 'GB', 'TB')[unit]}"


@dataclass(frozen=True)
class _Tables:
    """What a plan needs to know of the tables."""

    rows: tuple[int, ...]
    widths: tuple[int, ...]
    features: tuple[int, ...]
    lookups: tuple[float, ...]  # the mean length of each feature's bags
    is_pooled: bool
    bytes_per_element: int  # with the optimizer's state
    bytes_per_row: int  # besides those

    def bytes_of(self, shard: Shard) -> int:
        return shard.rows * (shard.columns * self.bytes_per_element + self.bytes_per_row)

    def whole(self, table: int) -> Shard:
        return Shard(table, 0, 0, self.rows[table], 0, self.widths[table])


@dataclass(frozen=True, repr=False)
class ShardingPlan:
    """Only `plan_sharding` and the module make one. Print it to see each rank's shards."""

    __module__ = "rushlight.torch"

    ranks: int
    shards: tuple[Shard, ...]  # by table, and then by rank
    sharding: tuple[str, ...]  # "table", "row" or "column", for each table
    _tables: _Tables

    def bytes_of_rank(self, rank: int) -> int:
        """Of its shards, with their optimizer state."""
        return sum(self._tables.bytes_of(shard) for shard in self.shards if shard.rank == rank)

    def bytes_per_step(
        self, batch_size: int, lookups: float | Sequence[float] | None = None, *, weighted: bool = False
    ) -> int:
        """What all ranks together send in a training step, if each has a batch of this size.

        `lookups` is the mean length of a bag, or of each feature's; by default the plan's `expected_lookups`.
        """
        tables, batch_size = self._tables, operator.index(batch_size)
        lengths = _amounts(
            "lookups", tables.lookups if lookups is None else lookups, len(tables.features), "features"
        )
        counts = [0] * len(tables.rows)
        for shard in self.shards:
            counts[shard.table] += 1
        index_bytes = (8 if max(shard.rows for shard in self.shards) > 2**31 else 4) + 4 * weighted
        sent = 2.0 * _HEADER_BYTES * self.ranks
        for table, length in zip(tables.features, lengths, strict=True):
            count, kind = counts[table], self.sharding[table]
            sent += 16 * count + index_bytes * batch_size * length * (count if kind == "column" else 1)
            if tables.is_pooled:
                sent += 4 * batch_size * (count + 2 * tables.widths[table] * (count if kind == "row" else 1))
            else:
                sent += 8 * batch_size * length * tables.widths[table]
        return round((self.ranks - 1) * sent)

    def __repr__(self) -> str:
        lines = []
        for rank in range(self.ranks):
            lines.append(f"rank {rank}: {_size_text(self.bytes_of_rank(rank))}")
            lines += [
                f"  table {s.table} ({self.sharding[s.table]}): rows {s.first_row}:{s.first_row + s.rows}, "
                f"columns {s.first_column}:{s.first_column + s.columns}, "
                f"{_size_text(self._tables.bytes_of(s))}"
                for s in self.shards
                if s.rank == rank
            ]
        return "\n".join(lines)


class _Planner:
    """Places one table at a time. A rank's load is the larger of its two shares: of bytes, and of lookups."""

    def __init__(self, tables: _Tables, budgets: Sequence[float], *, may_cut_columns: bool) -> None:
        self.tables, self.budgets, self.may_cut_columns = tables, budgets, may_cut_columns
        self.ranks = range(len(budgets))
        self.lookups = [0.0] * len(tables.rows)
        for table, length in zip(tables.features, tables.lookups, strict=True):
            self.lookups[table] += length
        wholes = [tables.whole(table) for table in range(len(tables.rows))]
        self.total_bytes = sum(map(tables.bytes_of, wholes))
        self.fair_work = sum(map(self._work_of, wholes)) / len(budgets) or 1
        room = budgets if 0 < sum(budgets) < math.inf else [1] * len(budgets)
        self.fair_bytes = [self.total_bytes * own / sum(room) or 1 for own in room]
        self.held = [0] * len(budgets)
        self.work = [0.0] * len(budgets)

    def _work_of(self, shard: Shard) -> float:
        """The numbers that it reads for a sample."""
        return self.lookups[shard.table] * shard.columns * shard.rows / max(self.tables.rows[shard.table], 1)

    def size_of(self, table: int) -> float:
        whole = self.tables.whole(table)
        share_of_bytes = self.tables.bytes_of(whole) * len(self.ranks) / max(self.total_bytes, 1)
        return max(share_of_bytes, self._work_of(whole) / self.fair_work)

    def _load_with(self, shard: Shard, rank: int) -> float:
        held = self.held[rank] + self.tables.bytes_of(shard)
        if held > self.budgets[rank]:
            return math.inf
        return max(held / self.fair_bytes[rank], (self.work[rank] + self._work_of(shard)) / self.fair_work)

    def _cut(self, table: int, kind: str, sizes: dict[int, int]) -> list[Shard]:
        """`sizes` has each rank's number of rows or of columns."""
        whole, shards, first = self.tables.whole(table), [], 0
        for rank, size in sorted(sizes.items()):
            place = (
                {"first_column": first, "columns": size}
                if kind == "column"
                else {"first_row": first, "rows": size}
            )
            shards.append(whole._replace(rank=rank, **place))
            first += size
        return shards

    def _cut_evenly(self, table: int, kind: str, count: int) -> list[Shard]:
        """On the ranks that would be the least loaded."""
        extent = self.tables.widths[table] if kind == "column" else self.tables.rows[table]
        count = max(min(count, extent), 1)
        largest = self._cut(table, kind, {0: -(-extent // count)})[0]
        ranks = sorted(sorted(self.ranks, key=lambda rank: self._load_with(largest, rank))[:count])
        return self._cut(
            table, kind, {rank: extent // count + (i < extent % count) for i, rank in enumerate(ranks)}
        )

    def _cut_to_fit(self, table: int) -> list[Shard]:
        """By rows, into whatever room is left."""
        left, sizes = self.tables.rows[table], {}
        row_bytes = self.tables.bytes_of(self.tables.whole(table)._replace(rows=1))
        for rank in sorted(self.ranks, key=lambda rank: self.held[rank] - self.budgets[rank]):
            sizes[rank] = int(min(left, (self.budgets[rank] - self.held[rank]) / row_bytes))
            left -= sizes[rank]
        sizes[max(sizes, key=sizes.__getitem__)] += left
        return self._cut(table, "row", {rank: size for rank, size in sizes.items() if size})

    def _choices(self, table: int) -> Iterator[tuple[str, list[Shard]]]:
        """From the fewest shards to the most. Columns repeat a bag's indices, and rows its pooled sum."""
        yield "table", self._cut_evenly(table, "table", 1)
        width = self.tables.widths[table]
        rows_cost_more = self.tables.is_pooled and self.lookups[
            table
        ] < 2 * width * self.tables.features.count(table)
        for count in (
            min(2**power, len(self.ranks)) for power in range(1, (len(self.ranks) - 1).bit_length() + 1)
        ):
            by_columns = self.may_cut_columns and rows_cost_more and width >= count * _LEAST_COLUMNS
            kind = "column" if by_columns else "row"
            yield kind, self._cut_evenly(table, kind, count)

    def _peak_with(self, shards: Sequence[Shard]) -> float:
        return max(self._load_with(shard, shard.rank) for shard in shards)

    def _choose(self, table: int) -> tuple[str, list[Shard]]:
        """A table is cut only if that is worth more than the tolerance."""
        choices = list(self._choices(table))
        least = min(self._peak_with(shards) for _, shards in choices)
        if least == math.inf:
            return "row", self._cut_to_fit(table)
        return next(
            choice for choice in choices if self._peak_with(choice[1]) <= max(least, 1) * _TOLERATED_LOAD
        )

    def place(self, table: int, kind: str) -> tuple[str, list[Shard]]:
        if kind == "auto":
            kind, shards = self._choose(table)
        else:
            shards = self._cut_evenly(table, kind, 1 if kind == "table" else len(self.ranks))
        for shard in shards:
            needed, budget = self.tables.bytes_of(shard), self.budgets[shard.rank]
            if self.held[shard.rank] + needed > budget:
                raise Error(
                    f"table {table}, sharded by {kind}, needs {needed} bytes on rank {shard.rank}, which has "
                    f"{budget - self.held[shard.rank]:.0f} left of its memory_budget; all tables take "
                    f"{self.total_bytes} bytes with their optimizer state"
                )
            self.held[shard.rank] += needed
            self.work[shard.rank] += self._work_of(shard)
        return kind, shards


def describe_whole(embedding_specs: Any, options: dict[str, Any]) -> SplitTableBatchedEmbeddingBagsCodegen:
    """The module that one process would have, with no memory. Making it checks the arguments."""
    options = options | {"device": "meta"}
    return SplitTableBatchedEmbeddingBagsCodegen(embedding_specs, **options)


def _tables_of(whole: SplitTableBatchedEmbeddingBagsCodegen, expected_lookups: Any) -> _Tables:
    lookups = _amounts("expected_lookups", expected_lookups, len(whole.feature_table_map), "features")
    if math.inf in lookups:
        raise Error("expected_lookups must be finite")
    moment_ranks = [moment.ndim for moment in whole._optimizer.states[0]]
    return _Tables(
        tuple(whole.rows),
        tuple(whole.dims),
        tuple(whole.feature_table_map),
        tuple(lookups),
        whole.pooling_mode is not PoolingMode.NONE,
        whole.weights_precision.bit_rate() // 8 + 4 * moment_ranks.count(2),
        4 * moment_ranks.count(1),
    )


def plan_for(
    whole: SplitTableBatchedEmbeddingBagsCodegen,
    ranks: int,
    sharding: Any,
    memory_budget: Any,
    expected_lookups: Any,
) -> ShardingPlan:
    if operator.index(ranks) < 1:
        raise Error(f"there must be at least one rank, not {ranks}")
    kinds = _for_each("sharding", sharding, len(whole.rows), "tables")
    needs_rows = "max_norm" if whole._optimizer.settings["max_norm"] else None
    needs_rows = needs_rows if whole.optimizer in _ELEMENTWISE else whole.optimizer.name
    for table, kind in enumerate(kinds):
        if kind not in _KINDS:
            raise Error(
                f"sharding must be one of {', '.join(map(repr, _KINDS))}, or one for each table, not {kind!r}"
            )
        if kind == "column" and needs_rows:
            raise Error(
                f"table {table} cannot be sharded by column, since {needs_rows} needs whole rows; "
                "use 'row', 'table' or 'auto'"
            )
    tables = _tables_of(whole, expected_lookups)
    budgets = _amounts("memory_budget", math.inf if memory_budget is None else memory_budget, ranks, "ranks")
    planner = _Planner(tables, budgets, may_cut_columns=not needs_rows)
    # Those with the least freedom come first, and among them the largest.
    freedom = {"row": 0, "column": 0, "table": 1, "auto": 2}
    order = sorted(range(len(kinds)), key=lambda table: (freedom[kinds[table]], -planner.size_of(table)))
    placed = sorted((table, *planner.place(table, kinds[table])) for table in order)
    shards = tuple(shard for _, _, shards in placed for shard in shards)
    return ShardingPlan(ranks, shards, tuple(kind for _, kind, _ in placed), tables)


def plan_sharding(
    embedding_specs: Sequence[tuple[int, int, Any, Any]],
    ranks: int,
    sharding: str | Sequence[str] = "auto",
    *,
    memory_budget: float | Sequence[float] | None = None,
    expected_lookups: float | Sequence[float] = 1,
    **options: Any,
) -> ShardingPlan:
    """The plan that ShardedEmbeddingBags would make on this many ranks. It needs no process group."""
    with torch.random.fork_rng(devices=[]):
        whole = describe_whole(embedding_specs, options)
    return plan_for(whole, ranks, sharding, memory_budget, expected_lookups)
