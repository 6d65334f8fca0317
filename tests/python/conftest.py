import itertools

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption("--pretrained", action="store_true", help="run the zoo with its published weights")


@pytest.fixture
def save(tmp_path):
    """Exports a module, or a function in place of forward(), and gives the path of the .pt2 file."""
    numbers = itertools.count()

    def export_and_save(model, *args, kwargs=None, dynamic=None, strict=False):
        if not isinstance(model, torch.nn.Module):
            model = type("Function", (torch.nn.Module,), {"forward": staticmethod(model)})()
        path = tmp_path / f"model{next(numbers)}.pt2"
        torch.export.save(
            torch.export.export(model, args, kwargs, dynamic_shapes=dynamic, strict=strict), path
        )
        return path

    torch.manual_seed(0)
    return export_and_save
