"""Sharded tables against one process on the combined batch, and against plain PyTorch."""

import contextlib
import copy
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from embedding_cases import OPTIMIZERS, assert_same_bits, gradient_for, pooled, random_tables, training
from ranks import Ranks
from sharded_cases import FEATURES, PLANS, SHAPES, batches_of, combined, sharded, specs_of
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import rushlight as rl
from rushlight.torch import EmbOptimType, PoolingMode, ShardedEmbeddingBags, SparseType

ONE_WIDTH = [(rows, 5) for rows, _ in SHAPES]
COUNTS = [1, 2, 3]


def _own_rows(batches, places, is_pooled):
    """Of the combined output."""
    if not is_pooled:
        return places[dist.get_rank()]
    sizes = [(len(offsets) - 1) // len(FEATURES) for _, offsets, _ in batches]
    return torch.arange(sum(sizes)).split(sizes)[dist.get_rank()]


def _compare_with_one_process(sharding, *, weighted=True, exact=False, device="cpu", **options):
    is_pooled = options.get("pooling_mode") is not PoolingMode.NONE
    shapes = SHAPES if is_pooled else ONE_WIDTH
    options |= {"feature_table_map": FEATURES, "learning_rate": 0.1, "eps": 1e-3}
    torch.manual_seed(0)
    alone = training(random_tables(shapes), **options)
    torch.manual_seed(dist.get_rank())
    module = sharded(sharding, shapes, device=device, **options)
    check = assert_same_bits if exact else torch.testing.assert_close
    rank, count = dist.get_rank(), dist.get_world_size()
    for step in range(4):
        batches = batches_of(step, shapes)
        (indices, offsets, weights), places = combined(batches)
        wanted = alone(indices, offsets, weights.requires_grad_() if weighted else None)
        gradient, own = gradient_for(wanted, step), _own_rows(batches, places, is_pooled)
        wanted.backward(gradient / count)

        own_indices, own_offsets, own_weights = (x.to(device) for x in batches[rank])
        dtype = (torch.int32, torch.int64)[(step + rank) % 2]
        output = module(
            own_indices.to(dtype), own_offsets, own_weights.requires_grad_() if weighted else None
        )
        check(output.cpu(), wanted[own])
        output.backward(gradient[own].to(device))
        if weighted:
            torch.testing.assert_close(own_weights.grad.cpu(), weights.grad[places[rank]] * count)
        check(module.full_weights(), alone.split_embedding_weights())
    assert module.get_optimizer_step() == 4


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("sharding", PLANS, ids=str)
@pytest.mark.parametrize("pooling", list(PoolingMode))
@pytest.mark.parametrize("weighted", [False, True])
def test_steps_equal_one_process(ranks_of, count, sharding, pooling, weighted):
    options = {"pooling_mode": pooling, "optimizer": EmbOptimType.EXACT_ADAGRAD}
    ranks_of(count).run(_compare_with_one_process, sharding, weighted=weighted, **options)


@pytest.mark.parametrize("sharding", ["table", "row", "auto"])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer(ranks_of, sharding, optimizer):
    ranks_of(3).run(_compare_with_one_process, sharding, optimizer=optimizer, max_norm=4, weight_decay=0.01)


@pytest.mark.parametrize("sharding", PLANS, ids=str)
def test_clipping_comes_after_the_average_and_before_the_mean(ranks_of, sharding):
    options = {"gradient_clipping": True, "max_gradient": 0.2, "pooling_mode": PoolingMode.MEAN}
    ranks_of(2).run(_compare_with_one_process, sharding, optimizer=EmbOptimType.ADAM, **options)


@pytest.mark.parametrize("sharding", ["table", "row", "column"])
@pytest.mark.parametrize("precision", [SparseType.FP16, SparseType.BF16])
def test_stochastic_rounding_does_not_depend_on_the_plan(ranks_of, sharding, precision):
    options = {"weights_precision": precision, "output_dtype": precision, "pooling_mode": PoolingMode.NONE}
    ranks_of(2).run(_compare_with_one_process, sharding, weighted=False, exact=True, **options)


@pytest.mark.real_gpu
@pytest.mark.parametrize("sharding", ["table", "row", "column"])
def test_nccl(sharding):
    with Ranks(min(torch.cuda.device_count(), 2), backend="nccl") as ranks:
        for pooling in PoolingMode:
            ranks.run(_compare_with_one_process, sharding, device="cuda", pooling_mode=pooling)


def _mean_of_a_bag_on_two_shards():
    module = ShardedEmbeddingBags(specs_of([(4, 1)]), "row", pooling_mode=PoolingMode.MEAN)
    module.assign_weights([torch.tensor([[1.0, 10, 100, 1000]]).t()])
    return module(torch.tensor([1, 3]), torch.tensor([0, 2])).item()


def test_a_mean_is_over_the_whole_bag(ranks_of):
    assert ranks_of(2).run(_mean_of_a_bag_on_two_shards) == [505, 505]


class Recommender(nn.Module):
    """It learns the per-sample weights too."""

    def __init__(self, bags):
        super().__init__()
        torch.manual_seed(1)
        self.bags, self.scale = bags, nn.Parameter(torch.tensor(0.5))
        self.top = nn.Linear(sum(SHAPES[table][1] for table in FEATURES), 1)

    def forward(self, indices, offsets, weights):
        return self.top(self.bags(indices, offsets, weights * self.scale)).square().sum()


def _train_under_ddp(sharding, **ddp_options):
    tables = [table.double().requires_grad_() for table in random_tables(SHAPES)]
    plain = Recommender(lambda *batch: pooled(tables, FEATURES, *batch, pooling="MEAN")).double()
    model = Recommender(sharded(sharding, learning_rate=0.01, pooling_mode=PoolingMode.MEAN))
    parallel = DistributedDataParallel(model, **ddp_options)
    optimizers = [
        torch.optim.SGD(each, 0.01) for each in (parallel.parameters(), [*plain.parameters(), *tables])
    ]
    for step in range(4):
        batches = batches_of(step)
        parallel(*batches[dist.get_rank()]).backward()
        (plain(*combined(batches)[0]) / dist.get_world_size()).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    ours = [*model.bags.full_weights(), model.scale, model.top.weight]
    torch.testing.assert_close(ours, [x.float() for x in (*tables, plain.scale, plain.top.weight)])


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("sharding", PLANS, ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"find_unused_parameters": True, "gradient_as_bucket_view": True}], ids=len
)
def test_inside_ddp_it_trains_as_plain_pytorch(ranks_of, count, sharding, options):
    ranks_of(count).run(_train_under_ddp, sharding, **options)


