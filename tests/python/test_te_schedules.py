"""Each transformation: the loops that it makes, its result on every back end, and a case that it refuses."""

import itertools
import re
from pathlib import Path

import pytest
import torch
from operator_samples import EXHAUSTIVE
from te_backends import call_kernel

import rushlight as rl
from rushlight import te

COLUMNS = 35


class Pipeline:
    """A stencil of a pointwise stage, and then two outputs: its row sums, and itself over those."""

    def __init__(self):
        n = te.var("n")
        x = self.x = te.placeholder("x", [n, COLUMNS + 1], rl.int64)
        squares = self.squares = te.compute("squares", [n, COLUMNS + 1], lambda i, j: x[i, j] * x[i, j])
        steps = self.steps = te.compute("steps", [n, COLUMNS], lambda i, j: squares[i, j + 1] - squares[i, j])
        sums = self.sums = te.reduce("sums", [n], te.sum, lambda i, k: steps[i, k], [COLUMNS])
        self.rest = te.compute("rest", [n, COLUMNS], lambda i, j: sums[i] - steps[i, j])
        self.nest = te.LoopNest([sums, self.rest])

    @staticmethod
    def expected(x):
        steps = x.square().diff()
        return [steps.sum(1), steps.sum(1, keepdim=True) - steps]


def extents(loops):
    """None for one that is not a constant."""
    bounds = [re.match(r"for .* in range\((?:(\d+), )?(\d+)\)", str(loop)) for loop in loops]
    return [found and int(found[2]) - int(found[1] or 0) for found in bounds]


def split_with_tail(p, nest):
    i, j = nest.loops_for(p.steps)
    outer, inner, tail = nest.split_with_tail(j, 8)
    assert nest.loops_for(p.steps) == [i, outer, inner]
    assert extents([outer, inner, tail]) == [4, 8, 3]
    assert nest.split_with_tail(nest.loops_for(p.rest)[1], 7)[2] is None
    nest.split_with_tail(nest.loops_for(p.sums)[0], 4)


def split_with_mask(p, nest):
    i, k = nest.loops_for(p.sums)
    outer, inner = nest.split_with_mask(k, 8)
    assert nest.loops_for(p.sums) == [i, outer, inner]
    assert extents([outer]) == [5]
    nest.split_with_mask(i, 4)


def slice_head(p, nest):
    assert extents(nest.slice_head(nest.loops_for(p.sums)[1], 3)) == [3, 32]
    nest.slice_head(nest.loops_for(p.rest)[0], 2)


def slice_tail(p, nest):
    assert extents(nest.slice_tail(nest.loops_for(p.sums)[1], 3)) == [32, 3]
    nest.slice_tail(nest.loops_for(p.rest)[0], 2)


def tile(p, nest):
    loops = nest.tile(*nest.loops_for(p.rest), 4, 8)
    assert nest.loops_for(p.rest) == list(loops)
    assert extents([loops[1]]) == [5]


def reorder(p, nest):
    for stage in (p.steps, p.sums):
        i, j = nest.loops_for(stage)
        nest.reorder([j, i])
        assert nest.loops_for(stage) == [j, i]


def flatten(p, nest):
    for stage in (p.sums, p.rest):
        flat = nest.flatten(nest.loops_for(stage))
        assert nest.loops_for(stage) == [flat]


def normalize(p, nest):
    _, rest = nest.slice_head(nest.loops_for(p.rest)[1], 3)
    assert "3, 35" in str(nest)
    nest.normalize(rest)
    assert "3, 35" not in str(nest)
    assert extents([rest]) == [32]


def fuse_loops(p, nest):
    stages = [p.squares, p.steps, p.sums, p.rest]
    row = nest.fuse_loops([nest.loops_for(stage)[0] for stage in stages])
    assert {nest.loops_for(stage)[0] for stage in stages} == {row}
    return row


