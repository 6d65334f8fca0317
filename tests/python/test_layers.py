"""Convolution, products, attention, recurrent layers and distances: at sizes that reach each kernel's paths,
and inside models."""

import itertools
import random

import pytest
import torch
import torch.nn.functional as F
from eager import assert_agrees, kernels
from operator_calls import assert_same, call, check_each, run
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

import rushlight as rl

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def check_against_float64(one):
    """Also that the number of threads changes no bit."""
    threads = rl.get_num_threads()
    try:
        rl.set_num_threads(1)
        alone = one.results()
        rl.set_num_threads(3)
        assert_same(one.results(), alone)
    finally:
        rl.set_num_threads(threads)
    for got, want in zip(alone, tree_leaves(one.widened(torch.float64).in_torch()), strict=True):
        tolerance = 1e-10 if got.dtype == torch.float64 else 1e-4
        torch.testing.assert_close(got.to(want.dtype), want, rtol=tolerance, atol=tolerance)


def convolution(draw, groups, inputs, outputs, transposed, dtype):
    axes = draw.choice([1, 2, 2, 3])
    taps = [draw.randint(1, 3) for _ in range(axes - 1)] + [draw.choice([1, 2, 3, 3, 4, 5, 6, 7, 11])]
    stride = [draw.choice([1, 1, 2, 2, 3]) for _ in range(axes)]
    dilation = [draw.choice([1, 1, 1, 2]) for _ in range(axes)]
    padding = [draw.randint(0, size) for size in taps]
    extra = [draw.randrange(step) * transposed for step in stride]
    sizes = [draw.randint(2, 6) for _ in range(axes - 1)] + [draw.randint(1, 40)]
    x = torch.randint(-4, 5, (draw.randint(1, 2), groups * inputs, *sizes)).to(dtype)
    if draw.random() < 0.5:
        x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight = torch.randint(-4, 5, (*channels, *taps)).to(dtype)
    bias = torch.randint(-4, 5, (groups * outputs,)).to(dtype) if draw.random() < 0.7 else None
    return call("convolution", x, weight, bias, stride, padding, dilation, transposed, extra, groups)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("groups", "inputs", "outputs"),
    [
        (3, 1, 1),
        (37, 1, 1),
        (9, 1, 2),
        (2, 1, 19),
        (5, 4, 4),
        (3, 8, 8),
        (2, 5, 24),
        (1, 20, 3),
        (1, 3, 37),
        (2, 40, 48),
        (1, 17, 32),
    ],
)
def test_convolution(groups, inputs, outputs, transposed):
    draw = random.Random(groups)
    dtypes = [torch.float32] * 24 + [torch.float64, torch.int64] * 3
    calls = [convolution(draw, groups, inputs, outputs, transposed, dtype) for dtype in dtypes]
    check_each([one for one in calls if one.widened(torch.float64).torch_accepts()], check_against_float64)


@pytest.mark.parametrize("sizes", [(1, 8, 30000), (2, 8, 150, 70), (40, 8, 16, 16)], ids=str)
def test_transposed_convolution_in_bands(sizes):
    axes = len(sizes) - 2
    weight = torch.randn(8, 24, *[5] * axes)
    arguments = ([2] * axes, [3] * axes, [1] * axes, True, [1] * axes, 1)
    check_against_float64(call("convolution", torch.randn(sizes), weight, torch.randn(24), *arguments))


