"""Loading .pt2 files: how weights are stored, older releases, large and damaged archives."""

import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from archives import name_of, read_entries, write_entries, zipped
from eager import assert_agrees
from torch import nn

import rushlight as rl

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("release", ["2.9", "2.14"])
def test_files_saved_by_each_release(release):
    model = rl.load(FIXTURES / f"torch-{release}.pt2")
    assert model.description["torch_version"].startswith(release)
    want = [[0, 0.268941, 0.731059], [0.044648, 0.698418, 0.256934], [0.026896, 0.723179, 0.249924]]
    np.testing.assert_allclose(model(np.array([1, 4, 4, 9, 0]), np.array([0, 2, 2])), want, atol=1e-6)


def test_load_options(tmp_path):
    path = FIXTURES / "torch-2.14.pt2"
    assert rl.load(str(path), threads=3).description["threads"] == 3
    assert rl.load(path).description["threads"] == rl.get_num_threads()
    for options, message in [({"threads": 0}, "threads"), ({"device": "abacus"}, "abacus")]:
        with pytest.raises(rl.Error, match=message):
            rl.load(path, **options)
    with pytest.raises(rl.Error, match=r"absent\.pt2"):
        rl.load(tmp_path / "absent.pt2")


def test_tied_weights(save):
    module = nn.Sequential(nn.Embedding(50, 8), nn.Linear(8, 50, bias=False))
    module[1].weight = module[0].weight
    model = rl.load(save(module, torch.tensor([3, 49])))
    assert_agrees(model, module, torch.tensor([0, 17]))
    assert model.description["weight_bytes"] == 50 * 8 * 4


@pytest.mark.filterwarnings("ignore:.*complete tensor")
def test_strided_and_empty_weights(save):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.transposed = nn.Parameter(torch.randn(4, 5).t())
            self.register_buffer("whole", torch.randn(12))
            self.register_buffer("part", self.whole[2::2])
            self.empty = nn.Parameter(torch.empty(0, 5))
            self.scalar = torch.tensor(1.5)

        def forward(self, x):
            y = nn.functional.linear(x, self.transposed, self.part)
            return torch.cat([y, self.empty]) * self.scalar, self.whole + 1

    net = Net()
    assert_agrees(rl.load(save(net, torch.randn(3, 4))), net, torch.randn(3, 4))


def test_weight_whose_storage_is_too_short(save, tmp_path):
    entries = read_entries(save(nn.Linear(4, 4, bias=False), torch.randn(4)))
    entries[name_of(entries, "/weight_0")] = bytes(60)
    zipped(tmp_path / "short.pt2", entries, zipfile.ZIP_STORED)
    with pytest.raises(rl.Error, match="weight"):
        rl.load(tmp_path / "short.pt2")


def test_unsupported_operators_are_listed_together(save):
    def forward(x):  # export records source lines only for a function of this name
        return torch.linalg.matrix_exp(x) + torch.linalg.pinv(x)

    path = save(forward, torch.randn(2, 2))
    with pytest.raises(rl.Error, match=r"test_archive\.py") as raised:
        rl.load(path)
    assert "linalg_matrix_exp" in str(raised.value)
    assert "linalg_pinv" in str(raised.value)


def write_sparse_entry(archive, name, size, ending):
    """An aligned entry that is a hole in the file, but for its last bytes. Its checksum is wrong."""
    info = zipfile.ZipInfo(name)
    info.header_offset, info.file_size, info.compress_size, info.CRC = archive.fp.tell(), size, size, 0
    padding = -(info.header_offset + len(info.FileHeader(zip64=True)) + 4) % 64
    info.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
    archive.fp.write(info.FileHeader(zip64=True))
    archive.fp.seek(size - len(ending), 1)
    archive.fp.write(ending)
    archive.filelist.append(info)
    archive.start_dir = archive.fp.tell()


def test_archive_over_4_gb(save, tmp_path):
    exported_rows, rows, width = 7919, 70_000_000, 16
    entries = read_entries(save(nn.Embedding(exported_rows, width), torch.tensor([0, 1])))
    table = name_of(entries, "/weight_0")
    del entries[table]
    for name, data in entries.items():
        if name.endswith(".json"):
            entries[name] = data.replace(b'"as_int": %d' % exported_rows, b'"as_int": %d' % rows)
    last_row = np.arange(width, dtype=np.float32)
    path = tmp_path / "large.pt2"
    with zipfile.ZipFile(path, "w") as archive:
        write_sparse_entry(archive, table, rows * last_row.nbytes, last_row.tobytes())
        write_entries(archive, entries)
    assert path.stat().st_size > 2**32
    model = rl.load(path)
    path.unlink()
    assert model(np.array([rows - 1, 5])).tolist() == [last_row.tolist(), [0] * width]


def test_a_file_exported_on_a_gpu(save, tmp_path):
    """Such a file differs only in the devices that it names. There, cpu() is a copy."""

    class Net(nn.Linear):
        def forward(self, x):
            y = super().forward(x) + torch.arange(3, device=x.device)
            return y.float(), x.cpu().add_(1)

    module = Net(3, 3)
    entries = read_entries(save(module, torch.randn(2, 3)))
    for name in [name for name in entries if name.endswith(".json")]:
        entries[name] = entries[name].replace(b'"type": "cpu", "index": null', b'"type": "cuda", "index": 0')
    name = name_of(entries, "models/model.json")
    program = json.loads(entries[name])
    values = program["graph_module"]["graph"]["tensor_values"]
    assert values["x"]["device"]["type"] == "cuda"
    values["to_1"]["device"] = {"type": "cpu", "index": None}
    entries[name] = json.dumps(program)
    zipped(tmp_path / "gpu.pt2", entries, zipfile.ZIP_STORED)
    assert_agrees(rl.load(tmp_path / "gpu.pt2"), lambda x: module(x.clone()), torch.randn(2, 3))
