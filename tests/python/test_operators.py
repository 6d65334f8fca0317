"""Each functional overload against PyTorch, on PyTorch's own samples."""

import itertools

import numpy as np
import pytest
import torch
from eager import exact_copy, to_torch
from operator_calls import (
    DTYPES,
    FUNCTIONAL,
    Call,
    assert_near,
    call,
    channels_last,
    check_each,
    repeated,
    run,
    scattered,
    significant_strides,
    torch_overload,
)
from operator_samples import expected_results, refused_calls, samples_of
from torch.utils._pytree import tree_leaves

import rushlight as rl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def check_against_torch(one):
    ours, theirs = one.map(exact_copy), one.map(exact_copy)
    want = expected_results(theirs)
    got = tree_leaves(to_torch(ours.in_rushlight()))
    assert len(got) == len(want)
    if one.name == "embedding_bag.padding_idx":
        # PyTorch's three bookkeeping results depend on which of its kernels ran.
        got, want = got[:1], want[:1]
    pointwise = torch.Tag.pointwise in torch_overload(one.name).tags
    for mine, its in zip(got, want, strict=True):
        if one.is_random():
            # The random stream is our own.
            assert (mine.shape, mine.dtype) == (its.shape, its.dtype)
        else:
            assert_near(mine, its, "the result", pointwise)
        # PyTorch's functional copy keeps the gaps of self, where a new tensor of ours is dense.
        if isinstance(its, torch.Tensor) and one.name != "copy.default":
            assert significant_strides(mine) == significant_strides(its), f"{mine.stride()} {its.stride()}"
    for mine, its in zip(ours.tensors(), theirs.tensors(), strict=True):
        if not torch.equal(mine, its):
            assert_near(mine, its, "an argument afterwards")


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_samples(name):
    check_each(samples_of(name), check_against_torch)


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_samples_in_other_layouts(name):
    calls = samples_of(name, 20)
    moved = [one.map(scattered) for one in calls]
    # Repeated running statistics are refused, and a last offset short of the end is among the edge cases.
    options = ("training", "include_last_offset")
    moved += [one.map(repeated) for one in calls[::2] if not any(map(one.argument, options))]
    moved += [one.map(channels_last) for one in calls if any(t.ndim == 4 for t in one.tensors())]
    check_each(list(filter(Call.torch_accepts, moved)), check_against_torch)


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_negative_strides(name):
    def backwards(tensor):
        if tensor.dtype == torch.bfloat16 or not tensor.ndim:
            return tensor
        return rl.from_dlpack(np.flip(np.flip(tensor.numpy()).copy()))

    def check(one):
        one = one.map(lambda t: t.clone(memory_format=torch.contiguous_format))
        wanted = one.results()
        for got, want in zip(tree_leaves(one.map(backwards).in_rushlight()), wanted, strict=True):
            # PyTorch cannot import a view that runs backwards.
            assert_near(run("clone", got) if isinstance(got, rl.Tensor) else got, want, "the result")

    calls = [one for one in samples_of(name, 10) if not one.is_random()]
    if name == "contiguous.default":
        calls = [one for one in calls if one.argument("memory_format") != torch.preserve_format]
    check_each(calls, check)


def test_error_inputs_are_refused():
    def check(one):
        if one.name == "group_norm.default" and one.args[0].numel() == 0:
            # PyTorch lets only the batch be empty.
            assert one.results()[0].shape == one.args[0].shape
            return
        with pytest.raises(rl.Error):
            one.results()

    check_each(refused_calls(), check)


@pytest.mark.parametrize(
    "name",
    [
        "add.Tensor",
        "sub.Tensor",
        "mul.Tensor",
        "div.Tensor",
        "pow.Tensor_Tensor",
        "maximum",
        "lt.Tensor",
        "eq.Tensor",
        "bitwise_xor.Tensor",
    ],
)
def test_promotion(name):
    torch.manual_seed(0)
    shapes = [((3, 1), (5,)), ((5,), ()), ((), (5,)), ((), ())]
    calls = [
        call(name, (torch.rand(left) * 5 + 1).to(a), (torch.rand(right) * 3 + 1).to(b))
        for a, b, (left, right) in itertools.product(DTYPES, DTYPES, shapes)
    ]
    check_each(list(filter(Call.torch_accepts, calls)), check_against_torch)