@pytest.mark.parametrize("transposed", [False, True])
def test_an_infinity_reaches_only_its_own_windows(transposed):
    for groups in (1, 4, 16):
        x, weight = torch.ones(1, 16, 9, 9), torch.ones(16, 16 // groups, 3, 3)
        x[0, 5, 4, 4] = torch.inf
        one = call("convolution", x, weight, None, [2, 2], [1, 1], [1, 1], transposed, [0, 0], groups)
        assert_same(one.results()[0].double(), one.widened(torch.float64).in_torch())


def test_huge_convolution_arguments():
    x, weight, most = torch.ones(1, 2, 3), torch.ones(2, 1, 1), 2**31 - 1
    assert run("conv1d", x, weight, None, [most], [most], [most], 2).tolist() == [[[0, 1, 0]] * 2]
    assert run("conv_transpose1d", x, weight, None, [most], [most], [0], 2).tolist() == [[[1]] * 2]
    with pytest.raises(rl.Error, match="stride must be from 1"):
        run("conv1d", x, weight, None, [2**62], [0], [1], 2)
    with pytest.raises(rl.Error, match="is more than the result"):
        run("conv_transpose1d", x, weight, None, [1], [2], [0], 2)


@pytest.mark.parametrize(
    "equation",
    [
        "bhqd,bhkd->bhqk",
        "bqhd,bkhd->bhkq",
        "bhd,bhkd->bk",
        "...d,kd",
        "bqd,bqd->q",
        "qq,qk,kd,h->hd",
        "q,k",
        "dhd->h",
    ],
)
def test_einsum(equation):
    sizes = {"b": [2], "h": [3], "q": [35], "k": [67], "d": [41], ".": [2, 1, 5]}
    terms = equation.split("->")[0].replace("...", ".").split(",")
    operands = [torch.randn([size for label in term for size in sizes[label]]) / 3 for term in terms]
    check_against_float64(call("einsum", equation, operands))


def test_products_of_vectors():
    long, matrix = torch.randn(9001) / 9, torch.randn(70, 9001) / 9
    calls = [call("dot", long, long), call("mv", matrix, long), call("mv", matrix.T, long[:70])]
    calls += [call("matmul", long, matrix.T), call("addmv", long[:70], matrix, long, beta=2, alpha=3)]
    calls.append(call("bmm", torch.randn(3, 1, 67), torch.randn(3, 67, 1101)))
    check_each(calls, check_against_float64)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, torch.inf])
def test_distances(p):
    a, b = torch.randn(2, 67, 35), torch.randn(1, 300, 35)
    calls = [call("cdist", a, b, p, 2), call("cdist", b[..., :3], a[:, :2, :3], p, 2), call("pdist", b[0], p)]
    check_each(calls, check_against_float64)


def test_distances_keep_small_differences_and_nans():
    points = torch.full((30, 4), 1000.0)
    points[1, 0] += 0.125
    assert run("cdist", points, points)[0, :3].tolist() == [0, 0.125, 0]
    points[1, 0] = torch.nan
    for p in (1, 2, torch.inf):
        assert run("cdist", points, points, p)[0, :3].isnan().tolist() == [False, True, False]


@pytest.mark.parametrize(("queries", "heads"), [(1, 2), (1, 6), (1, 20), (2, 2), (3, 4), (40, 2)])
def test_attention_to_a_long_cache(queries, heads):
    for depth in (8, 64, 107):
        query, (key, value) = torch.randn(2, heads, queries, depth), torch.randn(2, 2, 2, 301, depth)
        allowed = torch.rand(2, heads, queries, 301) < 0.5
        allowed[0, 0, :, :200] = allowed[1, 0] = False
        added = torch.randn(allowed.shape).masked_fill(~allowed, -torch.inf)
        calls = [
            call("scaled_dot_product_attention", query, key, value, mask, enable_gqa=True)
            for mask in (None, allowed)
        ]
        calls.append(call("_scaled_dot_product_flash_attention_for_cpu", query, key, value, attn_mask=added))
        check_each(calls, check_against_float64)


def layer_call(layer, x):
    name = {"RNN_TANH": "rnn_tanh", "RNN_RELU": "rnn_relu"}.get(layer.mode, layer.mode.lower())
    passes, batch = layer.num_layers * (1 + layer.bidirectional), x.shape[0 if layer.batch_first else 1]
    state = torch.randn(passes, batch, layer.proj_size or layer.hidden_size)
    if name == "lstm":
        state = [state, torch.randn(passes, batch, layer.hidden_size)]
    weights = [weight.detach() for weight in layer.parameters()]
    options = (layer.bias, layer.num_layers, 0.0, False, layer.bidirectional, layer.batch_first)
    return call(f"{name}.input", x, state, weights, *options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, {}),
        (nn.LSTM, {"proj_size": 21}),
        (nn.GRU, {}),
        (nn.RNN, {}),
        (nn.RNN, {"nonlinearity": "relu"}),
    ],
)
def test_recurrent_layers(kind, options):
    calls = []
    for (hidden, batch), both in itertools.product([(35, 1), (200, 2), (64, 7), (67, 70)], [False, True]):
        layer = kind(9, hidden, 2, bias=batch > 1, batch_first=both, bidirectional=both, **options)
        calls.append(layer_call(layer, torch.randn((batch, 5, 9) if both else (5, batch, 9))))
    check_each(calls, check_against_float64)


