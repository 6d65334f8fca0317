"""Seeded random graphs of operators agree with PyTorch, fused and not. RUSHLIGHT_GRAPHS sets how many."""

import os
import random

import pytest
import torch
import torch.nn.functional as F
from eager import exact_copy, to_torch
from torch.export import Dim

import rushlight as rl

BATCH = 7  # no other size is a multiple of it
SIZES = (1, 2, 3, 4, 6, 8, 12, 33)
EXACT_DTYPES = (torch.int64, torch.int32, torch.uint8, torch.bool, torch.float16, torch.bfloat16)

# Each maker takes the generator and the first operand, and gives a function of two tensors. Those that jump,
# such as comparisons and casts, get only operands on which all implementations agree to the bit.


def smooth(rng, x):
    k = rng.choice([0.5, -1.5, 2])
    return rng.choice(
        [
            lambda a, b: a.tanh(),
            lambda a, b: F.gelu(a),
            lambda a, b: F.silu(a) * k,
            lambda a, b: (a * a + 1).rsqrt(),
            lambda a, b: a.sigmoid() / (b.abs() + 1),
            lambda a, b: torch.add(a, b, alpha=k),
            lambda a, b: a.clamp(-1, 1) * b,
            torch.maximum,
            lambda a, b: k - a.relu(),
            lambda a, b: a.double().erf().float(),
        ]
    )


def reducing(rng, x):
    dim, keep = rng.choice([-1, rng.randrange(x.dim())]), rng.random() < 0.7
    return rng.choice(
        [
            lambda a, b: a.mean(dim, keep),
            lambda a, b: a.amax(dim, keep),
            lambda a, b: a - a.mean(dim, True),
            lambda a, b: a / (a.abs().sum(dim, True) + 1),
            lambda a, b: a.softmax(dim),
            lambda a, b: a.log_softmax(dim),
            lambda a, b: F.layer_norm(a, a.shape[-1:], eps=0.1),
            lambda a, b: a.mean(),
        ]
    )


def jumping(rng, x):
    dtype = rng.choice(EXACT_DTYPES)
    return rng.choice(
        [
            lambda a, b: a > b,
            lambda a, b: (a if a.dtype == torch.bool else a.abs().clamp(max=100)).to(dtype),
            lambda a, b: torch.where(a != 0, b, 3),
            lambda a, b: torch.div(a, 3, rounding_mode="floor") if a.dtype not in EXACT_DTYPES[3:] else a,
            lambda a, b: a * b if {a.dtype, b.dtype} <= {*EXACT_DTYPES[:4]} else torch.minimum(a, b),
            lambda a, b: a + b if {a.dtype, b.dtype} <= {*EXACT_DTYPES} else a <= b,
        ]
    )


def moving(rng, x):
    free = [d for d in range(x.dim()) if x.shape[d] % BATCH]
    dim, other = rng.choice(free), rng.randrange(x.dim())
    size = x.shape[dim]
    start, step = rng.randrange(size), rng.randint(1, 2)
    parts = rng.choice([n for n in (1, 2, 3) if size % n == 0])
    mode, scale = rng.choice(["replicate", "reflect", "circular", "constant"]), rng.choice([0.5, 1.5, 2.0])
    picked = torch.tensor([rng.randrange(-size, size) for _ in range(4)])
    before = (slice(None),) * dim
    return rng.choice(
        [
            lambda a, b: a.transpose(dim, other),
            lambda a, b: a.transpose(dim, other).contiguous(),
            lambda a, b: a[(*before, slice(start, None, step))],
            lambda a, b: a.unflatten(dim, (parts, -1)),
            lambda a, b: a.flatten(dim, min(dim + 1, a.dim() - 1)),
            lambda a, b: a.unsqueeze(dim),
            lambda a, b: torch.cat([a, b], dim),
            lambda a, b: a[(*before, picked)],
            lambda a, b: F.pad(a, (1, 2) * max(a.dim() - 2, 1), mode=mode),
            lambda a, b: F.interpolate(a if a.dim() == 4 else a[:, None], scale_factor=(scale, scale)),
        ]
    )


