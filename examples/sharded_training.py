"""Trains a click model whose tables are sharded, resumes it if it was cut short, and exports it for serving.

torchrun --standalone --nproc-per-node 2 examples/sharded_training.py FOLDER
"""

import argparse
from pathlib import Path

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.export import Dim
from torch.nn.parallel import DistributedDataParallel

import rushlight.torch as rt

ROWS = 2000, 50  # of the items that a user has seen, and of the shops
WIDTH, BAG_LENGTH, BATCH = 16, 2, 256
STEPS_PER_CHECKPOINT = 50


class ClickModel(nn.Module):
    def __init__(self, bags: nn.Module) -> None:
        super().__init__()
        self.bags = bags
        self.top = nn.Sequential(nn.Linear(len(ROWS) * WIDTH, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, indices: Tensor | rt.ShardedBatch, offsets: Tensor | None = None) -> Tensor:
        return self.top(self.bags(indices, offsets)).flatten()


def made_up_batch(step: int) -> tuple[Tensor, Tensor, Tensor]:
    """Indices, offsets and clicks. A user clicks if most of the ids are odd."""
    generator = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    ids = torch.stack([torch.randint(rows, (BATCH, BAG_LENGTH), generator=generator) for rows in ROWS])
    clicks = (ids % 2).float().mean(dim=(0, 2)) > 0.5
    return ids.flatten(), torch.arange(0, ids.numel() + 1, BAG_LENGTH), clicks.float()


def train(model: ClickModel, bags: rt.ShardedEmbeddingBags, checkpoints: Path, steps: int) -> None:
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(parallel.parameters(), lr=0.01)

    def state_at(step: int) -> dict:
        of_model, of_optimizer = get_state_dict(parallel, optimizer)
        return {"model": of_model, "optimizer": of_optimizer, "step": step}

    state = state_at(0)
    if rt.latest_checkpoint(checkpoints):
        rt.load_checkpoint(state, checkpoints)
        set_state_dict(
            parallel, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"]
        )

    *batch, next_clicks = made_up_batch(state["step"])
    next_batch = bags.prefetch(*batch)
    for step in range(state["step"] + 1, steps + 1):
        current, clicks = next_batch, next_clicks
        *batch, next_clicks = made_up_batch(step)
        next_batch = bags.prefetch(*batch)  # its indices travel while this step computes

        loss = nn.functional.binary_cross_entropy_with_logits(parallel(current), clicks)
        optimizer.zero_grad()
        loss.backward()  # also updates the tables
        optimizer.step()
        if step % STEPS_PER_CHECKPOINT == 0 or step == steps:
            rt.save_checkpoint(state_at(step), checkpoints)
            if dist.get_rank() == 0:
                print(f"step {step}: loss {loss.item():.4f}")


def export(model: ClickModel, checkpoints: Path, path: Path) -> None:
    model.bags = rt.quantize_checkpoint(checkpoints, rt.SparseType.INT8)
    dynamic = {0: Dim("count")}, {0: len(ROWS) * Dim("batch") + 1}
    with torch.fx.experimental._config.patch(backed_size_oblivious=True):  # allows a batch of 1
        program = torch.export.export(model.eval(), made_up_batch(0)[:2], dynamic_shapes=dynamic)
    torch.export.save(program, path)
    print(f"wrote {path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()
    dist.init_process_group("gloo")
    torch.manual_seed(0)

    bags = rt.ShardedEmbeddingBags(
        [(rows, WIDTH, rt.EmbeddingLocation.HOST, rt.ComputeDevice.CPU) for rows in ROWS],
        expected_lookups=BAG_LENGTH,
        optimizer=rt.EmbOptimType.EXACT_ROWWISE_ADAGRAD,
        learning_rate=0.05,
    )
    bags.init_embedding_weights_uniform(-0.05, 0.05)
    if dist.get_rank() == 0:
        print(bags.plan)
    model = ClickModel(bags)
    train(model, bags, args.folder / "checkpoints", args.steps)
    if dist.get_rank() == 0:
        export(model, args.folder / "checkpoints", args.folder / "model.pt2")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
