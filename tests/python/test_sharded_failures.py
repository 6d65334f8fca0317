"""Bad input on one rank, and ranks that die."""

import os
import signal
import warnings

import pytest
import torch
import torch.distributed as dist
from embedding_cases import assert_same_bits, random_tables, training
from ranks import Ranks
from sharded_cases import FEATURES, PLANS, SHAPES, batches_of, sharded, specs_of, train, train_alone
from torch.distributed.checkpoint import filesystem

import rushlight as rl
from rushlight.torch import (
    BoundsCheckMode,
    BoundsWarning,
    EmbOptimType,
    ShardedEmbeddingBags,
    latest_checkpoint,
    load_checkpoint,
    save_checkpoint,
)


def _with(tensor, position, value):
    return tensor.index_put((torch.tensor(position),), torch.tensor(value))


SPOILERS = {
    "index 9 at .* is out of range for a table of 9 rows .* of feature 4": lambda i, o, w: (
        _with(i, -1, 9),
        o,
        w,
    ),
    "index -1 at": lambda i, o, w: (_with(i, 0, -1), o, w),
    r"offsets\[2\].* is 900000": lambda i, o, w: (i, _with(o, 2, 900000), w),
    "needs the batch size times 5 features": lambda i, o, w: (i, o[1:], w),
    "indices must be a vector of int32 or int64": lambda i, o, w: (i.float(), o, w),
    "per_sample_weights is float32": lambda i, o, w: (i, o, w[1:]),
    "must be PyTorch's tensors, but are list": lambda i, o, w: (i.tolist(), o, w),
    "per_sample_weights: expected a tensor": lambda i, o, w: (i, o, "heavy"),
}


def _bring_bad_input(sharding, message):
    module = sharded(sharding)
    batch = batches_of(0)[dist.get_rank()]
    for call in module, module.prefetch:
        with pytest.raises(rl.Error, match=f"^rank 1: .*{message}"):
            call(*SPOILERS[message](*batch) if dist.get_rank() == 1 else batch)
    assert_same_bits(module.full_weights(), random_tables(SHAPES))
    module(*batch).sum().backward()
    assert module.get_optimizer_step() == 1


@pytest.mark.parametrize("sharding", ["table", "row", "column"])
@pytest.mark.parametrize("message", SPOILERS)
def test_bad_input_on_one_rank_raises_on_all(ranks_of, sharding, message):
    ranks_of(3).run(_bring_bad_input, sharding, message)


def _repair_bad_input(sharding, mode):
    module = sharded(sharding, bounds_check_mode=mode)
    alone = training(random_tables(SHAPES), feature_table_map=FEATURES, bounds_check_mode=mode)
    indices, offsets, weights = batches_of(0)[dist.get_rank()]
    if dist.get_rank() == 1:
        indices, offsets = _with(_with(indices, 3, 50), 5, -7), _with(offsets, -3, 900000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.testing.assert_close(module(indices, offsets, weights), alone(indices, offsets, weights))
    assert_same_bits(module.bounds_check_warning, alone.bounds_check_warning)
    return sum(each.category is BoundsWarning and "Sharded" in str(each.message) for each in caught)


@pytest.mark.parametrize("sharding", PLANS, ids=str)
@pytest.mark.parametrize(("mode", "warned"), [(BoundsCheckMode.WARNING, 1), (BoundsCheckMode.IGNORE, 0)])
def test_the_other_bounds_modes_repair_as_one_process_does(ranks_of, sharding, mode, warned):
    assert ranks_of(2).run(_repair_bad_input, sharding, mode) == [0, warned]


def _construct_differently(message, shapes=SHAPES, **options):
    shapes, options = (shapes, options) if dist.get_rank() == 1 else (SHAPES, {})
    with pytest.raises(rl.Error, match=message):
        ShardedEmbeddingBags(specs_of(shapes), **options)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("differ in embedding_specs", {"shapes": SHAPES[:2]}),
        ("differ in optimizer", {"optimizer": EmbOptimType.ADAM}),
        ("differ in learning_rate", {"learning_rate": 0.5}),
        ("differ in the plan", {"sharding": "column"}),
        ("rank 1: learning_rate must be finite", {"learning_rate": -1}),
        ("rank 1: sharding must be one of", {"sharding": "rows"}),
        ("rank 1: .*unexpected keyword", {"learning_rat": 1}),
        ("rank 1: the tables are on meta", {"device": "meta"}),
    ],
)
def test_arguments_that_differ_raise_on_all(ranks_of, message, options):
    ranks_of(2).run(_construct_differently, message, **options)


