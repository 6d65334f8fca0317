"""Writes the models that test_allocation_failures.c loads, which reach many passes in few nodes."""

import io
import zipfile
from pathlib import Path

import torch
from torch import nn
from torch._higher_order_ops import scan
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim
from torch.nn import functional as F


class Layers(nn.Module):
    """Packing, folding, fusion, lookups, and a size that is an expression."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.bags = nn.ModuleList(nn.EmbeddingBag(5, 4) for _ in range(2))
        self.linear = nn.Linear(12, 4)
        self.norm = nn.LayerNorm(4)

    def forward(self, image, batch):
        pooled = [bag(batch["ids"]) for bag in self.bags]
        x = self.linear(torch.cat([self.stem(image).mean((2, 3)), *pooled], 1))
        x = self.norm(F.gelu(x) + torch.arange(4).sin())[None, None]
        attended = F.scaled_dot_product_attention(x, x, x)
        return {"scores": (attended * 2).softmax(-1).view(image.shape[0] * 2, 2)}


class Control(nn.Module):
    """Segments, subgraphs, and a state."""

    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(3))

    def forward(self, x):
        y = torch.cond(x.sum() > 0, lambda v: v.cos() + 1, lambda v: v * 2, (x,))
        _, y = torch.while_loop(lambda i, v: i < 2, lambda i, v: (i + 1, v * v), (torch.tensor(0), y))
        with torch.no_grad():
            kept = y[y > 1.5]
        self.total.add_(y.sum(0))
        return kept + self.total.sum(), (x > 0).sum().item()


class Sweeps(nn.Module):
    """The other subgraphs, autocast, and a guard."""

    def forward(self, x):
        _, y = scan(lambda total, row: (total + row, total * row), x[0].clone(), x)
        y = y + map_rows(lambda row: row.neg(), x)
        with torch.autocast("cpu", torch.bfloat16):
            y = y @ y.T
        return y.float() if x.shape[0] % 2 == 1 and x.shape[0] != 9 else y


def save(name, model, inputs, dynamic_shapes, compression):
    program = torch.export.export(model.eval(), inputs, dynamic_shapes=dynamic_shapes)
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
            # These name the exporting machine's files, and nothing reads them.
            for key in ("stack_trace", "from_node", "nn_module_stack", "source_fn_stack", "torch_fn"):
                node.meta.pop(key, None)
    saved = io.BytesIO()
    torch.export.save(program, saved)
    path = Path(__file__).parents[1] / "fixtures" / name
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for entry in source.namelist():
            target.writestr(zipfile.ZipInfo(entry), source.read(entry), compression)


torch.manual_seed(0)
rows = {0: Dim("rows", max=64)}
inputs = torch.randn(3, 2, 4, 4), {"ids": torch.randint(5, (3, 2))}
save("layers.pt2", Layers(), inputs, (rows, {"ids": rows}), zipfile.ZIP_STORED)
save("control-flow.pt2", Control(), (torch.randn(4, 3),), (rows,), zipfile.ZIP_DEFLATED)
save("sweeps.pt2", Sweeps(), (torch.randn(3, 3),), ({0: Dim.AUTO},), zipfile.ZIP_DEFLATED)
