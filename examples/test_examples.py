"""Checks what the examples print against PyTorch's results for the same model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

EXAMPLES = Path(__file__).parent
PROGRAMS = EXAMPLES.parent / "build" / "examples"
RECOMMENDER = EXAMPLES / "recommender"
MODEL = RECOMMENDER / "model.pt2"


@pytest.fixture(scope="module")
def oracle() -> nn.Module:
    return torch.export.load(MODEL).module()


@pytest.mark.parametrize(
    "command", [[PROGRAMS / "run_model"], [sys.executable, EXAMPLES / "run_model.py"]], ids=["c", "python"]
)
def test_run_model_prints_the_best_destinations(oracle: nn.Module, command: list[Path | str]) -> None:
    output = subprocess.check_output([*command, MODEL], text=True)
    printed = re.findall(r"destination (\d+), probability (\S+)", output)

    best = oracle(torch.tensor([4, 32, 49, 57, 30]), torch.tensor([0, 2])).max(dim=1)
    assert [int(destination) for destination, _ in printed] == best.indices.tolist()
    assert [float(probability) for _, probability in printed] == pytest.approx(best.values.tolist(), abs=1e-3)


def test_demo_names_the_five_best_destinations(oracle: nn.Module) -> None:
    output = subprocess.check_output([PROGRAMS / "recommender_demo", RECOMMENDER], text=True)
    printed = re.findall(r"(\S+)%  (.+\))(.*)", output)

    names = (RECOMMENDER / "destinations.txt").read_text().splitlines()
    batch = load_file(RECOMMENDER / "input.safetensors")
    best = oracle(batch["visited"], batch["offsets"]).topk(5)
    percentages = (100 * best.values).flatten().tolist()
    assert [float(percentage) for percentage, _, _ in printed] == pytest.approx(percentages, abs=0.1)
    assert [names.index(name) for _, name, _ in printed] == best.indices.flatten().tolist()
    assert [bool(mark) for _, _, mark in printed] == best.indices.eq(
        batch["next"][:, None]
    ).flatten().tolist()
