"""A model under a service's load: many requests, bounded memory, buffers, and PyTorch in the same process."""

import ctypes
import io
import os
import random
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from archives import read_entries, write_entries
from torch import nn
from torch.export import Dim

import rushlight as rl

WORDS, WIDTH = 50, 16
MEGABYTE = 1 << 20


class Tagger(nn.Module):
    """Its last size depends on data, so a request has two segments."""

    def __init__(self):
        super().__init__()
        self.words, self.mix, self.norm = (
            nn.Embedding(WORDS, WIDTH),
            nn.Linear(WIDTH, WIDTH),
            nn.LayerNorm(WIDTH),
        )

    def forward(self, ids):
        x = self.words(ids)
        x = self.norm(x + nn.functional.scaled_dot_product_attention(x, self.mix(x), x))
        return x.mean(1), x[ids == 0].tanh().sum(0)


@pytest.fixture
def tagger(save):
    module = Tagger().requires_grad_(False)
    return module, save(module, torch.randint(WORDS, (3, 5)), dynamic=({0: Dim("batch"), 1: Dim("length")},))


def heap_in_use():
    class Totals(ctypes.Structure):
        _fields_ = (("numbers", ctypes.c_size_t * 10),)  # glibc's mallinfo2

    read = ctypes.CDLL(None).mallinfo2
    read.restype = Totals
    numbers = read().numbers
    return numbers[4] + numbers[7]  # mapped, and in the arenas


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def bits_of(results):
    return b"".join(result.numpy().tobytes() for result in results)


SPOILERS = {
    "out of range": lambda ids: np.where(ids == ids[-1, -1], WORDS, ids),
    "found float32": lambda ids: ids.astype(np.float32),
    r"found int64\[\d+\]": lambda ids: ids.ravel(),
}


def test_100_000_requests_are_right_and_leave_memory_flat(tagger):
    module, path = tagger
    alone, shared = rl.load(path, threads=1), rl.load(path, threads=3)
    questions = []
    for ids in (torch.randint(WORDS, (batch, length)) for batch in range(1, 51) for length in range(1, 41)):
        results = alone(ids)
        torch.testing.assert_close(tuple(map(torch.from_dlpack, results)), module(ids), rtol=1e-4, atol=1e-4)
        questions.append((ids.numpy(), bits_of(results)))

    def call(seed):
        draw = random.Random(seed)
        for number in range(5000):
            ids, bits = draw.choice(questions)
            if number % 10:
                assert bits_of(shared(ids)) == bits
                continue
            message, spoil = draw.choice(list(SPOILERS.items()))
            with pytest.raises(rl.Error, match=message):
                shared(spoil(ids))

    sizes = []
    with ThreadPoolExecutor(2) as callers:
        for tenth in range(10):
            list(callers.map(call, (2 * tenth, 2 * tenth + 1)))
            sizes.append((heap_in_use(), resident()))
    # The plan caches are full after the first tenth. A leak of 32 bytes in each request would pass 2 MB.
    (first_heap, first_resident), (last_heap, last_resident) = sizes[1], sizes[-1]
    assert last_heap - first_heap < 2 * MEGABYTE, sizes
    assert last_resident - first_resident < 8 * MEGABYTE, sizes


def test_loading_and_dropping_versions_leaves_memory_flat(tagger):
    def cycle(count):
        for _ in range(count):
            rl.load(tagger[1])(np.zeros((2, 3), np.int64))
        return (
            heap_in_use(),
            len(Path("/proc/self/maps").read_text().splitlines()),
            len(list(Path("/proc/self/fd").iterdir())),
        )

    (heap, mappings, files), (later_heap, later_mappings, later_files) = cycle(20), cycle(200)
    assert later_heap - heap < MEGABYTE // 4
    assert later_mappings - mappings < 20
    assert later_files == files


def test_scratch_memory_can_be_capped_and_released(tagger):
    small, large = np.ones((2, 3), np.int64), np.ones((20_000, 16), np.int64)
    capped = rl.load(tagger[1], scratch_limit=MEGABYTE)
    with pytest.raises(rl.Error, match=r"need \d+ bytes of scratch memory, .* limit is 1048576"):
        capped(large)
    model = rl.load(tagger[1])
    assert bits_of(capped(small)) == bits_of(model(small))

    bits = bits_of(model(large))
    heap, pages = heap_in_use(), resident()
    model.release_scratch()
    assert (
        min(heap - heap_in_use(), pages - resident()) > model.plan(large)["slab_bytes"] * 0.9 > 20 * MEGABYTE
    )
    assert bits_of(model(large)) == bits
    with pytest.raises(rl.Error, match="scratch_limit must be at least 1"):
        rl.load(tagger[1], scratch_limit=0)


@pytest.mark.parametrize(
    "form", [bytes, bytearray, memoryview, io.BytesIO, lambda data: np.frombuffer(data, np.uint8)]
)
def test_a_model_loads_from_a_buffer(tagger, form):
    ids = np.arange(12).reshape(3, 4)
    assert bits_of(rl.load(form(tagger[1].read_bytes()))(ids)) == bits_of(rl.load(tagger[1])(ids))


