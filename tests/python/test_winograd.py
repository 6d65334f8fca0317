"""3 x 3 convolutions that a model runs by Winograd's method, against float64."""

import copy

import pytest
import torch
from eager import to_torch
from torch import nn
from torch.export import Dim

import rushlight as rl

WINOGRAD = "Winograd convolution"
ANY_SIZE = ({0: Dim.AUTO, 2: Dim.AUTO, 3: Dim.AUTO},)


def assert_near_float64(result, module, *inputs):
    wanted = copy.deepcopy(module).double()(*(x.double() for x in inputs))
    assert result.shape == wanted.shape
    assert (to_torch(result) - wanted).abs().max() < 1e-5 * wanted.abs().max()


@pytest.mark.parametrize(("inputs", "outputs"), [(16, 16), (19, 67), (48, 17), (130, 300)])
@pytest.mark.parametrize("padding", [0, (1, 3), "same"])
def test_any_channels_padding_size_and_threads(save, inputs, outputs, padding):
    module = nn.Conv2d(inputs, outputs, 3, padding=padding, bias=padding != 0)
    path = save(module, torch.randn(2, inputs, 18, 17), dynamic=ANY_SIZE)
    models = [rl.load(path, threads=threads) for threads in (1, 2, 7)]
    for sizes in (1, 4, 4), (3, 6, 9), (1, 37, 30):
        x = torch.randn(sizes[0], inputs, *sizes[1:])
        for view in x, x.contiguous(memory_format=torch.channels_last).transpose(2, 3):
            first, *others = (model(view) for model in models)
            assert_near_float64(first, module, view)
            assert all(torch.equal(to_torch(first), to_torch(other)) for other in others)
        assert WINOGRAD in [step["kernel"] for step in models[0].plan(x)["steps"]]


class Block(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.first, self.second, self.third = (nn.Conv2d(20, 20, 3, padding=1) for _ in range(3))
        self.norm, self.activation = nn.BatchNorm2d(20), activation
        nn.init.normal_(self.norm.running_mean)

    def forward(self, x):
        x = self.activation(self.norm(self.first(x)))
        y = self.activation(self.second(x) + x)
        return torch.cat([self.activation(self.third(y)), x], dim=1)


@pytest.mark.parametrize("activation", [torch.relu, torch.tanh])
def test_it_takes_norms_residuals_and_activations(save, activation):
    module, x = Block(activation).eval(), torch.randn(1, 20, 15, 13)
    model = rl.load(save(module, x))
    assert_near_float64(model(x), module, x)
    name = activation.__name__
    steps = [step["kernel"] for step in model.plan(x)["steps"] if WINOGRAD in step["kernel"]]
    assert steps == [f"{WINOGRAD}+{name}", f"{WINOGRAD}+add+{name}", f"{WINOGRAD}+{name}"]


@pytest.mark.parametrize(
    ("options", "side"),
    [
        ({"stride": 2}, 32),
        ({"dilation": (1, 2)}, 32),
        ({"groups": 2}, 32),
        ({"dtype": torch.float64}, 32),
        ({}, 9),
    ],
)
def test_other_convolutions_keep_their_kernels(save, options, side):
    module = nn.Conv2d(32, 32, 3, **options)
    x = torch.randn(1, 32, side, side, dtype=module.weight.dtype)
    model = rl.load(save(module, x))
    assert_near_float64(model(x), module, x)
    assert WINOGRAD not in [step["kernel"] for step in model.plan(x)["steps"]]


def test_the_weights_grow_only_so_far(save):
    module, x = (
        nn.Sequential(*(nn.Conv2d(320, 320, 3, padding=1) for _ in range(4))),
        torch.randn(1, 320, 16, 16),
    )
    steps = [step["kernel"] for step in rl.load(save(module, x)).plan(x)["steps"]]
    assert [step for step in steps if step in (WINOGRAD, "matmul")] == [
        WINOGRAD,
        WINOGRAD,
        "matmul",
        "matmul",
    ]


def test_a_nan_reaches_its_window_and_stays_within_its_patches(save):
    x = torch.randn(1, 16, 24, 24)
    model = rl.load(save(nn.Conv2d(16, 16, 3, padding=1), x))
    x[0, 5, 8, 11] = torch.nan
    spoiled = to_torch(model(x)).isnan()[0]
    assert spoiled[:, 7:10, 10:13].all()
    assert spoiled.sum() == spoiled[:, 4:12, 8:16].sum()
