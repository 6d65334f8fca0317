"""Small PyTorch functions of the kind that lie between matmuls. Each is meant to become one fused kernel."""

# PyTorch is only partly annotated.
# mypy: no-warn-return-any, allow-untyped-calls

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from exported import Work
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.export import Dim
from zoo import Workload

WIDTH = 1024
# One item of a batch is 1 MB at float32, so the larger tensors are four times a 32 MB cache.
ROWS = 256
BATCHES = {"small": 2, "large": 128}


def _vector(size: int = WIDTH) -> nn.Parameter:
    return nn.Parameter(1 + 0.1 * torch.randn(size), requires_grad=False)


def _rows(batch: int) -> Tensor:
    return torch.randn(batch * ROWS, WIDTH)


class Chain(nn.Module):
    """Sixteen pointwise operators."""

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        gate = torch.sigmoid(1.702 * x - y)
        mixed = gate * torch.tanh(y + 0.5) + (1 - gate) * x
        return (mixed * torch.exp(-y.abs())).clamp(-1, 1) * 2 + x


class BiasGelu(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bias = _vector()

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x + self.bias)


class SwiGlu(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        gate, value = x.chunk(2, dim=-1)
        return F.silu(gate) * value


class ResidualLayerNorm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight, self.bias = _vector(), _vector()

    def forward(self, x: Tensor, residual: Tensor) -> Tensor:
        return F.layer_norm(x + residual, (WIDTH,), self.weight, self.bias)


class RmsNormHalf(nn.Module):
    """Stored in float16 and computed in float32, written out as language models do."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = _vector()

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6) * self.weight).half()


class MaskedSoftmax(nn.Module):
    def forward(self, scores: Tensor, padding: Tensor) -> Tensor:
        return (scores * 0.125).masked_fill(padding, float("-inf")).softmax(-1)


class ColumnSum(nn.Module):
    """As in the gradient of a norm's weight."""

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return (x * y).sum(0)


class TransposeAdd(nn.Module):
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.relu(y + 0.5 * x.transpose(1, 2))


class PadUpsample(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(F.pad(x, (1, 1, 1, 1), mode="replicate"), scale_factor=2.0, mode="nearest")


class ImageToPlanes(nn.Module):
    """Interleaved 8-bit pixels to normalised planes."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.deviation = _vector(3), _vector(3)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() / 255 - self.mean) / self.deviation).permute(0, 3, 1, 2).contiguous()


def _scores(batch: int) -> tuple[Tensor, ...]:
    lengths = torch.randint(128, 257, (batch, 1, 1, 1))
    return torch.randn(batch, 4, 256, 256), torch.arange(256) >= lengths


KERNELS: dict[str, tuple[type[nn.Module], Callable[[int], tuple[Tensor, ...]]]] = {
    "chain": (Chain, lambda batch: (_rows(batch), _rows(batch))),
    "bias-gelu": (BiasGelu, lambda batch: (_rows(batch),)),
    "swiglu": (SwiGlu, lambda batch: (torch.randn(batch * ROWS, 2 * WIDTH),)),
    "residual-layer-norm": (ResidualLayerNorm, lambda batch: (_rows(batch), _rows(batch))),
    "rms-norm-f16": (RmsNormHalf, lambda batch: (_rows(2 * batch).half(),)),
    "masked-softmax": (MaskedSoftmax, _scores),
    "column-sum": (ColumnSum, lambda batch: (_rows(batch), _rows(batch))),
    "transpose-add": (
        TransposeAdd,
        lambda batch: (torch.randn(batch, 512, 512), torch.randn(batch, 512, 512)),
    ),
    "pad-upsample": (PadUpsample, lambda batch: (torch.randn(batch, 16, 62, 62),)),
    "image-to-planes": (ImageToPlanes, lambda batch: (torch.randint(256, (batch, 288, 304, 3)).byte(),)),
}


def model(name: str) -> nn.Module:
    torch.manual_seed(0)
    return KERNELS[name][0]().eval()


def workload(name: str) -> Workload:
    module = model(name)
    cases = {shape: KERNELS[name][1](batch) for shape, batch in BATCHES.items()}
    return Workload(module, cases, tuple({0: Dim.DYNAMIC} for _ in cases["small"]))


def write(name: str, folder: Path) -> None:
    """As exporter.write does for a model of the zoo."""
    load = workload(name)
    program = torch.export.export(load.model, load.cases["small"], dynamic_shapes=load.dynamic)
    torch.export.save(program, folder / f"{name}.pt2")
    for shape, inputs in load.cases.items():
        output = load.model(*inputs)
        sets = {str(position): x.unsqueeze(0) for position, x in enumerate(inputs)}
        save_file(sets, folder / f"{name}.{shape}.sets.safetensors")
        save_file({"0": output}, folder / f"{name}.{shape}.want.safetensors")
        work = Work(flops=0, bytes_read=sum(x.nbytes for x in (*inputs, output)), weight_bytes=0)
        (folder / f"{name}.{shape}.work.json").write_text(json.dumps(dataclasses.asdict(work)))