def distribute_loop(p, nest):
    start, combine = nest.distribute_loop(nest.loops_for(p.sums)[0])
    assert start != combine == nest.loops_for(p.sums)[0]


def unroll(p, nest):
    nest.unroll(nest.loops_for(p.sums)[1])
    nest.unroll(nest.loops_for(p.rest)[0], 3)
    assert "unroll" in str(nest)


def vectorize(p, nest):
    nest.vectorize(nest.loops_for(p.sums)[1])
    nest.vectorize(nest.loops_for(p.steps)[1], 4)
    nest.vectorize(nest.loops_for(p.rest)[0])
    assert str(nest).count("vectorize") == 3


def parallel(p, nest):
    nest.parallel(fuse_loops(p, nest))
    assert "parallel" in str(nest)


def compute_inline(p, nest):
    nest.compute_inline(p.squares)
    nest.compute_inline(p.steps)
    assert not re.search("squares|steps", str(nest))


def compute_at(p, nest):
    i, j = nest.loops_for(p.steps)
    nest.compute_at(p.squares, j)
    assert nest.loops_for(p.squares)[:2] == [i, j]
    assert "squares = empty([1, 2]" in str(j)


def cache_accesses(p, nest):
    i, _ = nest.loops_for(p.squares)
    row = nest.cache_accesses(p.x, "row", i)
    assert "row = empty([1, 36]" in str(i)
    assert nest.loops_for(row)[0] == i
    nest.vectorize(nest.loops_for(row)[-1])


def compress_buffer(p, nest):
    fuse_loops(p, nest)
    assert re.search(r"squares = .*\[n, 36\]", str(nest))
    nest.compress_buffer(p.squares)
    assert not re.search(r"squares = .*\[n, 36\]", str(nest))


def rfactor(p, nest):
    _, inner = nest.split_with_mask(nest.loops_for(p.sums)[1], 5)
    partial = nest.rfactor(p.sums, inner)
    assert inner in nest.loops_for(partial)
    assert extents([nest.loops_for(p.sums)[-1]]) == [5]


def simplify(p, nest):
    nest.split_with_mask(nest.loops_for(p.rest)[1], 64)
    assert len(nest.loops_for(p.rest)) == 3
    nest.simplify()
    assert extents(nest.loops_for(p.rest)) == [None, COLUMNS]


def eliminate_dead_stores(p, nest):
    before = str(nest)
    nest.eliminate_dead_stores()
    assert str(nest) == before


def tile_through_shared_memory(p, nest):
    nest.compute_inline(p.squares)
    i, j, i_inner, j_inner = nest.tile(*nest.loops_for(p.steps), 4, 8)
    rows, columns = nest.loops_for(nest.cache_accesses(p.x, "tile", j))[-2:]
    for axis, (block, *threads) in enumerate([(j, j_inner, columns), (i, i_inner, rows)]):
        nest.set_gpu_block_index(block, axis)
        for loop in threads:
            nest.set_gpu_thread_index(loop, axis)
    assert "__shared__" in nest.compile([p.x], backend="cuda").source


def set_gpu_indices(p, nest):
    nest.set_gpu_block_index(fuse_loops(p, nest), 0)
    nest.compress_buffer(p.steps)
    for stage in (p.squares, p.steps, p.sums, p.rest):
        nest.set_gpu_thread_index(nest.loops_for(stage)[1], 0)
    assert str(nest).count("thread") == 4


SCHEDULES = [
    *(split_with_tail, split_with_mask, slice_head, slice_tail, tile, reorder, flatten, normalize),
    *(fuse_loops, distribute_loop, unroll, vectorize, parallel, compute_inline, compute_at, cache_accesses),
    *(compress_buffer, rfactor, simplify, eliminate_dead_stores),
]
GPU_SCHEDULES = [set_gpu_indices, tile_through_shared_memory]


