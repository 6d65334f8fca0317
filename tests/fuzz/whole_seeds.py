"""Small exported models, for what one node cannot show: passes, dynamic sizes, subgraphs, views, state."""

import io
import json
import zipfile
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops import map as map_rows
from torch.export import Dim

FIXTURES = Path(__file__).parents[1] / "fixtures"
UNREAD_KEYS = {"metadata", "requires_grad", "device", "kind", "is_hop_single_tensor_return", "is_param"}


class Parts(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.linear, self.norm = nn.Linear(4, 4), nn.BatchNorm2d(4)
        self.conv, self.up = nn.Conv2d(2, 4, 3, padding=1), nn.ConvTranspose2d(4, 2, 2, 2, groups=2)
        self.lstm, self.bag = nn.LSTM(4, 2, bidirectional=True), nn.EmbeddingBag(5, 8, mode="sum")
        self.register_buffer("cache", torch.zeros(6, 4))
        self.register_buffer("row", self.cache[1])
        self.register_buffer("places", torch.tensor([[0, 1, 2], [1, 0, 2]]))

    def forward(self, x):
        return self.function(self, x)


def image(m, x):
    y = m.norm(m.conv(x.reshape(1, 2, -1, 2))).relu()
    return F.max_pool2d(m.up(y), 2), F.interpolate(y, scale_factor=2, mode="bilinear")


def attention(m, x):
    y = F.layer_norm(m.linear(x) + x, [4])[None, None]
    return F.scaled_dot_product_attention(y, y, y, torch.ones(x.shape[0], x.shape[0]).tril().bool())


def recurrent(m, x):
    return m.lstm(x)


def bags(m, x):
    return torch.cat([m.bag(x.long()), m.bag(x.long() + 1), F.gelu(m.linear(x))], 1)


def views(m, x):
    y = x * 2
    y.t()[1:3].view(2, -1).add_(1)
    return y.as_strided((2, 2), (1, 2), 1), m.cache.unfold(0, 2, 2).diagonal() + 1, x.view(torch.int16)


def state(m, x):
    m.cache.index_copy_(0, m.places[0], x[:3])
    m.row.add_(x.mul_(2)[0])
    return m.cache.sum(0), torch.zeros(3).scatter_add_(0, m.places[1], torch.ones(3))


def counter(m, x):
    return m.places.add_(1) + x.neg_()[:2, :3]


def masks(m, x):
    count = (x[0] > 0).sum().item()
    torch._check(count >= 0)
    return m.linear(x[x[:, 0] > 0]), x.new_ones(count), x.nonzero()


def sparse(m, x):
    matrix = torch.sparse_coo_tensor(m.places, m.row[:3], (3, 3), check_invariants=False)
    return torch.mm(matrix, x[:3]), (matrix * 2).to_dense()


def branches(m, x):
    with torch.autocast("cpu"):
        y = x @ m.cache.t()
    return torch.cond(x.sum() > 0, lambda x: -m.linear(x), lambda x: x.sin() * 2, (x,)), y


def loop(m, x):
    return while_loop(lambda i, a: i < 3, lambda i, a: (i + 1, m.linear(a)), (torch.zeros(()), x * 2))


def sweeps(m, x):
    summed = associative_scan(torch.add, x, 0, combine_mode="generic")
    return map_rows(torch.neg, summed), scan(lambda a, row: (a + row, a * row), m.row.clone(), x)


class Nested(nn.Module):
    def forward(self, batch, count, *, label):
        return {"y": (batch["a"][0][1:] + batch["b"]).view(-1, 2) * count, "rest": [None, label, count + 1]}


def programs():
    rows = ({0: Dim.AUTO},)
    for function in (
        image,
        attention,
        recurrent,
        bags,
        views,
        state,
        counter,
        masks,
        sparse,
        branches,
        loop,
        sweeps,
    ):
        program = torch.export.export(Parts(function).eval(), (torch.rand(4, 4),), dynamic_shapes=rows)
        yield function.__name__, program
        if function in (image, attention, counter):
            yield f"{function.__name__}-decomposed", program.run_decompositions()
    half = Dim("half", min=2, max=50)
    arguments = ({"a": [torch.ones(7)], "b": torch.ones(6)}, 3)
    dynamic = ({"a": [{0: 2 * half + 1}], "b": {0: 2 * half}}, Dim.DYNAMIC, None)
    yield "nested", torch.export.export(Nested(), arguments, {"label": "a"}, dynamic_shapes=dynamic)


def trimmed(file):
    """Without what the loader never reads, where mutations would be wasted."""
    with zipfile.ZipFile(file) as archive:
        entries = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    return {
        path: json.loads(data, object_hook=lambda o: {k: v for k, v in o.items() if k not in UNREAD_KEYS})
        if path.endswith(".json")
        else data
        for path, data in entries.items()
        if path.startswith(("models/", "data/weights/", "data/constants/"))
    }


def whole_models():
    for name, program in programs():
        file = io.BytesIO()
        torch.export.save(program, file)
        yield name, trimmed(file)
    yield "embedding-bags", trimmed(FIXTURES / "embedding-bags.pt2")
