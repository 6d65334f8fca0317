"""rushlight.Tensor: DLPack in both directions, and copy-on-write."""

import ctypes
import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch

import rushlight as rl

aten = rl.ops.aten

DTYPES = [dtype.name for dtype in rl.dtype]
NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]
VIEWS = {
    "contiguous": lambda x: x,
    "transposed": lambda x: x.permute(2, 0, 1),
    "sliced": lambda x: x[1:, ::2, 1:3],
    "expanded": lambda x: x[:, :1].expand(2, 5, 4),
    "scalar": lambda x: x[1, 2, 3],
    "empty": lambda x: x[:, :0],
}


def owned(values):
    """A tensor on memory that only Rushlight can see."""
    return aten.clone.default(torch.tensor(values, dtype=torch.float32))


class LegacyProducer:
    """Speaks DLPack as it was before 1.0."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


def test_import_needs_neither_torch_nor_numpy():
    script = (
        "import sys, rushlight as rl; print(rl.ops.aten.arange(3), {'torch', 'numpy'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert output.stdout == "Tensor([0, 1, 2], dtype=int64) set()\n"


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", DTYPES)
def test_round_trip_with_torch(name, view):
    source = VIEWS[view]((torch.arange(24) % 7 - 2).to(getattr(torch, name)).view(2, 3, 4))
    tensor = rl.from_dlpack(source)
    assert tensor.dtype is getattr(rl, name)
    assert (tensor.shape, tensor.ndim, tensor.numel()) == (source.shape, source.ndim, source.numel())
    assert (tensor.device, tensor.is_contiguous()) == ("cpu", source.is_contiguous())
    assert repr(tensor.tolist()) == repr(source.tolist())
    back = torch.from_dlpack(tensor)
    torch.testing.assert_close(back, source, rtol=0, atol=0)
    if source.numel():
        assert tensor.stride() == back.stride() == source.stride()
        assert tensor.const_data_ptr() == back.data_ptr() == source.data_ptr()


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("name", NUMPY_DTYPES)
def test_round_trip_with_numpy(name, order):
    source = np.arange(12).reshape(3, 4).astype(name, order=order)[1:, ::2]
    tensor = rl.from_dlpack(source)
    assert tensor.dtype is getattr(rl, name)
    for back in (tensor.numpy(), np.from_dlpack(tensor), np.asarray(tensor)):
        assert (back.dtype, back.strides) == (source.dtype, source.strides)
        assert back.ctypes.data == source.ctypes.data
        assert back.flags.writeable


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_tolist_reads_every_half(dtype):
    every = torch.arange(-32768, 32768, dtype=torch.int16).view(dtype)
    np.testing.assert_array_equal(rl.from_dlpack(every).tolist(), every.tolist())


def test_legacy_producers_and_consumers():
    source = torch.arange(4.0)
    tensor = rl.from_dlpack(LegacyProducer(source))
    assert tensor.const_data_ptr() == source.data_ptr()
    assert '"dltensor"' in repr(tensor.__dlpack__())
    assert torch.from_dlpack(LegacyProducer(tensor)).data_ptr() == source.data_ptr()
    assert np.from_dlpack(LegacyProducer(tensor)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_is_used_once(version):
    capsule = owned([1, 2]).__dlpack__(max_version=version)
    assert ("versioned" in repr(capsule)) == (version is not None)
    assert rl.from_dlpack(capsule).tolist() == [1, 2]
    with pytest.raises(rl.Error, match="has not been used"):
        rl.from_dlpack(capsule)


def test_export_keywords():
    tensor = owned([1, 2])
    assert tensor.__dlpack_device__() == (1, 0)
    assert np.from_dlpack(tensor, device="cpu", copy=False).ctypes.data == tensor.const_data_ptr()
    for copied in (np.from_dlpack(tensor, copy=True), np.array(tensor), np.asarray(tensor, np.float64)):
        assert copied.tolist() == [1, 2]
        assert copied.ctypes.data != tensor.const_data_ptr()
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(tensor, np.float64, copy=False)
    with pytest.raises(BufferError, match="DLPack device"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="stream"):
        tensor.__dlpack__(stream=7)


@pytest.mark.parametrize(
    "make",
    [
        lambda: [1.0, 2.0],
        lambda: np.zeros(2, np.complex64),
        lambda: np.zeros(2, np.uint32),
        lambda: np.zeros(2, ">f4"),
        lambda: np.zeros((1,) * 9),
        lambda: np.zeros(9, np.uint8)[1:].view(np.float32),
        lambda: torch.zeros(2, dtype=torch.float8_e4m3fn),
        lambda: torch.zeros(2).to_sparse(),
        lambda: torch.zeros(2, device="meta"),
        lambda: torch._efficientzerotensor(2),
    ],
    ids=[
        "list",
        "complex",
        "uint32",
        "big-endian",
        "rank 9",
        "misaligned",
        "fp8",
        "sparse",
        "meta",
        "no data",
    ],
)
def test_unsupported_sources_are_refused(make):
    with pytest.raises(rl.Error, match="from_dlpack: "):
        rl.from_dlpack(make())


def test_reversed_array_is_read_right():
    assert aten.neg.default(np.arange(6.0).reshape(2, 3)[::-1, ::-2]).tolist() == [[-5, -3], [-2, 0]]


def test_tensor_that_requires_a_gradient():
    parameter = torch.nn.Parameter(torch.ones(2))
    assert rl.from_dlpack(parameter).const_data_ptr() == parameter.data_ptr()
    assert rl.from_dlpack(parameter * 2).tolist() == [2, 2]


def test_lazily_negated_tensor():
    negated = torch.tensor([1 + 2j, 3 - 4j]).conj().imag
    assert negated.is_neg()
    assert rl.from_dlpack(negated).tolist() == [-2, 4]
    with pytest.raises(rl.Error, match="read-only"):
        aten.zero_.default(negated)


@pytest.mark.parametrize("wrap", [lambda source: source, LegacyProducer], ids=["versioned", "legacy"])
@pytest.mark.parametrize(
    "holder",
    [
        lambda tensor: tensor,
        lambda tensor: aten.select.int(tensor, 0, 1),
        lambda tensor: tensor.numpy(),
        torch.from_dlpack,
        lambda tensor: tensor.__dlpack__(),
        lambda tensor: tensor.__dlpack__(max_version=(1, 0)),
    ],
    ids=["tensor", "view", "numpy", "torch", "legacy capsule", "capsule"],
)
def test_source_lives_as_long_as_its_last_holder(holder, wrap):
    source = np.arange(4.0)
    alive = weakref.ref(source)
    held = holder(rl.from_dlpack(wrap(source)))
    del source
    assert alive() is not None
    del held
    assert alive() is None


def test_export_outlives_the_tensor():
    array = owned([1, 2, 3]).numpy()
    gc.collect()
    others = [owned([7, 7, 7]) for _ in range(8)]
    assert array.tolist() == [1, 2, 3] != others[0].tolist()


def test_lazy_clone_shares_the_storage_and_keeps_the_view():
    view = aten.slice.Tensor(aten.t.default(owned([[1, 2, 3], [4, 5, 6]])), 0, 1)
    clone = view.lazy_clone()
    assert clone.const_data_ptr() == view.const_data_ptr()
    assert clone.mutable_data_ptr() != view.const_data_ptr()
    assert (clone.shape, clone.stride(), clone.storage_offset()) == ((2, 2), (1, 3), 1)
    assert clone.tolist() == [[2, 5], [3, 6]]


def write_through_pointer(tensor):
    ctypes.c_float.from_address(tensor.mutable_data_ptr()).value = 9


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    "write",
    [
        write_through_pointer,
        lambda tensor: aten.add_.Tensor(tensor, torch.tensor([8.0, 0.0])),
        lambda tensor: aten.fill_.Scalar(aten.select.int(tensor, 0, 0), 9),
        lambda tensor: aten.neg.out(torch.tensor([-9.0, -2.0]), out=tensor),
        lambda tensor: tensor.numpy().put(0, 9),
        lambda tensor: torch.from_dlpack(tensor)[0].fill_(9),
    ],
    ids=["pointer", "in place", "view", "out", "numpy", "torch"],
)
def test_first_write_to_either_side_copies(write, side):
    original = owned([1, 2])
    shared = original.const_data_ptr()
    pair = [original, original.lazy_clone()]
    writer, other = pair[side], pair[1 - side]
    earlier_view = aten.view.default(writer, [1, 2])
    write(writer)
    assert (writer.tolist(), earlier_view.tolist(), other.tolist()) == ([9, 2], [[9, 2]], [1, 2])
    assert other.const_data_ptr() == shared != writer.const_data_ptr()


def test_last_holder_takes_the_buffer():
    original = owned([1, 2])
    shared = original.const_data_ptr()
    written, dropped = original.lazy_clone(), original.lazy_clone()
    assert written.mutable_data_ptr() != shared
    del dropped
    assert original.mutable_data_ptr() == shared


def test_reading_and_viewing_never_copy():
    original = owned([3])
    clone = original.lazy_clone()
    assert (clone.tolist(), clone.item(), repr(clone)) == ([3], 3, "Tensor([3.0], dtype=float32)")
    assert aten.add.Tensor(clone, clone).item() == 6
    assert np.array(clone).tolist() == np.from_dlpack(clone, copy=True).tolist() == [3]
    view = aten.unsqueeze.default(clone, 0)
    assert view.const_data_ptr() == clone.const_data_ptr() == original.const_data_ptr()


def test_lazy_clone_of_imported_memory_copies_at_once():
    source = np.ones(2)
    clone = rl.from_dlpack(source).lazy_clone()
    source[0] = 9
    assert clone.tolist() == [1, 1]


def test_lazy_clone_of_exported_memory_copies_at_once():
    original = owned([1, 1])
    exported = original.numpy()
    clone = original.lazy_clone()
    exported[0] = 9
    assert (original.tolist(), clone.tolist()) == ([9, 1], [1, 1])


def test_tensor_on_read_only_memory_is_copy_on_write():
    source = np.frombuffer(np.ones(2).tobytes())
    tensor = rl.from_dlpack(source)
    assert tensor.const_data_ptr() == source.ctypes.data
    torch.from_dlpack(tensor)[0] = 9
    assert (tensor.tolist(), source.tolist()) == ([9, 1], [1, 1])


def test_to():
    tensor = owned([1.5, -2.5])
    assert tensor.to(rl.float32) is tensor.to("cpu") is rl.from_dlpack(tensor) is tensor
    assert tensor.to(rl.int32).tolist() == tensor.to("cpu", rl.int8).tolist() == [1, -2]
    assert tensor.to(copy=True).mutable_data_ptr() != tensor.const_data_ptr()
    assert rl.from_dlpack(torch.zeros(2, 3, 4, 5)).to(memory_format=rl.channels_last).stride() == (
        60,
        1,
        15,
        3,
    )
    with pytest.raises(rl.Error, match=r"no device cuda:99|no CUDA device"):
        tensor.to("cuda:99")
    with pytest.raises(rl.Error, match="bfloat16"):
        tensor.to(rl.bfloat16).numpy()


def test_meta_tensor_has_a_shape_and_no_data():
    meta = owned([[1, 2, 3]]).to("meta")
    assert (meta.device, meta.shape, meta.stride(), meta.const_data_ptr()) == ("meta", (1, 3), (3, 1), 0)
    for read in (meta.tolist, meta.numpy, meta.__dlpack__, lambda: meta.to("cpu")):
        with pytest.raises(rl.Error, match="meta"):
            read()


def test_numbers_and_sizes():
    one, two = owned([[2.5]]), owned([1, 2])
    assert (one.item(), float(one), int(one), bool(one), bool(owned(0))) == (2.5, 2.5, 2, True, False)
    assert (len(two), two.stride(0), two.stride(-1)) == (2, 1, 1)
    with pytest.raises(rl.Error, match=r"shape \[2\]"):
        bool(two)
    with pytest.raises(rl.Error, match="out of range"):
        two.stride(1)
    with pytest.raises(TypeError, match="from_dlpack"):
        rl.Tensor()


def test_repr():
    assert repr(owned([[0.1, 2], [3, 4]])) == "Tensor([[0.1, 2.0],\n        [3.0, 4.0]], dtype=float32)"
    assert repr(aten.arange(999)) == "Tensor([0, 1, 2, ..., 996, 997, 998], shape=(999,), dtype=int64)"
    assert repr(owned([[]])) == "Tensor([], shape=(1, 0), dtype=float32)"
    assert repr(owned([1]).to("meta")) == "Tensor(..., shape=(1,), device='meta', dtype=float32)"
    assert (repr(rl.bool), str(rl.channels_last)) == ("rushlight.bool", "rushlight.channels_last")