def test_recurrent_weights_are_checked():
    x, state, weights, *options = layer_call(nn.GRU(4, 6), torch.randn(3, 2, 4)).args
    with pytest.raises(rl.Error, match="needs 4 weights and biases, but got 3"):
        run("gru.input", x, state, weights[:3], *options)
    with pytest.raises(rl.Error, match=r"weight_hh must have the shape \[18, 6\]"):
        run("gru.input", x, state, [weights[0], weights[0], *weights[2:]], *options)
    with pytest.raises(rl.Error, match=r"the hidden state must have the shape \[1, 2, 6\]"):
        run("gru.input", x, state[:, :1], weights, *options)


def test_experts():
    tokens, experts = torch.randn(40, 19), torch.randn(4, 19, 35)
    got = run("_grouped_mm", tokens, experts, torch.tensor([1, 1, 30, 37], dtype=torch.int32))
    parts = [
        tokens[:1] @ experts[0],
        tokens[1:30] @ experts[2],
        tokens[30:37] @ experts[3],
        torch.zeros(3, 35),
    ]
    torch.testing.assert_close(got, torch.cat(parts), rtol=1e-4, atol=1e-4)
    for ends in ([1, 0, 2, 3], [-1, 0, 2, 3], [1, 2, 3, 41]):
        with pytest.raises(rl.Error, match=r"offs\[\d\] is"):
            run("_grouped_mm", tokens, experts, torch.tensor(ends))


def load(tmp_path, net, *args, dynamic=None, decompose=False):
    program = torch.export.export(net.eval(), args, dynamic_shapes=dynamic)
    torch.export.save(program.run_decompositions() if decompose else program, tmp_path / "model.pt2")
    model = rl.load(tmp_path / "model.pt2")
    assert_agrees(model, net, *args)
    return model


def with_norm(layer, norm):
    for vector in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
        nn.init.uniform_(vector, 0.5, 2)
    return [layer, norm, nn.ReLU()]


@pytest.mark.parametrize("decompose", [False, True])
def test_batch_norm_and_activation_join_every_kind_of_layer(tmp_path, decompose):
    net = nn.Sequential(
        *with_norm(nn.Conv3d(2, 12, (2, 3, 3), groups=2), nn.BatchNorm3d(12)),
        nn.Flatten(2, 3),
        *with_norm(nn.ConvTranspose2d(12, 32, 3, 2, 1, 1, groups=2), nn.BatchNorm2d(32)),
        *with_norm(nn.ConvTranspose2d(32, 32, 2, 2, groups=32, bias=False), nn.BatchNorm2d(32)),
        *with_norm(nn.Conv2d(32, 32, 3, padding="same", groups=8), nn.BatchNorm2d(32)),
        nn.Flatten(2),
        *with_norm(nn.Conv1d(32, 32, 4, 9), nn.BatchNorm1d(32)),
        nn.Flatten(),
        *with_norm(nn.Linear(32 * 16, 8), nn.BatchNorm1d(8)),
    )
    x = torch.randn(2, 2, 2, 5, 5)
    found = [
        name
        for name in kernels(load(tmp_path, net, x, decompose=decompose), x)
        if name not in ("copy", "copy+copy")
    ]
    direct, matmul = "direct convolution+relu", "matmul+relu"
    assert found == [direct, "matmul", direct, direct, direct, matmul, matmul]


def test_a_depthwise_convolution_takes_a_residual_or_joins_a_concatenation(tmp_path):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = (nn.Conv1d(19, 19, 4, padding="same", groups=19) for _ in range(2))

        def forward(self, x):
            y = F.silu(self.first(x.mT).mT + x)
            return torch.cat([F.silu(self.second(y.mT).mT), x], -1)

    x = torch.randn(2, 21, 19)
    assert kernels(load(tmp_path, Net(), x), x) == [
        "direct convolution+add+silu",
        "direct convolution+silu",
        "copy",
    ]


