"""Streams, and DLPack's rules for them. The stand-in runs work as late as it may, so a missing wait shows."""

import ctypes
import gc

import pytest
import torch

import rushlight as rl
from rushlight.ops import aten

pytestmark = pytest.mark.gpu

OLD, NEW = [0.0] * 4, [1.0, 2.0, 3.0, 4.0]


# Freeing memory that two streams have used waits for the device, which would hide a missing event.
sources = []


@pytest.fixture(autouse=True)
def _free_sources():
    gc.disable()
    yield
    gc.enable()
    sources.clear()
    gc.collect(0)


def written_on(stream):
    """A tensor that holds OLD until `stream` runs, and NEW afterwards."""
    target, source = (rl.from_dlpack(torch.tensor(values)).to("cuda") for values in (OLD, NEW))
    with rl.cuda.stream(stream):
        aten.copy_(target, source)
    sources.append(source)
    return target


def test_the_current_stream_is_restored():
    default, outer, inner = rl.cuda.current_stream(), rl.cuda.Stream(), rl.cuda.Stream(0)
    assert (default.cuda_stream, default.device) == (0, "cuda:0")
    with rl.cuda.stream(outer):
        with pytest.raises(KeyError), rl.cuda.stream(inner):
            raise KeyError(rl.cuda.current_stream())
        assert rl.cuda.current_stream() == outer != inner
    assert rl.cuda.current_stream() == default


@pytest.mark.parametrize(
    "wait",
    [
        rl.cuda.Stream.synchronize,
        lambda s: rl.cuda.synchronize(),
        lambda s: rl.cuda.current_stream().wait_stream(s),
    ],
)
def test_waiting_orders_streams(wait):
    stream = rl.cuda.Stream()
    x = written_on(stream)
    wait(stream)
    assert x.tolist() == NEW


def test_a_stream_is_destroyed_with_its_last_reference(stand_in):
    gc.collect()
    before = stand_in.totals().streams
    with rl.cuda.stream(rl.cuda.Stream()):
        kept = rl.cuda.current_stream()
    assert stand_in.totals().streams == before + 1
    del kept
    assert stand_in.totals().streams == before


@pytest.mark.parametrize("number", [None, 1, 2, "handle"])
def test_export_makes_the_consumers_stream_wait(number):
    producer, other = rl.cuda.Stream(), rl.cuda.Stream()
    number = other.cuda_stream if number == "handle" else number
    x = written_on(producer)
    assert x.__dlpack_device__() == (2, 0)
    with rl.cuda.stream(producer):
        capsule = x.__dlpack__(stream=number, max_version=(1, 0))
    with rl.cuda.stream(rl.cuda.Stream.from_handle(number or 0)):
        imported = rl.from_dlpack(capsule)
        assert imported.tolist() == NEW
    assert imported.const_data_ptr() == x.const_data_ptr()


def test_export_to_stream_minus_one_orders_nothing(stand_in):
    producer = rl.cuda.Stream()
    x = written_on(producer)
    with rl.cuda.stream(producer):
        capsule = x.__dlpack__(stream=-1)
    assert rl.from_dlpack(capsule).tolist() == OLD


def test_the_consumer_waits_for_the_copy_that_export_makes():
    original, consumer = written_on(rl.cuda.current_stream()), rl.cuda.Stream()
    capsule = original.lazy_clone().__dlpack__(stream=consumer.cuda_stream)
    with rl.cuda.stream(consumer):
        imported = rl.from_dlpack(capsule)
        assert imported.tolist() == NEW
    assert imported.const_data_ptr() != original.const_data_ptr()


@pytest.mark.parametrize("number", [0, -2, 1.0, True, "1", 1 << 64])
def test_export_refuses_what_is_no_stream(number):
    with pytest.raises(BufferError, match="stream must be"):
        aten.zeros.default([1], device="cuda").__dlpack__(stream=number)


def test_export_to_another_device_needs_a_copy():
    x = aten.zeros.default([1], device="cuda")
    with pytest.raises(BufferError, match="without a copy"):
        x.__dlpack__(dl_device=(1, 0), copy=False)
    assert rl.from_dlpack(x.__dlpack__(dl_device=(1, 0))).device == "cpu"


