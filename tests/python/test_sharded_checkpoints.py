"""Saving sharded tables, loading them under other ranks and plans, and serving them."""

import copy
import resource
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from embedding_cases import assert_same_bits, pooled, random_batch, random_tables, training
from ranks import Ranks
from sharded_cases import FEATURES, PLANS, SHAPES, sharded, specs_of, train, train_alone
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.nn.parallel import DistributedDataParallel

import rushlight as rl
from rushlight.torch import (
    EmbOptimType,
    PoolingMode,
    ShardedEmbeddingBags,
    SparseType,
    export_checkpoint,
    latest_checkpoint,
    load_checkpoint,
    quantize_checkpoint,
    save_checkpoint,
)

FIXTURE = Path(__file__).parents[1] / "fixtures" / "sharded-checkpoint"
ADAM = {"optimizer": EmbOptimType.ADAM}


def _trained_alone(steps, **options):
    alone = training(random_tables(SHAPES), feature_table_map=FEATURES, **options)
    train_alone(alone, range(steps))
    return alone


def _train_and_save(folder, sharding, **options):
    module = sharded(sharding, **options)
    train(module, range(2))
    save_checkpoint({"model": nn.ModuleDict({"bags": module})}, folder)


def _load_and_train(folder, sharding, **options):
    module = sharded(sharding, seed=9, **options)
    load_checkpoint({"model": nn.ModuleDict({"bags": module})}, folder)
    train(module, range(2, 4))
    return module.full_weights()


@pytest.mark.parametrize(("saving", "loading"), [(1, 3), (3, 2), (2, 1)])
@pytest.mark.parametrize(("before", "after"), list(zip(PLANS, PLANS[1:] + PLANS[:1], strict=True)), ids=str)
def test_it_resumes_under_other_ranks_and_plans(ranks_of, tmp_path, saving, loading, before, after):
    ranks_of(saving).run(_train_and_save, tmp_path / "new földer", before, **ADAM)
    tables = ranks_of(loading).run(_load_and_train, tmp_path / "new földer", after, **ADAM)[0]
    torch.testing.assert_close(tables, _trained_alone(4, **ADAM).split_embedding_weights())


def test_row_wise_moments_and_the_rounding_seed_are_saved(ranks_of, tmp_path):
    options = {"optimizer": EmbOptimType.PARTIAL_ROWWISE_ADAM, "weights_precision": SparseType.BF16}
    ranks_of(3).run(_train_and_save, tmp_path, "row", **options)
    by_rows = ranks_of(2).run(_load_and_train, tmp_path, "row", **options)[0]
    assert_same_bits(by_rows, ranks_of(1).run(_load_and_train, tmp_path, "table", **options)[0])


def test_a_checkpoint_of_layout_version_1_loads(ranks_of):
    """Two ranks ran _train_and_save to make it, with the last of PLANS, and Adam."""
    tables = ranks_of(3).run(_load_and_train, FIXTURE, "auto", **ADAM)[0]
    torch.testing.assert_close(tables, _trained_alone(4, **ADAM).split_embedding_weights())


def _use_pytorch_alone(folder, is_async):
    def start(sharding, seed):
        model = nn.ModuleDict({"bags": sharded(sharding, seed=seed, **ADAM), "top": nn.Linear(2, 2)})
        parallel = DistributedDataParallel(model)
        return model["bags"], parallel, torch.optim.Adam(parallel.parameters())

    saved, *trainer = start("row", 0)
    train(saved, range(2))
    saved.zero_grad()
    state = dict(zip(("model", "optimizer"), get_state_dict(*trainer), strict=True))
    if is_async:
        dcp.async_save(state, checkpoint_id=folder).result()
    else:
        dcp.save(state, checkpoint_id=folder)
    loaded, *trainer = start("column", 9)
    state = dict(zip(("model", "optimizer"), get_state_dict(*trainer), strict=True))
    dcp.load(state, checkpoint_id=folder)
    set_state_dict(*trainer, model_state_dict=state["model"], optim_state_dict=state["optimizer"])
    assert_same_bits(loaded.full_weights(), saved.full_weights())
    assert loaded.get_optimizer_step() == 2


@pytest.mark.parametrize("is_async", [False, True])
def test_pytorchs_own_functions_work_under_ddp(ranks_of, tmp_path, is_async):
    ranks_of(2).run(_use_pytorch_alone, tmp_path, is_async)
    assert latest_checkpoint(tmp_path) == tmp_path


def _take_states():
    module, alone = sharded(PLANS[-1], seed=9, **ADAM), _trained_alone(2, **ADAM)
    module.set_extra_state(alone.state_dict())
    snapshot = copy.deepcopy(module.state_dict())
    train(module, [7])
    module.load_state_dict(snapshot)
    train(module, range(2, 4))
    torch.testing.assert_close(module.full_weights(), _trained_alone(4, **ADAM).split_embedding_weights())
    with pytest.raises(rl.Error, match="a shard of another rank or plan"):
        sharded("column", **ADAM).load_state_dict(snapshot)
    with pytest.raises(rl.Error, match=r"lacks layout_version, .*weights\.0"):
        module.set_extra_state({})


def test_it_takes_a_snapshot_or_a_training_modules_state(ranks_of):
    ranks_of(2).run(_take_states)


