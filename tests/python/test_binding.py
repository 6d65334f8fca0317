"""How Python's arguments, results, errors and references cross into the library."""

import copy
import gc
import sys
import tracemalloc

import numpy as np
import pytest
import torch

import rushlight as rl

aten = rl.ops.aten


def test_names():
    assert aten.add.Tensor.name == "aten.add.Tensor"
    assert aten.add.Tensor.schema == str(torch.ops.aten.add.Tensor._schema)
    assert {"add", "add_", "__and__"} <= set(dir(aten))
    assert {"Tensor", "out"} <= set(aten.add.overloads()) <= set(dir(aten.add))
    assert (repr(aten.add), repr(aten.add.out)) == (
        "<rushlight.ops.aten.add>",
        "<rushlight.ops.aten.add.out>",
    )
    assert copy.copy(aten).add.out is aten.add.out
    assert aten.__and__.Tensor(np.array([6]), np.array([3])).tolist() == [2]


def test_unknown_names_are_attribute_errors():
    with pytest.raises(AttributeError, match=r"aten\.nonesuch"):
        _ = aten.nonesuch
    with pytest.raises(AttributeError, match=r"no overload 'nonesuch'; it has .*Tensor"):
        _ = aten.add.nonesuch


def test_keywords_bind_by_the_schema():
    x = np.array([7.0, -7.0])
    assert aten.add.Tensor(alpha=2, other=x, self=x).tolist() == [21, -21]
    assert aten.add(alpha=2, other=x, self=x).tolist() == [21, -21]
    assert aten.div.Tensor_mode(x, 2, rounding_mode="floor").tolist() == [3, -4]
    assert aten.div.Tensor_mode(x, 2, rounding_mode=None).tolist() == [3.5, -3.5]


def test_kinds_of_argument():
    x = torch.arange(6.0)
    for size in ([2, 3], (2, 3), torch.Size([2, 3]), [np.int64(2), np.uint8(3)]):
        assert aten.view.default(x, size).shape == (2, 3)
    assert aten.sum.dim_IntList(x, 0, np.True_).tolist() == [15]
    assert aten.mul.Tensor(x, np.float32(0.5)).tolist() == aten.mul.Tensor(x, np.float64(0.5)).tolist()
    assert aten.cat.default([x[:1], np.ones(1, np.float32), rl.from_dlpack(x[5:])]).tolist() == [0, 1, 5]
    assert aten.cat.default([x[1:2]] * 100).tolist() == [1] * 100
    assert aten.index.Tensor(x.view(2, 3), [None, torch.tensor([2])]).tolist() == [[2], [5]]
    full = aten.full.default([1], -(2**63), dtype=rl.int64, layout=rl.strided, device="cpu")
    assert full.item() == -(2**63)


def test_kinds_of_result():
    x = torch.arange(4.0)
    pieces = aten.split.Tensor(x, 3)
    assert isinstance(pieces, list)
    assert [piece.tolist() for piece in pieces] == [[0, 1, 2], [3]]
    pooled = aten.adaptive_max_pool2d.default(x.view(1, 2, 2), [1, 1])
    assert isinstance(pooled, tuple)
    assert [result.item() for result in pooled] == [3, 3]
    assert aten.sym_size.int(x, 0) == 4


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((1, 2), {}, "at most 2 positional arguments, but got 3"),
        ((1,) * 40, {}, "too many arguments"),
        ((), {f"k{i}": 1 for i in range(40)}, "too many arguments"),
        ((), {}, "other"),
        ((1,), {"beta": 1}, "no parameter 'beta'"),
        ((1,), {"other": 1}, "two values for 'other'"),
        ((object(),), {}, "argument 2: expected .*, found object"),
        ((torch.float32,), {}, r"found torch\.dtype"),
        ((1,), {"alpha": 1j}, "argument 'alpha': expected .*, found complex"),
        ((2**63,), {}, "does not fit in 64 bits"),
        (([1, [2]],), {}, "argument 2: item 1: expected .*, found list"),
        (("a\0b",), {}, "null character"),
        (("text",), {}, "other"),
        ((np.ones(3),), {}, "3"),
    ],
)
def test_wrong_arguments(args, kwargs, message):
    with pytest.raises(rl.Error, match=message) as raised:
        aten.add.Tensor(np.ones(2), *args, **kwargs)
    assert isinstance(raised.value, RuntimeError)
    assert "aten.add" in str(raised.value)


def test_a_producers_failure_is_the_cause():
    class Broken:
        def __init__(self, failure):
            self.failure = failure

        def __dlpack__(self, **_):
            raise self.failure

    with pytest.raises(rl.Error, match="argument 1: no luck") as raised:
        aten.neg.default(Broken(BufferError("no luck")))
    assert isinstance(raised.value.__cause__, BufferError)
    with pytest.raises(KeyboardInterrupt):
        aten.neg.default(Broken(KeyboardInterrupt()))


X = torch.tensor([[1.0, -2.0, 3.0]])