def _train_with_prefetch():
    plain, ahead = sharded(PLANS[-1]), sharded(PLANS[-1])
    batches = [batches_of(step)[dist.get_rank()] for step in range(5)]
    coming = ahead.prefetch(*batches[0])
    for step in range(4):
        reused = [x.clone() for x in batches[step + 1]]
        current, coming = coming, ahead.prefetch(*reused)
        for x in reused:
            x.zero_()
        outputs = plain(*batches[step]), ahead(current)
        assert_same_bits(*outputs)
        for output in outputs:
            output.backward(gradient_for(output, step))
    assert_same_bits(ahead.full_weights(), plain.full_weights())
    with pytest.raises(rl.Error, match="the module that made it"):
        plain(coming)
    is_last = dist.get_rank() == dist.get_world_size() - 1
    with pytest.raises(rl.Error, match="goes alone"):
        ahead(coming, batches[0][1] if is_last else None)
    if dist.get_world_size() > 1:
        with pytest.raises(rl.Error, match="in one order"):
            ahead(current if is_last else coming)
        ahead.set_learning_rate(1 if is_last else 2)
        with pytest.raises(rl.Error, match="in a hyper-parameter"):
            ahead(coming)
    ahead.set_learning_rate(1)
    weights = batches[0][2].half().requires_grad_()
    with torch.no_grad():
        coming = ahead.prefetch(*batches[0][:2], weights)
    ahead(coming).sum().backward()
    assert weights.grad.any()


@pytest.mark.parametrize("count", COUNTS)
def test_a_prefetched_batch_sees_the_update_before_it(ranks_of, count):
    ranks_of(count).run(_train_with_prefetch)


def _weights_on_one_rank():
    module, reference = sharded("row"), sharded("row")
    indices, offsets, weights = batches_of(0)[dist.get_rank()]
    given = weights.requires_grad_() if dist.get_rank() == 1 else None
    outputs = (
        module(indices, offsets, given),
        reference(indices, offsets, torch.ones(len(indices)) if given is None else weights.detach()),
    )
    assert_same_bits(*outputs)
    for output in outputs:
        output.sum().backward()
    assert_same_bits(module.full_weights(), reference.full_weights())
    return weights.grad is not None


