"""Table-batched embeddings, built by the same code from Rushlight's modules and from FBGEMM's."""

# PyTorch is only partly annotated.
# mypy: no-warn-return-any, allow-untyped-calls

import ctypes
import importlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from bag_cases import Engine, Scenario, Shape
from contenders import import_rushlight
from torch import Tensor, nn

LEARNING_RATE = 0.1
EPS = 1e-3  # large enough that a gradient near zero does not magnify rounding
INDEX_SETS_BYTES = 32 << 20
ZIPF_EXPONENT = 1.15

Batch = tuple[Tensor, Tensor]
Call = Callable[[Tensor, Tensor], Tensor]


def let_fbgemm_see_the_cpu() -> None:
    """PyTorch has two copies of cpuinfo's results, and FBGEMM links to the one that is never filled.

    It then takes the CPU to have no vectors, and runs reference loops that are ten to thirty times slower.
    """
    ctypes.CDLL(str(Path(torch.__file__).with_name("lib") / "libtorch.so"), ctypes.RTLD_GLOBAL)


def library_of(engine: Engine) -> Any:
    if engine is Engine.RUSHLIGHT:
        import_rushlight()
        return importlib.import_module("rushlight.torch")
    let_fbgemm_see_the_cpu()
    names: dict[str, Any] = {}
    for part in ("inference", "training", "common"):
        names |= vars(importlib.import_module(f"fbgemm_gpu.split_table_batched_embeddings_ops_{part}"))
    return SimpleNamespace(**names | {"EmbOptimType": names["OptimType"]})


def _rows(shape: Shape, count: int, generator: torch.Generator) -> Tensor:
    if not shape.zipf:
        return torch.randint(shape.rows, (count,), generator=generator)
    popularity = torch.arange(1, shape.rows + 1, dtype=torch.float64) ** -ZIPF_EXPONENT
    scattered = torch.randperm(shape.rows, generator=torch.Generator().manual_seed(1))
    return scattered[torch.multinomial(popularity, count, replacement=True, generator=generator)]


def batches(shape: Shape, dtype: torch.dtype, seed: int = 0) -> list[Batch]:
    """Enough of them that a row has left the cache before it is read again."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.tensor(shape.bags).repeat_interleave(shape.batch)
    offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    count = int(offsets[-1])
    sets = max(INDEX_SETS_BYTES // (8 * count), 2)
    indices = _rows(shape, sets * count, generator).view(sets, count)
    return [(row.to(dtype).clone(), offsets.to(dtype)) for row in indices]


def fill(tables: list[Tensor]) -> None:
    """With the same values for every engine: each table is a different stretch of one random sequence."""
    generator = torch.Generator().manual_seed(2)
    count = max(table.numel() for table in tables) + len(tables)
    if tables[0].dtype == torch.uint8:
        values = torch.randint(256, (count,), dtype=torch.uint8, generator=generator)
    else:
        values = torch.rand(count, generator=generator) - 0.5
    with torch.no_grad():
        for first, table in enumerate(tables):
            table.copy_(values[first : first + table.numel()].view(table.shape))


def _serving(library: Any, scenario: Scenario) -> nn.Module:
    shape, precision = scenario.shape, getattr(library.SparseType, scenario.precision)
    specs = [("", shape.rows, width, precision, library.EmbeddingLocation.HOST) for width in shape.widths]
    module = library.IntNBitTableBatchedEmbeddingBagsCodegen(
        specs, device="cpu", output_dtype=library.SparseType.FP32
    )
    module.fill_random_weights()
    tables = module.split_embedding_weights()
    fill([codes if factors is not None else codes.view(torch.float32) for codes, factors in tables])
    for _, factors in tables:
        if factors is not None:
            factors.copy_(torch.tensor([0.01, -0.05], dtype=torch.float16).view(torch.uint8))
    return module


def _training(library: Any, scenario: Scenario) -> nn.Module:
    place = library.EmbeddingLocation.HOST, library.ComputeDevice.CPU
    module = library.SplitTableBatchedEmbeddingBagsCodegen(
        [(scenario.shape.rows, width, *place) for width in scenario.shape.widths],
        optimizer=getattr(library.EmbOptimType, scenario.optimizer or "EXACT_SGD"),
        learning_rate=LEARNING_RATE,
        eps=EPS,
    )
    fill(module.split_embedding_weights())
    return module


def plain_pytorch(shape: Shape, gradient: Tensor) -> Call:
    bags = [
        nn.EmbeddingBag(shape.rows, width, mode="sum", sparse=True, device=gradient.device)
        for width in shape.widths
    ]
    fill([bag.weight for bag in bags])
    optimizer = torch.optim.Adagrad([bag.weight for bag in bags], lr=LEARNING_RATE, eps=EPS)
    counts = [shape.batch * length for length in shape.bags]

    def step(indices: Tensor, _: Tensor) -> Tensor:
        parts = zip(bags, indices.split(counts), strict=True)
        output = torch.cat([bag(part.view(shape.batch, -1)) for bag, part in parts], dim=1)
        optimizer.zero_grad()
        output.backward(gradient)
        optimizer.step()
        return output

    return step


def build(scenario: Scenario, engine: Engine) -> tuple[Call, list[Batch]]:
    """The call is a lookup, or a whole training step that gives the lookup's result."""
    shape = scenario.shape
    gradient = torch.randn(shape.batch, sum(shape.widths), generator=torch.Generator().manual_seed(3))
    if engine is Engine.EMBEDDING_BAG:
        return plain_pytorch(shape, gradient), batches(shape, torch.int64)
    library = library_of(engine)
    if not scenario.optimizer and engine is not Engine.FBGEMM_TRAINING:
        return _serving(library, scenario), batches(shape, torch.int32)
    module = _training(library, scenario)

    def step(indices: Tensor, offsets: Tensor) -> Tensor:
        output = module(indices, offsets)
        output.backward(gradient)
        return output

    return step if scenario.optimizer else module, batches(shape, torch.int64)
