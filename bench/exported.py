"""Finds and reads the files that exporter.py and kernel_zoo.py write, without importing PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path

import cache
import numpy as np
from cases import ARCHITECTURES, KERNELS, PUBLISHED, Case
from safetensors.numpy import load_file


@dataclass(frozen=True)
class Work:
    flops: int  # of matmuls, convolutions and attention
    bytes_read: int  # for a kernel, its output too
    weight_bytes: int


def folder(model: str) -> Path:
    dependencies = [cache.code("kernel_zoo.py" if model in KERNELS else "exporter.py")]
    if model in PUBLISHED:
        dependencies.append(cache.code("published.py"))
    if model in ARCHITECTURES + PUBLISHED:
        dependencies += [
            *map(cache.code, ("architectures.py", "architecture_nets.py")),
            cache.version("timm"),
        ]
    return cache.folder(f"exported/{model}", *dependencies)


def make(model: str) -> None:
    import exporter
    import kernel_zoo

    write = kernel_zoo.write if model in KERNELS else exporter.write
    cache.fill(folder(model), lambda partial: write(model, partial))


def model_file(case: Case) -> Path:
    return folder(case.model) / f"{case.model}.pt2"


def input_file(case: Case) -> Path:
    return folder(case.model) / f"{case}.in.safetensors"


def input_sets(case: Case) -> list[tuple[np.ndarray, ...]]:
    stacked = load_file(folder(case.model) / f"{case}.sets.safetensors")
    return list(zip(*(stacked[str(position)] for position in range(len(stacked))), strict=True))


def wanted_output(case: Case) -> np.ndarray:
    """PyTorch's result for the first input set."""
    return load_file(folder(case.model) / f"{case}.want.safetensors")["0"]


def work(case: Case) -> Work:
    return Work(**json.loads((folder(case.model) / f"{case}.work.json").read_text()))
