"""Matmuls and attention pass over the rows that a slice or a mask drops, and no result shows it."""

import random

import pytest
import torch
import torch.nn.functional as F
from eager import kernels, to_torch
from torch import nn
from torch.export import Dim

import rushlight as rl

WIDTH, HEADS = 40, 4
ANY_BATCH_AND_LENGTH = ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},) * 2

pytestmark = pytest.mark.usefixtures("seed_and_threads")


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down, self.norm = nn.Linear(WIDTH, 83), nn.Linear(83, WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x, mask):
        q, k, v = (f(x).unflatten(2, (HEADS, -1)).transpose(1, 2) for f in (self.query, self.key, self.value))
        seen = None if mask is None else mask.bool()[:, None, None]
        x = self.norm(x + self.out(F.scaled_dot_product_attention(q, k, v, seen).transpose(1, 2).flatten(2)))
        return x + self.down(F.gelu(self.up(x)))


class Encoder(nn.Module):
    def __init__(self, pool, is_masked=True):
        super().__init__()
        self.layers, self.pool, self.is_masked = nn.ModuleList([Layer(), Layer()]), pool, is_masked

    def forward(self, x, mask):
        for layer in self.layers:
            x = layer(x, mask if self.is_masked else None)
        return self.pool(x, mask)


def batch(size, length):
    lengths = torch.randint(1, length + 1, (size, 1))
    return torch.randn(size, length, WIDTH), (torch.arange(length) < lengths).long()


def skipping(model, *inputs):
    return sum("some rows" in kernel for kernel in kernels(model, *inputs))


def assert_right(model, module, *inputs):
    with torch.no_grad():
        torch.testing.assert_close(to_torch(model(*inputs)), module(*inputs), rtol=1e-4, atol=1e-4)


def unit_rows(x):
    return x / x.square().sum(-1, keepdim=True).sqrt()


# A layer has six matmuls and attention. Where the result needs every row, only keys and values skip.
EVERYWHERE, KEYS_AND_VALUES = 14, 4
POOLINGS = {
    "product": (lambda x, m: (x * m[..., None].float()).sum(1), EVERYWHERE),
    "integers": (lambda x, m: m[..., None] * x, EVERYWHERE),
    "expanded": (lambda x, m: (x * m[..., None].expand(x.size()).to(x.dtype)).sum(1), EVERYWHERE),
    "masked_fill": (lambda x, m: x.masked_fill(~m[..., None].bool(), 0).sum(1), EVERYWHERE),
    "equals zero": (lambda x, m: x.masked_fill(m[..., None] == 0, 0).sum(1), EVERYWHERE),
    "is not zero": (lambda x, m: (x * (m != 0)[..., None]).sum(1), EVERYWHERE),
    "equals one": (lambda x, m: x.masked_fill(m[..., None] == 1, 0).sum(1), KEYS_AND_VALUES),
    "where": (lambda x, m: torch.where(m[..., None].bool(), x, -9).amax(1), EVERYWHERE),
    "only the padding": (lambda x, m: x.masked_fill(m[..., None].bool(), 0), EVERYWHERE),
    "first": (lambda x, m: x[:, 0].tanh(), EVERYWHERE),
    "last": (lambda x, m: unit_rows(x)[:, -1].tanh(), EVERYWHERE),
    "first and mean": (lambda x, m: x[:, 0] + (x * m[..., None]).sum(1), EVERYWHERE),
    "all": (lambda x, m: x, KEYS_AND_VALUES),
    "mean of all too": (lambda x, m: x.mean(1) + (x * m[..., None]).sum(1), KEYS_AND_VALUES),
    "no factor for zeros": (lambda x, m: unit_rows(x) * m[..., None], KEYS_AND_VALUES),
    "shifted": (lambda x, m: x[:, 1:] * m[:, :-1, None], None),
    "both halves": (lambda x, m: x[:, :1].sum(1) + x[:, 1:].sum(1), KEYS_AND_VALUES),
    "columns": (lambda x, m: x[..., :3].tanh(), KEYS_AND_VALUES),
}


@pytest.mark.parametrize("name", POOLINGS)
def test_an_encoder_computes_the_rows_that_it_needs(save, name):
    pool, steps = POOLINGS[name]
    module = Encoder(pool)
    path = save(module, *batch(3, 21), dynamic=ANY_BATCH_AND_LENGTH)
    models = [rl.load(path, threads=threads) for threads in (1, 2, 5)]
    for size, length in (3, 21), (2, 3), (7, 90):
        x, padding = batch(size, length)
        holes = torch.randint(0, 2, padding.shape) * 256
        for mask in padding, holes, holes.t().contiguous().t(), padding * 0, padding * 0 - 1:
            assert_right(models[0], module, x, mask)
            first, *others = (to_torch(model(x, mask)) for model in models)
            assert all(torch.equal(first, other) for other in others)
    assert steps is None or skipping(models[0], x, padding) == steps


def test_without_a_mask_only_the_last_layer_gains(save):
    module, inputs = Encoder(lambda x, m: x[:, 0].tanh(), is_masked=False), batch(2, 50)
    path = save(module, *inputs)
    assert_right(rl.load(path), module, *inputs)
    assert skipping(rl.load(path), *inputs) == 5
    assert skipping(rl.load(path, fuse=False), *inputs) == 0


