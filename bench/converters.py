"""Turns a case into each ahead-of-time peer's file.

Every case gets a file of its own with fixed shapes, because the peers are fastest that way.
"""

from collections.abc import Mapping
from pathlib import Path

import exporter
import torch
import torch._inductor
from cases import Case


def _model_and_inputs(case: Case) -> tuple[torch.nn.Module, tuple[torch.Tensor, ...]]:
    workload = exporter.build(case.model)
    return workload.model, workload.cases[case.shape]


@torch.no_grad()
def to_aotinductor(case: Case, options: Mapping[str, object], folder: Path) -> None:
    program = torch.export.export(*_model_and_inputs(case))
    torch._inductor.aoti_compile_and_package(
        program, package_path=str(folder / "model.pt2"), inductor_configs=dict(options)
    )


@torch.no_grad()
def to_onnx(case: Case, folder: Path) -> None:
    model, inputs = _model_and_inputs(case)
    torch.onnx.export(model, inputs, folder / "model.onnx", dynamo=True, optimize=True, verbose=False)


@torch.no_grad()
def to_openvino(case: Case, route: str, folder: Path) -> None:
    import openvino

    model, inputs = _model_and_inputs(case)
    source = torch.export.export(model, inputs) if route == "torch.export" else model
    converted = openvino.convert_model(source, example_input=inputs, input=[list(x.shape) for x in inputs])
    openvino.save_model(converted, folder / "model.xml", compress_to_fp16=False)