def writing(rng, x):
    return rng.choice(
        [
            lambda a, b: a.add_(b.clone()),
            lambda a, b: a.mul_(0.5),
            lambda a, b: a[..., ::2].tanh_(),
            lambda a, b: a.copy_(b.tanh()),
        ]
    )


def run(program, inputs):
    values = list(inputs)
    for function, a, b in program:
        values.append(function(values[a], values[b]))
    return values


def draw_step(rng, values, exact):
    """A step, and whether its result is exact. It may well be one that PyTorch refuses."""
    maker = rng.choices([smooth, reducing, jumping, moving, writing], [6, 2, 3, 4, 1])[0]
    usable = [i for i in range(len(values)) if exact[i] or maker is not jumping]
    a, b = usable[-min(int(rng.expovariate(0.5)) + 1, len(usable))], rng.choice(usable)
    function = maker(rng, values[a])
    if maker in (jumping, moving):
        return (function, a, b), exact[a] and exact[b]
    if maker is writing and (exact[a] or {values[a].dtype, values[b].dtype} != {torch.float32}):
        raise IndexError("it would spoil an exact value")
    if maker is writing:
        return (function, a, b), False
    return (lambda x, y: function(x.float(), y.float()), a, b), False


def draw_program(rng, inputs, length):
    program, exact = [], [False] + [True] * (len(inputs) - 1)
    while len(program) < length:
        values = run(program, map(exact_copy, inputs))
        try:
            step, is_exact = draw_step(rng, values, exact)
            result = step[0](values[step[1]], values[step[2]])
        except (RuntimeError, IndexError, ValueError, NotImplementedError):
            continue
        shares_exact_memory = any(
            e and v.untyped_storage() is result.untyped_storage() for v, e in zip(values, exact, strict=True)
        )
        if 0 < result.numel() < 50_000 and result.dim() < 6 and result.isfinite().all():
            program.append(step)
            exact.append(is_exact or shares_exact_memory)
    return program


def draw_inputs(seed, batch):
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    sizes = [batch, *rng.choices(SIZES, k=rng.randint(1, 3))]
    narrowed = [batch, *(rng.choice([1, n]) for n in sizes[1:])]
    return [
        torch.randn(sizes, generator=generator),
        torch.randn(sizes, generator=generator),
        torch.randint(-5, 6, narrowed, generator=generator),
        torch.randn(sizes[-1], generator=generator),
    ]


def assert_close(got, want):
    scale = max(float(want.double().abs().max()), 1)
    torch.testing.assert_close(got, want, rtol=0, atol=1e-4 * scale if want.is_floating_point() else 0)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RUSHLIGHT_GRAPHS", "30"))))
def test_random_graph(save, seed):
    rng = random.Random(seed)
    program = draw_program(rng, draw_inputs(seed, BATCH), 30)
    read = {a for _, a, _ in program}
    kept = [i for i in range(4, 4 + len(program)) if i not in read or rng.random() < 0.1]

    def forward(a, b, c, d):
        values = run(program, [a, b, c, d])
        return [values[i] for i in kept]

    dynamic = [{0: Dim.AUTO}] * 3 + [None] if seed % 2 else None
    path = save(forward, *draw_inputs(seed, BATCH), dynamic=dynamic)
    fused, unfused = rl.load(path), rl.load(path, fuse=False)
    assert fused.description["generated"]["count"] > 0, fused.description["generated"]
    takes_any_batch = fused.description["symbols"] and not fused.description["guards"]
    for batch in (BATCH, 2, 19) if takes_any_batch else (BATCH,):
        theirs = draw_inputs(seed, batch)
        want = forward(*theirs)
        for model in (unfused, fused):
            ours = draw_inputs(seed, batch)
            for got, wanted in zip([*to_torch(model(*ours)), *ours], [*want, *theirs], strict=True):
                assert_close(got, wanted)