def test_wrong_buffers_are_refused(tagger):
    with pytest.raises(rl.Error, match="buffer is empty"):
        rl.load(b"")
    with pytest.raises(rl.Error, match="binary mode"):
        rl.load(io.StringIO("text"))
    with pytest.raises(rl.Error, match=r"the model's buffer: .*cut short"):
        rl.load(tagger[1].read_bytes()[:-100])


def test_a_file_that_is_in_use_can_be_replaced_by_renaming(save):
    ids = torch.arange(4)
    tables = [nn.Embedding(5000, WIDTH) for _ in range(2)]
    path, newer = (save(table, ids) for table in tables)
    old = rl.load(path)
    newer.replace(path)
    for model, table in zip((old, rl.load(path)), tables, strict=True):
        assert model(ids).tolist() == table(ids).tolist()


def test_a_request_passes_one_that_is_held_up(save):
    inside, released = threading.Event(), threading.Event()

    @torch.library.custom_op("serving::hold", mutates_args=())
    def hold(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    hold.register_fake(torch.empty_like)

    def hold_if_marked(x):
        if x.tolist()[0]:
            inside.set()
            assert released.wait(60)
        return x

    rl.ops.register("serving::hold(Tensor x) -> Tensor", meta=lambda x: x, kernel=hold_if_marked)
    model = rl.load(save(lambda x: hold(x * 2) + 1, torch.ones(2)))
    with ThreadPoolExecutor(1) as other:
        held = other.submit(model, np.ones(2, np.float32))
        assert inside.wait(60)
        assert model(np.zeros(2, np.float32)).tolist() == [1, 1]
        assert not held.done()
        released.set()
        assert held.result().tolist() == [3, 3]


BESIDE_PYTORCH = """
import os, pathlib, signal, sys, threading, torch

def run_and_count_workers():
    import rushlight as rl
    ids = torch.arange(4096).reshape(64, 64).remainder(50)
    one, two = (rl.load(sys.argv[1], threads=count)(ids)[0].tolist() for count in (1, 2))
    assert one == two
    names = [path.read_text().strip() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(names.count("rushlight"), flush=True)

def in_child():
    if not os.fork():
        signal.alarm(60)
        run_and_count_workers()
        os._exit(0)
    assert os.wait()[1] == 0

torch.set_num_threads(3)
torch.ones(1 << 20).exp()
in_child()
run_and_count_workers()
in_child()
thread = threading.Thread(target=run_and_count_workers)
thread.start()
thread.join()
"""


def test_only_the_main_thread_of_the_parent_shares_pytorchs_threads(tagger):
    printed = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", BESIDE_PYTORCH, tagger[1]], text=True
    )
    assert printed.split() == ["1", "0", "1", "1"]


PRELOAD = """
import os, signal, sys, torch
import rushlight as rl

torch.set_num_threads(2)
rl.load(sys.argv[1], threads=2)(torch.zeros(64, 64, dtype=torch.int64))
if not os.fork():
    signal.alarm(60)
    torch.ones(1 << 20).exp()
    os._exit(0)
assert os.wait()[1] == 0
torch.ones(1 << 20).exp()
"""


def test_pytorch_runs_in_a_child_of_a_parent_that_ran_only_rushlight(tagger):
    subprocess.run([sys.executable, "-W", "ignore", "-c", PRELOAD, tagger[1]], check=True)


SMALL_STACK = """
import sys, threading, numpy, rushlight as rl

def serve():
    print(rl.load(sys.argv[1])(numpy.zeros((2, 3), numpy.int64))[0].shape[0])
    try:
        rl.load(sys.argv[2])
    except rl.Error as error:
        print(error)

threading.stack_size(128 << 10)
threading.Thread(target=serve).start()
"""


@pytest.mark.parametrize(
    ("depth", "words"), [(400, "export schema 0"), (2000, "JSON may be nested 400 deep")]
)
def test_a_thread_with_a_small_stack(tagger, tmp_path, depth, words):
    entries = read_entries(tagger[1])
    (program,) = (name for name in entries if name.endswith("models/model.json"))
    with zipfile.ZipFile(tmp_path / "deep.pt2", "w") as archive:
        write_entries(archive, entries | {program: b'{"a":' * depth + b"0" + b"}" * depth})
    printed = subprocess.check_output(
        [sys.executable, "-c", SMALL_STACK, tagger[1], tmp_path / "deep.pt2"], text=True
    )
    batch, message = printed.splitlines()
    assert batch == "2"
    assert words in message


def test_constants_that_are_too_large_to_fold_are_left_to_the_request(save):
    def with_masks(x):
        for diagonal in range(12):
            mask = torch.full((8192, 8192), 2.0).triu_(diagonal)
            x = x + (x[0] * mask[::1024, 5:7]).sum()
        return x

    x = torch.full((1,), 1e-3)
    torch.testing.assert_close(torch.from_dlpack(rl.load(save(with_masks, x))(x)), with_masks(x))
