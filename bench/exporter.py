"""Writes what every contender starts from: a model's .pt2, its inputs and outputs, and its counts of work."""

# PyTorch is only partly annotated.
# mypy: no-warn-return-any, allow-untyped-calls

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import zoo
from architectures import ARCHITECTURES
from exported import Work
from published import PUBLISHED
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count

# These samples look up far more distinct rows than a cache holds.
ROTATED_SAMPLES = 16384


def _input_sets(name: str, inputs: tuple[Tensor, ...]) -> list[Tensor]:
    """Each input with a leading axis of sets to rotate through. The first set is the zoo's."""
    sets = [x.unsqueeze(0) for x in inputs]
    if name != "dlrm":
        return sets
    fresh = zoo.dlrm_batch(ROTATED_SAMPLES - len(inputs[0]))
    return [torch.cat([x, more.view(-1, *x.shape[1:])]) for x, more in zip(sets, fresh, strict=True)]


def _flops(model: nn.Module, inputs: tuple[Tensor, ...]) -> int:
    def attention(query: Any, key: Any, value: Any, *_: Any, **__: Any) -> int:
        return sdpa_flop_count(query, key, value)

    uncounted = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: attention}
    with FlopCounterMode(display=False, custom_mapping=uncounted) as counter:
        model(*inputs)
    return counter.get_total_flops()


def _weight_bytes_read(model: nn.Module, inputs: tuple[Tensor, ...]) -> int:
    """Counts each weight once, and of an embedding table only the rows that are looked up."""
    read: dict[int, int] = {}

    def note(module: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        for weight in module.parameters(recurse=False):
            is_table = isinstance(module, nn.Embedding | nn.EmbeddingBag)
            size = len(torch.unique(arguments[0])) * weight[0].nbytes if is_table else weight.nbytes
            read[weight.data_ptr()] = max(size, read.get(weight.data_ptr(), 0))

    hooks = [module.register_forward_pre_hook(note) for module in model.modules()]
    model(*inputs)
    for hook in hooks:
        hook.remove()
    return sum(read.values())


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(tensor.nbytes for tensor in tensors)


def build(name: str) -> zoo.Workload:
    if name in zoo.ZOO:
        return zoo.build(zoo.ZOO[name])
    architecture = zoo.build((ARCHITECTURES | PUBLISHED)[name])
    return zoo.Workload(architecture.model, {"usual": architecture.cases["usual"]})


def write(name: str, folder: Path) -> None:
    workload = build(name)
    zoo.export(name, workload, folder)
    model = workload.model.requires_grad_(False)
    for shape, inputs in workload.cases.items():
        sets = {str(position): x for position, x in enumerate(_input_sets(name, inputs))}
        save_file(sets, folder / f"{name}.{shape}.sets.safetensors")
        work = Work(
            flops=_flops(model, inputs),
            bytes_read=_weight_bytes_read(model, inputs) + _bytes(inputs),
            weight_bytes=_bytes([*model.parameters(), *model.buffers()]),
        )
        (folder / f"{name}.{shape}.work.json").write_text(json.dumps(dataclasses.asdict(work)))
