import contextlib
import functools
import itertools

import pytest
import torch
from gpus import choose_gpu
from ranks import Ranks

import rushlight as rl

STAND_IN = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption("--pretrained", action="store_true", help="run the zoo with its published weights")
    parser.addoption("--real-gpu", action="store_true", help="run the GPU tests on a GPU, not the stand-in")
    parser.addoption("--slow-gpu", action="store_true", help="run the tests that take the stand-in long")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: uses the device cuda, which is the stand-in unless --real-gpu")
    config.addinivalue_line("markers", "real_gpu: needs PyTorch's GPU tensors, and so --real-gpu")
    config.addinivalue_line("markers", "slow_gpu: on the stand-in, runs only with --slow-gpu")
    real = config.getoption("--real-gpu")
    config.stash[STAND_IN] = choose_gpu(real=real)
    if not real:
        # PyTorch finds the stand-in too, and rejects it.
        config.addinivalue_line("filterwarnings", "ignore:CUDA initialization")
    if real and not (rl.cuda.is_available() and torch.cuda.is_available()):
        raise pytest.UsageError("--real-gpu: there is no GPU that both Rushlight and PyTorch can use")


def pytest_report_header(config):
    return (
        "cuda: a stand-in on the CPU" if config.stash[STAND_IN] else f"cuda: {torch.cuda.get_device_name()}"
    )


@pytest.fixture
def stand_in(request):
    """For a test that looks inside the stand-in."""
    return request.config.stash[STAND_IN] or pytest.skip("needs the stand-in")


@pytest.fixture(params=["eval", "cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    """Each back end of rushlight.te."""
    return request.param


@pytest.fixture(autouse=True)
def _watch_gpu(request):
    """Fails a GPU test that breaks the driver's rules, or leaves work queued that faults."""
    emulated = request.config.stash[STAND_IN]
    needs_real = request.node.get_closest_marker("real_gpu")
    if emulated and needs_real:
        pytest.skip("needs a real GPU: make gpu-test")
    if (
        emulated
        and request.node.get_closest_marker("slow_gpu")
        and not request.config.getoption("--slow-gpu")
    ):
        pytest.skip("takes the stand-in long: --slow-gpu")
    misuses = emulated.totals().misuses if emulated else 0
    yield
    if emulated:
        assert emulated.recover(), "the GPU faulted; the report is in the captured stderr"
        assert emulated.totals().misuses == misuses, "the driver was misused; see the captured stderr"
    elif needs_real or request.node.get_closest_marker("gpu"):
        rl.cuda.synchronize()


@pytest.fixture(scope="module")
def ranks_of():
    """Gives a group of that many processes, which lasts for the file's tests."""
    with contextlib.ExitStack() as groups:
        yield functools.cache(lambda count: groups.enter_context(Ranks(count)))


@pytest.fixture
def seed_and_threads():
    """Seeds PyTorch, and afterwards restores the number of threads."""
    torch.manual_seed(0)
    threads = rl.get_num_threads()
    yield
    rl.set_num_threads(threads)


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
