"""One rank's training step on sharded embeddings, in Rushlight and in TorchRec."""

# PyTorch is only partly annotated.
# mypy: no-warn-return-any, allow-untyped-calls

import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from bag_cases import Engine, Shape, ShardedCase
from bag_workloads import EPS, LEARNING_RATE, Batch, batches, let_fbgemm_see_the_cpu, library_of
from contenders import import_rushlight
from torch import Tensor, distributed

INDEX_DTYPE = torch.int32  # a little faster than int64 in TorchRec


class Inputs(NamedTuple):
    batches: list[Batch]
    gradient: Tensor  # of the output


class Workload(NamedTuple):
    step: Callable[..., Any]
    argument_sets: Sequence[Sequence[Any]]
    in_table_order: Callable[[Any], Tensor]  # of a step's result


def join(rank: int, ranks: int, store: Path, threads: int) -> None:
    os.environ.update(GLOO_SOCKET_IFNAME="lo", FBGEMM_TBE_MAX_NUM_THREADS=str(threads))
    torch.set_num_threads(threads)
    distributed.init_process_group("gloo", store.as_uri(), world_size=ranks, rank=rank)


def most_of_any_rank(value: float) -> float:
    most = torch.tensor(value, dtype=torch.float64)
    distributed.all_reduce(most, distributed.ReduceOp.MAX)
    return most.item()


def inputs(shape: Shape) -> Inputs:
    """Each rank has its own."""
    rank = distributed.get_rank()
    gradient = torch.randn(shape.batch, sum(shape.widths), generator=torch.Generator().manual_seed(rank))
    return Inputs(batches(shape, INDEX_DTYPE, seed=rank), gradient)


def _fill(shard: Tensor, shape: Shape, table: int, first_row: int, first_column: int) -> None:
    """Each table is an outer product, so that a shard is made in place, whatever the cut."""
    generator = torch.Generator().manual_seed(table)
    down, across = (torch.rand(n, generator=generator) - 0.5 for n in (shape.rows, shape.widths[table]))
    rows, columns = shard.shape
    torch.outer(down[first_row:][:rows], across[first_column:][:columns], out=shard.detach())


def load_rushlight(threads: int) -> Any:
    import_rushlight().set_num_threads(threads)
    return library_of(Engine.RUSHLIGHT)


def in_rushlight(library: Any, case: ShardedCase, own: Inputs) -> tuple[Workload, Any]:
    """Gives the plan too."""
    shape = case.shape
    place = library.EmbeddingLocation.HOST, library.ComputeDevice.CPU
    module = library.ShardedEmbeddingBags(
        [(shape.rows, width, *place) for width in shape.widths],
        case.sharding,
        optimizer=getattr(library.EmbOptimType, case.optimizer),
        learning_rate=LEARNING_RATE,
        eps=EPS,
    )
    weights = module.split_embedding_weights()
    for shard in module.plan.shards:
        if shard.rank == distributed.get_rank():
            _fill(weights[shard.table], shape, shard.table, shard.first_row, shard.first_column)

    def step(indices: Tensor, offsets: Tensor) -> Tensor:
        output = module(indices, offsets)
        output.backward(own.gradient)
        return output

    return Workload(step, own.batches, lambda output: output), module.plan


def _cut(plans: Any, sharding: str, ranks: list[int]) -> Any:
    if sharding == "table":
        return plans.table_wise(ranks[0], compute_kernel="fused")
    if sharding == "row":
        return plans.row_wise(compute_kernel="fused")
    return plans.column_wise(ranks, compute_kernel="fused")


def _fuse_optimizer(torchrec: Any, bags: Any, optimizer: str) -> None:
    kind, options = {
        "EXACT_SGD": (torch.optim.SGD, {}),
        "EXACT_ADAGRAD": (torch.optim.Adagrad, {"eps": EPS}),
        "EXACT_ROWWISE_ADAGRAD": (torchrec.optim.RowWiseAdagrad, {"eps": EPS}),
    }[optimizer]
    fuse = importlib.import_module("torchrec.optim.apply_optimizer_in_backward").apply_optimizer_in_backward
    fuse(kind, bags.parameters(), {"lr": LEARNING_RATE, **options})


def _distributed_model(torchrec: Any, case: ShardedCase, placement: dict[str, list[int]]) -> Any:
    configs = [
        torchrec.EmbeddingBagConfig(case.shape.rows, width, name, feature_names=[name])
        for name, width in zip(placement, case.shape.widths, strict=True)
    ]
    bags = torchrec.EmbeddingBagCollection(configs, device=torch.device("meta"))
    _fuse_optimizer(torchrec, bags, case.optimizer)
    sharder = torchrec.distributed.embeddingbag.EmbeddingBagCollectionSharder(
        {"embedding_table_index_type": INDEX_DTYPE, "embedding_table_offset_type": INDEX_DTYPE}
    )
    plans = torchrec.distributed.sharding_plan
    cuts = {name: _cut(plans, case.sharding, ranks) for name, ranks in placement.items()}
    plan = plans.construct_module_sharding_plan(bags, cuts, sharder, device_type="cpu")
    return torchrec.distributed.DistributedModelParallel(
        bags,
        device=torch.device("cpu"),
        plan=torchrec.distributed.types.ShardingPlan({"": plan}),
        sharders=[sharder],
    )


def in_torchrec(case: ShardedCase, placement: Sequence[list[int]], own: Inputs) -> Workload:
    """`placement` has the ranks of each table's shards."""
    let_fbgemm_see_the_cpu()
    torchrec: Any = importlib.import_module("torchrec")
    names = [f"table_{table}" for table in range(len(placement))]
    model = _distributed_model(torchrec, case, dict(zip(names, placement, strict=True)))
    state = model.state_dict()
    for table, name in enumerate(names):
        for shard in state[f"embedding_bags.{name}.weight"].local_shards():
            _fill(shard.tensor, case.shape, table, *shard.metadata.shard_offsets)
    features = [
        (torchrec.KeyedJaggedTensor(names, indices, lengths=offsets.diff(), offsets=offsets).sync(),)
        for indices, offsets in own.batches
    ]
    # TorchRec may order its output by rank. The gradient is reordered once, so that no step pays for that.
    with torch.no_grad():
        order = model(*features[0]).wait().keys()
    parts = dict(zip(names, own.gradient.split(case.shape.widths, dim=1), strict=True))
    gradient = torch.cat([parts[name] for name in order], dim=1)

    def step(batch: Any) -> Any:
        output = model(batch).wait()
        output.values().backward(gradient)
        return output

    return Workload(step, features, lambda output: torch.cat([output[name] for name in names], dim=1))
