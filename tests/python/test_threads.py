"""Python threads and forked processes that share models and tensors."""

import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from eager import to_torch
from torch import nn
from torch.export import Dim

import rushlight as rl

aten = rl.ops.aten


def run_together(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def releases_the_gil(call):
    """With forced switches off, another thread runs only if `call` itself lets go of the GIL."""
    gate, ran = threading.Lock(), []

    def witness():
        with gate:
            ran.append(True)

    thread, interval = threading.Thread(target=witness), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with gate:
            thread.start()
        for _ in range(2000):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.fixture
def network(save):
    module = nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 8)).requires_grad_(False)
    return module, save(module, torch.randn(4, 128), dynamic=({0: Dim("batch")},))


def test_the_gil_is_released(network):
    path = bytes(network[1])
    model, x = rl.load(path), aten.ones([64, 128])
    assert not releases_the_gil(x.numel)
    assert releases_the_gil(lambda: aten.exp.default(x))
    assert releases_the_gil(lambda: model(x))
    assert releases_the_gil(lambda: rl.load(path))


def test_many_threads_on_one_model(network):
    module, path = network
    model = rl.load(path, threads=2)
    inputs = [torch.randn(size, 128) for size in range(1, 80)]
    alone = [to_torch(model(x)) for x in inputs]
    torch.testing.assert_close(alone, [module(x) for x in inputs])
    for results in run_together(*[lambda: [model(x) for x in inputs]] * 6):
        torch.testing.assert_close(to_torch(results), alone, rtol=0, atol=0)


def test_threads_take_turns_on_a_state(save):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.zeros(4096))

        def forward(self, step):
            return self.count.add_(step).amax()

    model = rl.load(save(Counter(), torch.ones(1)))
    counts = run_together(*[lambda: [model(np.ones(1, np.float32)).item() for _ in range(100)]] * 4)
    assert sorted(count for seen in counts for count in seen) == list(range(1, 401))


def test_threads_take_turns_on_an_input_that_the_model_writes(save):
    model = rl.load(save(lambda x: x.add_(1).amax(), torch.zeros(4096)))
    x = aten.zeros([4096])

    def add():
        for _ in range(100):
            clone = x.lazy_clone()
            model(x)
            assert len(set(clone.tolist())) == 1

    run_together(add, add, add)
    assert x.tolist() == [300] * 4096


def test_storage_moves_while_other_threads_read_a_view():
    """Large blocks are unmapped when freed, so reading a stale buffer would crash."""
    tensor = aten.ones([1 << 18])
    view = aten.slice.Tensor(tensor, 0, 0, 1 << 18)

    def read():
        return {aten.sum.default(view).item() for _ in range(100)}

    def copy_on_write():
        for _ in range(100):
            clone = tensor.lazy_clone()
            tensor.mutable_data_ptr()
            del clone

    def grow():
        for step in range(1, 30):
            aten.exp.out(aten.zeros([(1 << 18) + 4096 * step]), out=tensor)

    assert run_together(read, read, copy_on_write, grow)[:2] == [{1 << 18}] * 2


def test_crossed_writes_do_not_deadlock():
    a, b = aten.ones([4096]), aten.ones([4096])

    def multiply(target, other):
        return lambda: [aten.mul_.Tensor(target, other) for _ in range(300)]

    run_together(multiply(a, b), multiply(b, a), multiply(a, a))
    assert a.tolist() == b.tolist() == [1] * 4096


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fork_while_another_thread_computes(network):
    model, x = rl.load(network[1], threads=2), aten.ones([512, 128])
    want, stop = model(x).tolist(), threading.Event()

    def keep_busy():
        while not stop.is_set():
            model(x)

    def in_child():
        x.mutable_data_ptr()
        assert model(x).tolist() == want

    def fork_children():
        try:
            for _ in range(4):
                child = multiprocessing.get_context("fork").Process(target=in_child)
                child.start()
                child.join(30)
                child.kill()
                assert child.exitcode == 0
        finally:
            stop.set()

    busy = threading.Thread(target=keep_busy)
    busy.start()
    fork_children()
    busy.join()