@pytest.mark.parametrize(
    ("name", "args", "kwargs"),
    [
        ("add", (X, X), {"alpha": 2}),
        ("add", (X.int(), 1.5), {}),
        ("add", (X.int(), torch.tensor(1.5, dtype=torch.float64)), {}),
        ("div", (X, 2), {}),
        ("div", (X, 2), {"rounding_mode": "trunc"}),
        ("pow", (X, 2), {}),
        ("sum", (X,), {}),
        ("sum", (X, [1], True), {}),
        ("squeeze", (X, 0), {}),
        ("clamp", (X, None, 2), {}),
        ("where", (X > 0, X, 0.5), {}),
        ("arange", (4,), {}),
        ("arange", (1, 4), {}),
        ("arange", (1, 4, 0.5), {}),
    ],
)
def test_overload_is_chosen_as_in_pytorch(name, args, kwargs):
    want = getattr(torch.ops.aten, name)(*args, **kwargs)
    torch.testing.assert_close(torch.from_dlpack(getattr(aten, name)(*args, **kwargs)), want)


def test_no_overload_fits():
    with pytest.raises(
        rl.Error, match=r"no overload of aten\.add takes \(Tensor, str, x=int\)(?s:.*)add\.out"
    ):
        aten.add(X, "text", x=1)


def test_in_place_and_out_forms_return_the_tensor_given():
    x, out, indices = aten.clone(X), aten.zeros([0]), aten.zeros([0], dtype=rl.int64)
    assert aten.neg_.default(x) is x
    assert aten.add(x, 1, out=out) is out
    assert out.tolist() == [[0, 3, -2]]
    out = aten.zeros([0])
    results = aten.adaptive_max_pool2d.out(X[None], [1, 1], out=out, indices=indices)
    assert results[0] is out
    assert results[1] is indices


def test_foreign_tensors_are_written_in_place():
    array, out = np.ones(3, np.float32), torch.zeros(3, 2)
    assert aten.add_.Tensor(array, 1).const_data_ptr() == array.ctypes.data
    aten.neg.out(array, out=out[:, 1])
    assert out.tolist() == [[0, -2]] * 3


@pytest.mark.parametrize("size", [0, 2, 8])
def test_foreign_out_is_never_resized(size):
    out = np.zeros(size)
    with pytest.raises(rl.Error, match="would resize 'out'"):
        aten.neg.out(np.ones(3), out=out)
    assert not out.any()


def test_read_only_arrays_are_read_but_not_written():
    array = np.frombuffer(np.ones(2).tobytes())
    assert aten.add_.Tensor(np.ones(2), array).tolist() == [2, 2]
    with pytest.raises(rl.Error, match="'self', which is read-only"):
        aten.add_.Tensor(array, 1)
    with pytest.raises(rl.Error, match="'out', which is read-only"):
        aten.add.out(np.ones(2), np.ones(2), out=array)


def test_shape_only_form():
    out = aten.zeros([0])
    for result in (
        aten.add.Tensor.meta(X, X.t()),
        aten.add.meta(X, X.t()),
        aten.add.out.meta(X, X.t(), out=out),
        aten.add.Tensor(rl.from_dlpack(X).to("meta"), rl.from_dlpack(X.t()).to("meta")),
    ):
        assert (result.device, result.shape, result.dtype) == ("meta", (3, 3), rl.float32)
    assert out.shape == (0,)
    with pytest.raises(rl.Error, match=r"aten\.view"):
        aten.view.default.meta(X, [2])


def test_settings():
    default = rl.get_num_threads()
    rl.set_num_threads(3)
    try:
        assert rl.get_num_threads() == 3
        with pytest.raises(rl.Error, match="-1"):
            rl.set_num_threads(-1)
    finally:
        rl.set_num_threads(0)
    assert rl.get_num_threads() == default
    assert rl.isa() in {"avx512", "avx2", "neon", "baseline"}
    assert len(rl.__version__.split(".")) == 3


def test_calls_leak_nothing(save):
    model = rl.load(save(lambda x, y: {"sum": x + y}, torch.ones(2), torch.ones(2)))
    array, source, tensor, size = np.ones(2, np.float32), torch.ones(2), aten.ones([2]), [2, 1]
    failing = [
        lambda: aten.add.Tensor(array, tensor, alpha=size),
        lambda: aten.cat.default([array, tensor, object()]),
        lambda: aten.neg.out(array, out=source[:1]),
        lambda: aten.add(array, "text"),
        lambda: model(array, size),
        lambda: model(tensor, source[:1]),
    ]

    def exercise():
        for _ in range(300):
            aten.add_.Tensor(tensor, array, alpha=0)
            aten.split(aten.cat([array, source, tensor]), 2)[1].numpy()
            aten.view.default(tensor, size).lazy_clone().__dlpack__()
            assert model(array, y=source)["sum"].dtype is rl.float32
            for call in failing:
                with pytest.raises(rl.Error):
                    call()
        gc.collect()
        sys._clear_type_cache()  # it keeps the names that C code has looked up

    watched = [array, source, tensor, size, rl.Tensor, rl.float32, rl.Error]
    tracemalloc.start()
    try:
        exercise()
        references, memory = list(map(sys.getrefcount, watched)), tracemalloc.get_traced_memory()[0]
        exercise()
        assert tracemalloc.get_traced_memory()[0] - memory < 300 * 16
    finally:
        tracemalloc.stop()
    assert list(map(sys.getrefcount, watched)) == references
    assert source._use_count() == 1
