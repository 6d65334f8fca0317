"""The models that the benchmarks measure, against PyTorch."""

import runpy
from pathlib import Path

import pytest
import torch
from eager import to_torch

import rushlight as rl

zoo = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "zoo.py"))


@pytest.mark.parametrize("name", zoo["ZOO"])
def test_every_case_agrees_with_pytorch(name, save, pytestconfig):
    workload = zoo["build"](zoo["ZOO"][name], pytestconfig.getoption("pretrained"))
    path = save(workload.model, *next(iter(workload.cases.values())), dynamic=workload.dynamic)
    try:
        model = rl.load(path)
    finally:
        path.unlink()  # hundreds of megabytes, which pytest would keep
    for case, inputs in workload.cases.items():
        with torch.no_grad():
            want = workload.model(*inputs)
        got = to_torch(model(*inputs))
        assert (got.shape, got.dtype) == (want.shape, want.dtype), case
        assert (got - want).norm() < 1e-4 * want.norm(), case
