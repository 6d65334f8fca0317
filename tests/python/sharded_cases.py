"""Sharded modules and each rank's batches, beside one process's module and the combined batch."""

import torch
import torch.distributed as dist
from embedding_cases import gradient_for, random_batch, random_tables

from rushlight.torch import ComputeDevice, EmbeddingLocation, ShardedEmbeddingBags

# One table has fewer rows than 3 ranks, and one fewer columns.
SHAPES = [(11, 3), (2, 37), (50, 40), (9, 1)]
FEATURES = [0, 1, 2, 1, 3]
PLANS = ["table", "row", "column", "auto", ["row", "column", "table", "row"]]


def specs_of(shapes, device="cpu"):
    on_cpu = EmbeddingLocation.HOST, ComputeDevice.CPU
    place = on_cpu if device == "cpu" else (EmbeddingLocation.DEVICE, ComputeDevice.CUDA)
    return [(*shape, *place) for shape in shapes]


def sharded(sharding, shapes=SHAPES, seed=0, device="cpu", **options):
    options.setdefault("feature_table_map", FEATURES)
    module = ShardedEmbeddingBags(specs_of(shapes, device), sharding, **options)
    module.assign_weights(random_tables(shapes, seed) if dist.get_rank() == 0 else None)
    return module


def batches_of(step, shapes=SHAPES):
    """Each rank's. Their sizes differ, and each is empty in turn."""
    ranks = range(dist.get_world_size())
    return [random_batch(10 * step + rank, 3 * ((step + rank + 1) % 4), shapes, FEATURES) for rank in ranks]


def combined(batches):
    """One batch with all the ranks' samples, and for each rank where its indices went."""
    pieces, lengths, first = [], [], 0
    places = [[] for _ in batches]
    for feature in range(len(FEATURES)):
        for rank, (indices, offsets, weights) in enumerate(batches):
            size = (len(offsets) - 1) // len(FEATURES)
            ends = offsets[feature * size : (feature + 1) * size + 1]
            pieces.append((indices[ends[0] : ends[-1]], weights[ends[0] : ends[-1]]))
            lengths.append(ends.diff())
            places[rank].append(torch.arange(first, first := first + int(ends[-1] - ends[0])))
    indices, weights = map(torch.cat, zip(*pieces, strict=True))
    offsets = torch.cat([torch.zeros(1, dtype=torch.int64), *lengths]).cumsum(0)
    return (indices, offsets, weights), list(map(torch.cat, places))


def train(module, steps):
    """On the same samples for any number of ranks: rank 0 has them all, and scales its loss to make up."""
    for step in steps:
        output = (
            module(*random_batch(step, 6, SHAPES, FEATURES)) if dist.get_rank() == 0 else module(None, None)
        )
        output.backward(gradient_for(output, step) * dist.get_world_size())


def train_alone(module, steps):
    for step in steps:
        output = module(*random_batch(step, 6, SHAPES, FEATURES))
        output.backward(gradient_for(output, step))