@pytest.mark.parametrize(
    ("schedule", "backend"),
    [
        *itertools.product(SCHEDULES + GPU_SCHEDULES, ["eval", "cpu"]),
        *(pytest.param(s, "cuda", marks=pytest.mark.gpu) for s in SCHEDULES * EXHAUSTIVE + GPU_SCHEDULES),
    ],
)
def test_transformation_keeps_the_result(schedule, backend):
    p = Pipeline()
    schedule(p, p.nest)
    kernel = p.nest.compile([p.x], backend=backend)
    for rows in (0, 1, 11):
        x = torch.randint(-999, 999, (rows, COLUMNS + 1), generator=torch.Generator().manual_seed(rows))
        torch.testing.assert_close(call_kernel(kernel, x), Pipeline.expected(x))


@pytest.mark.parametrize("backend", ["eval", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_documented_matmul(backend):
    page = (Path(__file__).parents[2] / "docs" / "tensor-expressions.md").read_text()
    example = {"rl": rl, "te": te}
    exec(page.split("### A matmul for the GPU")[1].split("```python\n")[1].split("```")[0], example)
    kernel = example["nest"].compile([example["a"], example["b"]], backend=backend)
    if backend == "cuda":
        assert kernel.source.count("__shared__") == 3
        assert "runs in order" not in kernel.source
    torch.manual_seed(0)
    for m, n, depth in [(35, 18, 37), (16, 16, 16), (3, 2, 0)]:
        a, b = torch.randn(m, depth), torch.randn(depth, n)
        torch.testing.assert_close(call_kernel(kernel, a, b), [a @ b])


def test_loops_in_reaches_the_loop_that_starts_a_reduction():
    p = Pipeline()
    i, k = p.nest.loops_for(p.sums)
    p.nest.reorder([k, i])
    _, _, start, reduction, _ = p.nest.loops_in()
    assert (reduction, p.nest.loops_in(k), p.nest.loops_in(i)) == (k, [i], [])
    assert "= 0" in str(start)


def test_a_tail_keeps_only_its_part_of_a_producer():
    squares = te.compute("squares", [101], lambda i: i * i)
    steps = te.compute("steps", [100], lambda i: squares[i + 1] - squares[i])
    nest = te.LoopNest([steps])
    outer, _, _ = nest.split_with_tail(nest.loops_for(steps)[0], 16)
    nest.compute_at(squares, outer)
    assert extents(nest.loops_for(squares)) == [5]
    assert nest.compile([], backend="eval")()[0].tolist() == list(range(1, 200, 2))


def test_stores_that_nothing_reads_are_eliminated():
    squares = te.compute("squares", [8], lambda i: i * i)
    end = te.compute("end", [3], lambda i: squares[i + 5])
    nest = te.LoopNest([end])
    unread, read = nest.slice_head(nest.loops_for(squares)[0], 5)
    nest.eliminate_dead_stores()
    assert nest.loops_for(squares) == [read]
    assert "no longer" in repr(unread)
    assert nest.compile([], backend="eval")()[0].tolist() == [25, 36, 49]


def other_loop(p):
    return te.LoopNest([p.rest]).loops_for(p.rest)[0]


def fused_away(p, nest):
    loop = nest.loops_for(p.rest)[0]
    fuse_loops(p, nest)
    return loop


# Each gives a transformation's arguments, which it must refuse for the reason that the pattern matches.
REFUSALS = [
    ("split_with_tail", lambda p, at: (at(p.rest)[0], 0), "factor"),
    ("split_with_mask", lambda p, at: (at(p.rest)[0], -4), "factor"),
    ("split_with_mask", lambda p, at: (at(p.rest)[0], 2**70), "too big"),
    ("split_with_mask", lambda p, at: (at(p.rest)[0], 2.0), "integer"),
    ("split_with_mask", lambda p, at: (other_loop(p), 2), "another LoopNest"),
    ("split_with_mask", lambda p, at: (p.rest, 2), "expected a loop"),
    ("slice_head", lambda p, at: (at(p.rest)[0], -1), "count"),
    ("slice_tail", lambda p, at: (at(p.rest)[0], -1), "count"),
    ("tile", lambda p, at: (at(p.steps)[0], at(p.rest)[1], 4, 4), "not nested"),
    ("reorder", lambda p, at: ([at(p.rest)[1], at(p.steps)[0]],), "not nested"),
    ("reorder", lambda p, at: (at(p.rest)[1],), "list of loops"),
    ("flatten", lambda p, at: ([at(p.sums)[0], at(p.rest)[1]],), "not nested"),
    ("flatten", lambda p, at: ([],), "loop"),
    ("fuse_loops", lambda p, at: ([at(p.squares)[0], at(p.rest)[0]],), "adjacent"),
    ("fuse_loops", lambda p, at: fuse_loops(p, p.nest) and ([at(p.squares)[1], at(p.steps)[1]],), "bounds"),
    ("fuse_loops", lambda p, at: fuse_loops(p, p.nest) and ([at(p.sums)[1], at(p.rest)[1]],), "sums"),
    ("normalize", lambda p, at: (fused_away(p, p.nest),), "no longer"),
    ("distribute_loop", lambda p, at: (fused_away(p, p.nest),), "no longer"),
    ("unroll", lambda p, at: (at(p.rest)[0],), "constant"),
    ("vectorize", lambda p, at: (at(p.rest)[1], 3), "power of two"),
    ("parallel", lambda p, at: (at(p.sums)[1],), "sums"),
    ("set_gpu_block_index", lambda p, at: (at(p.sums)[1], 0), "sums"),
    ("set_gpu_thread_index", lambda p, at: (at(p.rest)[1], 3), "axis"),
    ("compute_inline", lambda p, at: (p.sums,), "reduction"),
    ("compute_inline", lambda p, at: (p.x,), r"\bx\b"),
    ("compute_at", lambda p, at: (p.squares, at(p.rest)[0]), "does not read squares"),
    ("cache_accesses", lambda p, at: (p.x, "row", at(p.rest)[0]), r"\bx\b"),
    ("compress_buffer", lambda p, at: (p.rest,), "rest"),
    ("rfactor", lambda p, at: (p.sums, at(p.sums)[0]), "reduction"),
    ("rfactor", lambda p, at: (p.rest, at(p.rest)[1]), "reduction"),
    ("auto_schedule", lambda p, at: ("tpu",), "tpu"),
    ("auto_schedule", lambda p, at: fuse_loops(p, p.nest) and ("cpu",), "transform"),
]


@pytest.mark.parametrize(("name", "arguments", "reason"), REFUSALS, ids=[name for name, _, _ in REFUSALS])
def test_a_refusal_gives_the_reason_and_changes_nothing(name, arguments, reason):
    p = Pipeline()
    given = arguments(p, p.nest.loops_for)
    before = str(p.nest)
    with pytest.raises(rl.Error, match=reason):
        getattr(p.nest, name)(*given)
    assert str(p.nest) == before


def test_only_a_reorderable_reduction_changes_its_order():
    x = te.placeholder("x", [8, 8], rl.int64)
    changes = [
        lambda nest, y, i, j: nest.vectorize(j),
        lambda nest, y, i, j: nest.reorder([j, i]),
        lambda nest, y, i, j: nest.rfactor(y, j),
        lambda nest, y, i, j: nest.set_gpu_thread_index(j, 0),
    ]

    def apply(change, reorderable):
        reducer = te.Reducer(lambda a, b: a + b, 0, reorderable=reorderable)
        y = te.reduce("y", [], reducer, lambda i, j: x[i, j], [8, 8])
        nest = te.LoopNest([y])
        change(nest, y, *nest.loops_for(y))
        return nest.compile([x], backend="eval")(torch.arange(64).view(8, 8))[0].item()

    for change in changes:
        assert apply(change, reorderable=True) == 2016
        with pytest.raises(rl.Error, match="order"):
            apply(change, reorderable=False)