def _load_what_does_not_suit(folder, message, shapes=SHAPES, **options):
    module = sharded("row", shapes, seed=9, **options)
    with pytest.raises(rl.Error, match=message):
        load_checkpoint({"model": nn.ModuleDict({"bags": module})}, folder)
    wrapper = SimpleNamespace(state_dict=lambda: {"bags": module.state_dict()}, load_state_dict=None)
    for model in wrapper, wrapper.state_dict():
        with pytest.raises(rl.Error, match=message):
            load_checkpoint({"model": model}, folder)
    assert_same_bits(module.full_weights(), random_tables(shapes, 9))


def test_a_checkpoint_that_does_not_suit_changes_nothing(ranks_of, tmp_path):
    run = ranks_of(2).run
    run(_load_what_does_not_suit, tmp_path, "there is no whole checkpoint")
    run(_train_and_save, tmp_path, "table", **ADAM)
    run(_load_what_does_not_suit, tmp_path, "optimizer is ADAM", optimizer=EmbOptimType.LAMB)
    run(_load_what_does_not_suit, tmp_path, "the checkpoint's rows", [(12, 3), *SHAPES[1:]], **ADAM)
    run(_load_what_does_not_suit, tmp_path, "Size mismatch", [*SHAPES, (1, 1)], **ADAM)


def _save_on_a_full_disk(folder):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000 if dist.get_rank() == 1 else limits[0], limits[1]))
    try:
        with pytest.raises(rl.Error, match=r"could not save .*: rank 1"):
            _train_and_save(folder, "row", seed=9, **ADAM)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def _save_the_wrong_things(folder):
    module = sharded("row")
    copies = {name: entry.clone() for name, entry in module.get_extra_state().items()}
    with pytest.raises(rl.Error, match=r"bags\.weights\.0 is a plain copy of a shard"):
        save_checkpoint({"bags": copies}, folder)
    with pytest.raises(rl.Error, match="rank 1: the state must be a dict"):
        save_checkpoint(module if dist.get_rank() else {"bags": module}, folder)


def test_a_save_that_fails_leaves_the_last_one(ranks_of, tmp_path):
    (tmp_path / "notes").mkdir()
    ranks_of(2).run(_train_and_save, tmp_path, "row", **ADAM)
    ranks_of(2).run(_save_the_wrong_things, tmp_path)
    ranks_of(2).run(_save_on_a_full_disk, tmp_path)
    tables = ranks_of(2).run(_load_and_train, tmp_path, "row", **ADAM)[0]
    torch.testing.assert_close(tables, _trained_alone(4, **ADAM).split_embedding_weights())
    ranks_of(2).run(_train_and_save, tmp_path, "row", **ADAM)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes", "rushlight-save-3"]


LARGE = 1 << 20, 64
LARGE_BYTES = 4 * LARGE[0] * LARGE[1]


def _memory(field):
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024


def _growth_with_a_large_table(folder, sharding, action):
    _train_and_save(folder / "warm-up", "row")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _memory("VmRSS")
    module = ShardedEmbeddingBags(specs_of([LARGE]), sharding)
    action({"bags": module}, folder / "large")
    return _memory("VmHWM") - before


def test_no_rank_holds_a_whole_table_that_it_does_not_own(tmp_path):
    with Ranks(3) as ranks:
        owner, *others = ranks.run(_growth_with_a_large_table, tmp_path, "table", save_checkpoint)
        assert LARGE_BYTES <= owner < 1.2 * LARGE_BYTES
        assert max(others) < 0.1 * LARGE_BYTES
        assert (
            max(ranks.run(_growth_with_a_large_table, tmp_path, "row", load_checkpoint)) < 0.5 * LARGE_BYTES
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_a_checkpoint_becomes_one_pt2(ranks_of, tmp_path, weighted):
    ranks_of(3).run(_train_and_save, tmp_path / "saves", PLANS[-1], pooling_mode=PoolingMode.MEAN)
    export_checkpoint(tmp_path / "saves", tmp_path / "tables.pt2", weighted=weighted)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["saves", "tables.pt2"]
    tables = _trained_alone(2, pooling_mode=PoolingMode.MEAN).split_embedding_weights()
    model = rl.load(tmp_path / "tables.pt2")
    for size in 1, 9:
        batch = random_batch(5, size, SHAPES, FEATURES)[: 2 + weighted]
        wanted = pooled(tables, FEATURES, *batch, pooling="MEAN")
        torch.testing.assert_close(torch.from_dlpack(model(*batch)), wanted)
    with pytest.raises(rl.Error, match="out of range"):
        model(batch[0] + 50, *batch[1:])


def _save_two_modules(folder):
    save_checkpoint({"users": sharded("row"), "items": sharded("column", seed=1)}, folder)


def test_a_checkpoint_becomes_a_quantised_module(ranks_of, tmp_path):
    ranks_of(2).run(_save_two_modules, tmp_path)
    with pytest.raises(rl.Error, match=r"key must be one of \['items', 'users'\]"):
        quantize_checkpoint(tmp_path)
    served = quantize_checkpoint(tmp_path, SparseType.INT4, key="items")
    wanted = training(random_tables(SHAPES, 1), feature_table_map=FEATURES).quantize(SparseType.INT4)
    assert_same_bits(served.state_dict(), wanted.state_dict())
    assert served.feature_table_map == FEATURES