def test_a_nan_in_the_padding_does_not_reach_the_result(save):
    module, (x, mask) = Encoder(POOLINGS["product"][0]), batch(3, 21)
    mask[:, -1] = 0
    model = rl.load(save(module, x, mask))
    spoiled = x.masked_fill(mask[..., None] == 0, torch.nan)
    assert torch.equal(to_torch(model(spoiled, mask)), to_torch(model(x, mask)))


class Around(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.linear, self.function = nn.Linear(WIDTH, WIDTH), function

    def forward(self, x, mask):
        return self.function(self.linear, x, mask)


def mask_written_in_between(linear, x, mask):
    y = linear(x)
    return y * mask.neg_().add_(1)[..., None]


def mask_written_after_its_conversion(linear, x, mask):
    factor = mask[..., None].float()
    mask.zero_()
    return linear(x) * factor


def factor_written_in_part(linear, x, mask):
    factor = mask[..., None].float()
    factor[:, 1::2] = 2
    return linear(x) * factor


def result_written_in_place(linear, x, mask):
    y = linear(x)
    y[:, 0] += y[:, 5]
    return y[:, 0].tanh()


@pytest.mark.parametrize(
    "function",
    [
        mask_written_in_between,
        mask_written_after_its_conversion,
        factor_written_in_part,
        result_written_in_place,
        lambda linear, x, mask: linear(x).masked_fill((mask * 256).to(torch.int8).bool()[..., None], 0),
        lambda linear, x, mask: torch.div(100, (linear(x).abs() * 1e9).long(), rounding_mode="floor")[:, 0],
        lambda linear, x, mask: linear(x).abs().log() * mask[..., None],
        lambda linear, x, mask: F.layer_norm(linear(x), (WIDTH,), eps=0) * mask[..., None],
        lambda linear, x, mask: linear(x).transpose(0, 1).reshape(x.shape) * mask[..., None],
        lambda linear, x, mask: torch.cat([linear(x), linear(x * 2)], 2)[:, 3].tanh(),
        lambda linear, x, mask: torch.cat([linear(x), linear(x * 2)], 1)[:, 3::7].tanh(),
        lambda linear, x, mask: linear(x).flatten()[WIDTH - 3 : WIDTH + 3].tanh(),
        lambda linear, x, mask: linear(x).cumsum(1)[:, -1].tanh(),
        lambda linear, x, mask: F.layer_norm(linear(x), x.shape[1:])[:, 0].tanh(),
        lambda linear, x, mask: F.layer_norm(linear(x), x.shape[1:]) * mask[..., None],
        lambda linear, x, mask: torch.where(mask[..., None].bool(), *[linear(x)] * 2),
        lambda linear, x, mask: F.scaled_dot_product_attention(x, x, x).reshape(-1, 8).tanh()[1::5] + 1,
        lambda linear, x, mask: linear(x).reshape(-1, 8).tanh()[1::5] + 1,
        lambda linear, x, mask: linear(x).softmax(1)[:, 0].tanh(),
    ],
)
def test_rows_that_only_seem_unneeded_are_computed(save, function):
    module, (x, mask) = Around(function), batch(4, 12)
    model = rl.load(save(module, x, mask.clone()))
    with torch.no_grad():
        torch.testing.assert_close(to_torch(model(x, mask.clone())), module(x, mask), rtol=1e-4, atol=1e-4)


def random_stage(rng):
    weight, start, step = torch.randn(8, 8) / 3, rng.randrange(2), rng.randrange(1, 3)
    return rng.choice(
        [
            lambda x: F.linear(x, weight, weight[0]),
            lambda x: x + F.linear(x, weight).tanh(),
            lambda x: F.scaled_dot_product_attention(x, x * 0.5, x, is_causal=bool(start)),
            lambda x: x[:, start::step] if x.shape[1] > 2 else x,
            lambda x: x[start:] if len(x) > 2 else x,
            lambda x: x.transpose(0, 1),
            lambda x: x.reshape(x.shape[1], x.shape[0], 8),
            lambda x: x - x.mean(start + step - 1, keepdim=True),
            lambda x: torch.cat([x, x[:, :1].sin()], 1),
            lambda x: torch.cat([-x[..., 4:], x[..., :4]], 2),
            lambda x: x * x[:, :1].sigmoid(),
            lambda x: x.flip(start),
            lambda x: x.unflatten(2, (2, 4)).tanh()[:, :, start].repeat(1, 1, 2),
            lambda x: 8 * x.softmax(start + step - 1),
            lambda x: F.layer_norm(x, x.shape[-step:]),
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_chains_of_views_and_products(save, seed):
    rng = random.Random(seed)
    stages = [random_stage(rng) for _ in range(7)]

    def chain(linear, x, mask):
        x = linear(x)[..., :8]
        for stage in stages:
            x = stage(x)
        if seed % 2:
            return x[:, seed % x.shape[1]] + 1
        return x * mask.flatten()[: x.shape[0] * x.shape[1]].view(*x.shape[:2], 1)

    module, inputs = Around(chain), (torch.randn(6, 20, WIDTH), torch.randint(0, 2, (30, 30)))
    assert_right(rl.load(save(module, *inputs)), module, *inputs)
