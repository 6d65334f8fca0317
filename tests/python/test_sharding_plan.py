"""Plans for sharded tables, which need no process group."""

import random

import numpy as np
import pytest
from embedding_cases import OPTIMIZERS
from sharded_cases import specs_of

import rushlight as rl
from rushlight.torch import EmbOptimType, Shard, plan_sharding

ROWWISE = {"optimizer": EmbOptimType.EXACT_ROWWISE_ADAGRAD}


def _loads(plan):
    return [plan.bytes_of_rank(rank) for rank in range(plan.ranks)]


def test_explicit_plans_cut_evenly_and_print():
    plan = plan_sharding(specs_of([(7, 4), (2, 5), (1000, 3)]), 3, ["row", "column", "table"])
    assert repr(plan).splitlines() == [
        "rank 0: 64 B",
        "  table 0 (row): rows 0:3, columns 0:4, 48 B",
        "  table 1 (column): rows 0:2, columns 0:2, 16 B",
        "rank 1: 48 B",
        "  table 0 (row): rows 3:5, columns 0:4, 32 B",
        "  table 1 (column): rows 0:2, columns 2:4, 16 B",
        "rank 2: 12.04 kB",
        "  table 0 (row): rows 5:7, columns 0:4, 32 B",
        "  table 1 (column): rows 0:2, columns 4:5, 8 B",
        "  table 2 (table): rows 0:1000, columns 0:3, 12 kB",
    ]


def test_a_table_with_few_rows_has_few_shards():
    assert plan_sharding(specs_of([(2, 8)]), 3, "row").shards == (
        Shard(0, 0, 0, 1, 0, 8),
        Shard(0, 1, 1, 1, 0, 8),
    )


def test_auto_cuts_no_more_tables_than_it_must():
    assert plan_sharding(specs_of([(1000, 64)] * 32), 8).sharding == ("table",) * 32
    assert plan_sharding(specs_of([(1000, 64)] * 5), 2).sharding == ("table",) * 4 + ("column",)
    assert plan_sharding(specs_of([(1000, 64)] * 5), 2, **ROWWISE).sharding == ("table",) * 4 + ("row",)


def test_auto_balances_lookups_too():
    specs = specs_of([(1000, 64)] * 4)
    owners = [shard.rank for shard in plan_sharding(specs, 2, expected_lookups=[50, 1, 50, 1]).shards]
    assert owners[0] != owners[2]
    assert owners[1] != owners[3]
    assert plan_sharding(
        specs[:3], 2, expected_lookups=np.array([500, 1, 1]), memory_budget=[np.int64(10**9)] * 2
    ).sharding == ("row", "table", "table")


@pytest.mark.parametrize("seed", range(40))
def test_auto_covers_each_table_within_a_tight_budget(seed):
    draw = random.Random(seed)
    shapes = [
        (int(10 ** draw.uniform(0, 9)), draw.choice([1, 16, 100, 128])) for _ in range(draw.randint(1, 30))
    ]
    shapes.append((10**7, 64))
    ranks, optimizer = draw.choice([1, 2, 3, 8, 64]), draw.choice(OPTIMIZERS)
    options = {"optimizer": optimizer, "expected_lookups": [10 ** draw.uniform(0, 2) for _ in shapes]}
    total = plan_sharding(specs_of(shapes), 1, **options).bytes_of_rank(0)
    shares = [draw.choice([1, 1, 3]) for _ in range(ranks)]
    budgets = [1.01 * total * share / sum(shares) for share in shares]
    plan = plan_sharding(specs_of(shapes), ranks, memory_budget=budgets, **options)
    assert all(load <= budget for load, budget in zip(_loads(plan), budgets, strict=True))
    assert sum(_loads(plan)) == total
    for table, (rows, width) in enumerate(shapes):
        shards = [shard for shard in plan.shards if shard.table == table]
        assert sum(shard.rows * shard.columns for shard in shards) == rows * width
        assert (shards[-1].first_row + shards[-1].rows, shards[-1].first_column + shards[-1].columns) == (
            rows,
            width,
        )
        assert len({shard.rank for shard in shards}) == len(shards)
    assert "column" not in plan.sharding or optimizer.name in ("EXACT_SGD", "EXACT_ADAGRAD", "ADAM")
    assert max(_loads(plan_sharding(specs_of(shapes), ranks, **options))) <= 1.5 * total / ranks


@pytest.mark.parametrize(
    ("message", "options"),
    [
        (
            "table 0 cannot be sharded by column, since EXACT_ROWWISE_ADAGRAD",
            {"sharding": "column", **ROWWISE},
        ),
        ("since LAMB needs whole rows", {"sharding": "column", "optimizer": EmbOptimType.LAMB}),
        ("table 1 .* since max_norm", {"sharding": ["row", "column"], "max_norm": 1}),
        ("sharding has 1 entries, but there are 2 tables", {"sharding": ["row"]}),
        ("sharding must be one of", {"sharding": None}),
        ("needs 4000 bytes on rank 0, which has 3000 left", {"sharding": "table", "memory_budget": 3000}),
        ("all tables take 4400 bytes", {"memory_budget": 2000}),
        ("memory_budget must be a number", {"memory_budget": "1 GB"}),
        ("expected_lookups has 3 entries, but there are 2 features", {"expected_lookups": [1, 2, 3]}),
        ("expected_lookups must be", {"expected_lookups": float("nan")}),
    ],
)
def test_refusals(message, options):
    with pytest.raises(rl.Error, match=message):
        plan_sharding(specs_of([(100, 10), (10, 10)]), 2, **options)