def test_only_some_ranks_need_bring_weights(ranks_of):
    assert ranks_of(3).run(_weights_on_one_rank) == [False, True, False]


@contextlib.contextmanager
def _counting_traffic():
    """Lists the bytes that each exchange sends to other ranks, and forbids the other collective calls."""
    sent, exchange = [], dist.all_to_all_single

    def counted(received, given, received_sizes, sizes, *rest, **options):
        sent.append((sum(sizes) - sizes[dist.get_rank()]) * given.element_size())
        return exchange(received, given, received_sizes, sizes, *rest, **options)

    others = dict.fromkeys(["all_gather_object", "broadcast", "send", "recv", "all_reduce", "barrier"])
    with mock.patch.multiple(dist, all_to_all_single=counted, **others):
        yield sent


def _traffic_of_a_step(sharding, tables, pooling, weighted):
    batch, length = 7, 6
    module = ShardedEmbeddingBags(specs_of([(60, 9)] * tables), sharding, pooling_mode=pooling)
    indices = torch.arange(tables * batch * length) % length * 10  # as many in each shard
    with _counting_traffic() as sent:
        output = module(
            indices, torch.arange(0, len(indices) + 1, length), torch.ones(len(indices)) if weighted else None
        )
        output.sum().backward()
    return sent, module.plan.bytes_per_step(batch, length, weighted=weighted)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("sharding", ["table", "row", "column"])
@pytest.mark.parametrize("tables", [1, 40])
@pytest.mark.parametrize(
    ("pooling", "weighted", "calls"),
    [(PoolingMode.SUM, False, 6), (PoolingMode.MEAN, True, 7), (PoolingMode.NONE, False, 5)],
)
def test_a_step_makes_fixed_calls_with_the_predicted_bytes(
    ranks_of, count, sharding, tables, pooling, weighted, calls
):
    results = ranks_of(count).run(_traffic_of_a_step, sharding, tables, pooling, weighted)
    assert [len(sent) for sent, _ in results] == [calls] * count
    assert sum(sum(sent) for sent, _ in results) == results[0][1]


def _train_in_a_subgroup():
    group = dist.new_group([1, 2])
    if dist.get_rank() == 0:
        with pytest.raises(rl.Error, match="not a member"):
            ShardedEmbeddingBags(specs_of([(4, 2)]), process_group=group)
        return None
    module = ShardedEmbeddingBags(specs_of([(4, 2)]), "row", group, learning_rate=1)
    module.assign_weights([torch.ones(4, 2)] if dist.get_rank() == 2 else None)
    module(torch.tensor([0, dist.get_rank()]), torch.tensor([0, 2])).sum().backward()
    return [table[:, 0].tolist() for table in module.full_weights(rank=1)]


def test_a_subgroup(ranks_of):
    assert ranks_of(3).run(_train_in_a_subgroup) == [None, [], [[0, 0.5, 0.5, 1]]]


def _start_at_random():
    torch.manual_seed(0)
    module = ShardedEmbeddingBags(specs_of([(6, 4), (0, 3)]), "column")
    module.init_embedding_weights_uniform(1, 2)
    table, empty = module.full_weights()
    assert len(table.unique()) == 24
    assert 1 <= table.min() < table.max() < 2
    assert empty.shape == (0, 3)
    assert [list(x.shape) for x in module.split_embedding_weights()] == [[6, 2], [0, 2 - dist.get_rank()]]
    with pytest.raises(rl.Error, match="cannot be copied"):
        copy.deepcopy(module)


def test_ranks_with_one_seed_start_with_different_shards(ranks_of):
    ranks_of(2).run(_start_at_random)


def _freeze_and_compile():
    module = sharded("auto")
    indices, offsets, weights = batches_of(0)[dist.get_rank()]
    compiled = torch.compile(lambda: module(indices, offsets) * 2, backend="eager")
    assert_same_bits(compiled(), module(indices, offsets) * 2)
    module.requires_grad_(False)
    assert not module(indices, offsets).requires_grad
    with pytest.raises(rl.Error, match="frozen"):
        module(indices, offsets, weights.requires_grad_(dist.get_rank() == 0))
    assert module.to(torch.bfloat16).full_weights()[0].dtype == torch.bfloat16


def test_it_can_be_frozen_converted_and_compiled(ranks_of):
    ranks_of(2).run(_freeze_and_compile)