@pytest.mark.parametrize("dynamic", [None, ({0: Dim.DYNAMIC},)])
def test_a_weight_that_is_expanded_for_bmm_is_packed(tmp_path, dynamic):
    class Net(nn.Linear):
        def forward(self, x):
            return torch.bmm(x, self.weight.T.expand(x.shape[0], 8, 24))

    net, x = Net(8, 24), torch.randn(30, 5, 8)
    (step,) = load(tmp_path, net, x, dynamic=dynamic, decompose=True).plan(x)["steps"]
    assert step["bytes"] < x.nbytes + net(x).nbytes + 3 * net.weight.nbytes


@pytest.mark.parametrize(
    ("kind", "arguments"), [("flash", ()), ("efficient", (None, False)), ("cudnn", (None, False))]
)
def test_attention_as_it_decomposes_on_a_gpu(save, kind, arguments):
    attention = getattr(torch.ops.aten, f"_scaled_dot_product_{kind}_attention")
    x = torch.randn(2, 3, 37, 16)
    model = rl.load(save(lambda x: attention(x, x, x, *arguments, 0.0, True)[0], x))
    assert_agrees(model, lambda x: F.scaled_dot_product_attention(x, x, x, is_causal=True), x)
    assert kernels(model, x) == ["attention"]


def test_a_weight_in_einsum_is_packed_when_planning(tmp_path):
    class Net(nn.Linear):
        def forward(self, x):
            return torch.einsum("bti,oi->bto", x, self.weight).relu()

    x = torch.randn(2, 5, 8)
    model = load(tmp_path, Net(8, 24), x)
    assert kernels(model, x) == ["matmul+relu"]
    assert model.plan(x)["folded_steps"] == 1


def test_a_recurrent_plan_packs_nothing_and_does_not_grow(tmp_path):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm = nn.LSTM(4, 20, 2, bidirectional=True, proj_size=9)
            self.gru, self.cell = nn.GRU(18, 19), nn.LSTMCell(19, 600)

        def forward(self, x):
            return self.cell(self.gru(self.lstm(x)[0])[1][0])

    net, short, long = Net(), torch.randn(2, 3, 4), torch.randn(6, 3, 4)
    models = [load(tmp_path, net, x) for x in (short, long)]
    assert kernels(models[0], short) == kernels(models[1], long)
    assert "pack" not in kernels(models[0], short)


def test_experts_are_packed_and_routed_at_each_request(tmp_path):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.experts = nn.Parameter(torch.randint(-3, 4, (3, 24, 16)).bfloat16())

        def forward(self, x, ends):
            return torch._grouped_mm(x, self.experts.mT, ends)

    net, x = Net(), torch.randint(-3, 4, (9, 16)).bfloat16()
    model = load(tmp_path, net, x, torch.tensor([2, 5, 9], dtype=torch.int32))
    assert_agrees(model, net, x, torch.tensor([0, 9, 9], dtype=torch.int32))


def test_a_write_through_einsums_view_reaches_its_operand(save):
    def forward(x):
        y = x + 1
        torch.einsum("ii->i", y).zero_()
        return y

    x = torch.ones(3, 3)
    assert rl.load(save(forward, x))(x).tolist() == forward(x).tolist()


@pytest.mark.parametrize("spoiled", [None, "key", "value"])
@pytest.mark.parametrize("mask_rows", [1, 70])
def test_attention_passes_over_hidden_keys_unless_they_make_a_nan(spoiled, mask_rows):
    query, key, value = torch.randn(4, 2, 70, 19), torch.randn(4, 2, 300, 19), torch.randn(4, 2, 300, 9)
    lengths = torch.tensor([300, 129, 5, 1]).view(4, 1, 1, 1) + torch.arange(mask_rows).view(-1, 1)
    mask = torch.arange(300) < lengths
    if spoiled:
        {"key": key, "value": value}[spoiled][1, 0, 280, -1] = torch.nan
    scores = (query.double() @ key.double().mT) / 19**0.5 + torch.where(mask, 0, -torch.inf)
    result = torch.from_dlpack(rl.ops.aten.scaled_dot_product_attention(query, key, value, mask))
    torch.testing.assert_close(result, (scores.softmax(-1) @ value.double()).float(), equal_nan=True)