def _fall_out_of_step():
    module, is_odd = sharded("row"), dist.get_rank() == 1
    batch = batches_of(0)[dist.get_rank()]
    with torch.set_grad_enabled(is_odd), pytest.raises(rl.Error, match="ranks 0 and 1 differ"):
        module(*batch)
    output = module(*batch)
    with pytest.raises(rl.Error, match="learning_rate must be finite"):
        module.set_learning_rate(float("nan"))
    output.sum().backward()
    with pytest.raises(RuntimeError, match="a second time"):
        output.sum().backward()
    skipped, twin = module(*batch), sharded("row")
    with pytest.raises(rl.Error, match="rank 0 has come to a new batch, but rank 1 to a backward pass"):
        skipped.sum().backward() if is_odd else module(*batch)
    twin(*batch).sum().backward()
    with pytest.raises(rl.Error, match="differ in the module that they call"):
        (twin if is_odd else module)(*batch)
    with pytest.raises(rl.Error, match=r"rank 1: table 0 needs dense floats of the shape \[11, 3\]"):
        module.assign_weights(random_tables(SHAPES[::-1] if is_odd else SHAPES))
    with pytest.raises(rl.Error, match="all ranks must name the same rank"):
        module.full_weights(dist.get_rank())
    module.set_learning_rate(0.5 if is_odd else 0.25)
    with pytest.raises(rl.Error, match="ranks 0 and 1 differ"):
        module(*batch)
    assert module.get_optimizer_step() == 1


def test_ranks_that_fall_out_of_step_are_told(ranks_of):
    ranks_of(2).run(_fall_out_of_step)


def test_it_needs_a_process_group():
    with pytest.raises(rl.Error, match="init_process_group"):
        ShardedEmbeddingBags(specs_of(SHAPES))


def _stop_rank_one(signal_number):
    if dist.get_rank() == 1:
        os.kill(os.getpid(), signal_number)


def _train_until_a_rank_stops(folder, moment, signal_number):
    module = sharded("row", optimizer=EmbOptimType.ADAM)
    train(module, range(2))
    save_checkpoint({"bags": module, "step": 2}, folder)
    train(module, [2])
    if moment == "save":
        write = filesystem._write_item

        def write_and_stop(transforms, stream, data, item, *rest):
            if "weights.2" in item.index.fqn:
                _stop_rank_one(signal_number)
            return write(transforms, stream, data, item, *rest)

        filesystem._write_item = write_and_stop
        save_checkpoint({"bags": module, "step": 3}, folder)
    output = module(*batches_of(0)[dist.get_rank()])
    _stop_rank_one(signal_number)
    output.sum().backward()


def _resume(folder):
    state = {"bags": sharded("column", seed=9, optimizer=EmbOptimType.ADAM), "step": 0}
    load_checkpoint(state, folder)
    train(state["bags"], range(state["step"], 5))
    save_checkpoint(state, folder)
    return state["bags"].full_weights()


@pytest.mark.parametrize(
    ("moment", "signal_number"),
    [("step", signal.SIGKILL), ("step", signal.SIGSTOP), ("save", signal.SIGKILL)],
)
def test_when_a_rank_dies_the_others_fail_and_the_job_resumes(ranks_of, tmp_path, moment, signal_number):
    with Ranks(3, timeout=60 if signal_number == signal.SIGKILL else 8) as ranks:
        outcomes = ranks.outcomes(_train_until_a_rank_stops, tmp_path, moment, signal_number, silent=[1])
    assert [returned for returned, _ in outcomes] == [False, False]
    assert all("gloo" in text.lower() for _, text in outcomes), outcomes
    assert len(list(tmp_path.iterdir())) == 1 + (moment == "save")

    alone = training(random_tables(SHAPES), feature_table_map=FEATURES, optimizer=EmbOptimType.ADAM)
    train_alone(alone, range(5))
    torch.testing.assert_close(ranks_of(2).run(_resume, tmp_path)[0], alone.split_embedding_weights())
    assert list(tmp_path.iterdir()) == [latest_checkpoint(tmp_path)]