class Producer:
    """Another library's tensor, which works on a stream of its own."""

    def __init__(self):
        self.stream = rl.cuda.Stream()
        self.tensor = written_on(self.stream)
        self.asked = []

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, **keywords):
        self.asked.append(keywords["stream"])
        with rl.cuda.stream(self.stream):
            return self.tensor.__dlpack__(**keywords)


class OldProducer(Producer):
    def __dlpack__(self, stream):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Producer, OldProducer])
def test_import_names_the_current_stream(kind):
    for consumer in (rl.cuda.current_stream(), rl.cuda.Stream()):
        producer = kind()
        with rl.cuda.stream(consumer):
            assert rl.from_dlpack(producer).tolist() == NEW
        assert producer.asked == [consumer.cuda_stream or 1]


def python_api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


def with_exchange_api(producer):
    """Offers the tensor as PyTorch does: by DLPack's C functions, which do not order streams."""
    slot = ctypes.POINTER(ctypes.c_void_p)

    @ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, slot)
    def export(_, managed):
        capsule = producer.tensor.__dlpack__(stream=-1, max_version=(1, 0))
        get = python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        managed[0] = get(capsule, b"dltensor_versioned")
        return python_api("PyCapsule_SetDestructor", ctypes.c_int, ctypes.py_object, slot)(capsule, None)

    @ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, slot)
    def current_stream(_type, _index, stream):
        stream[0] = producer.stream.cuda_stream
        return 0

    export_at, current_stream_at = (ctypes.cast(f, ctypes.c_void_p) for f in (export, current_stream))
    table = (ctypes.c_void_p * 7)(1, None, None, export_at, None, None, current_stream_at)
    name = b"dlpack_exchange_api"
    make = python_api("PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    members = {"__dlpack__": None, "__dlpack_c_exchange_api__": make(table, name, None)}
    return type("Exchanged", (), {**members, "kept": (table, name, export, current_stream)})()


def test_a_call_is_ordered_both_ways_with_the_stream_that_a_producer_names():
    producer = Producer()
    foreign = with_exchange_api(producer)
    before = aten.clone.default(foreign)
    aten.zero_(foreign)
    with rl.cuda.stream(producer.stream):
        assert producer.tensor.tolist() == OLD
    assert before.tolist() == NEW


def busy_torch_stream():
    """A stream that will not start on new work for some milliseconds."""
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
    return stream


@pytest.mark.real_gpu
def test_pytorchs_tensors_are_shared_both_ways():
    theirs = torch.arange(12.0, device="cuda").reshape(3, 4).t()
    ours = rl.from_dlpack(theirs)
    assert (ours.device, ours.stride(), ours.const_data_ptr()) == ("cuda:0", (1, 4), theirs.data_ptr())
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
    torch.testing.assert_close(torch.from_dlpack(aten.mul.Tensor(ours, theirs)), theirs * theirs)


@pytest.mark.real_gpu
def test_a_call_is_ordered_with_pytorchs_current_stream():
    theirs = torch.tensor(OLD, device="cuda")
    new = torch.tensor(NEW, device="cuda")
    with torch.cuda.stream(busy_torch_stream()):
        theirs.copy_(new)
        before = aten.clone.default(theirs)
        aten.zero_(theirs)
        assert theirs.tolist() == OLD
    assert before.tolist() == NEW


@pytest.mark.real_gpu
def test_pytorch_waits_for_a_tensor_that_it_imports():
    target, source = (rl.from_dlpack(torch.tensor(values)).to("cuda") for values in (OLD, NEW))
    with rl.cuda.stream(busy_torch_stream()):
        aten.copy_(target, source)
        assert torch.from_dlpack(target).tolist() == NEW


@pytest.mark.real_gpu
def test_pytorchs_memory_outlasts_queued_work():
    theirs = torch.tensor(NEW, device="cuda")
    with rl.cuda.stream(busy_torch_stream()):
        copy = aten.clone.default(rl.from_dlpack(theirs))
        del theirs
        reused = torch.zeros(4, device="cuda")
        assert copy.tolist() == NEW
    assert reused.tolist() == OLD
