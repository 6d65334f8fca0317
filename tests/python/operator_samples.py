"""Calls of each functional overload: those that PyTorch's OpInfo samples make, and some that they miss."""

import collections
import contextlib
import functools
import itertools
import os
import random
import warnings

import torch
from eager import exact_copy
from operator_calls import DTYPES, FUNCTIONAL, TORCH_ERRORS, Call, call
from torch.testing import make_tensor
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

EXHAUSTIVE = bool(os.environ.get("RUSHLIGHT_ALL_SAMPLES"))
# For each OpInfo and dtype. float32 gets more, as shapes and options matter alike in every dtype.
SAMPLE_LIMITS = collections.defaultdict(lambda: 3, {torch.float32: 40})

# OpInfos that reach an overload of another name.
INDIRECT_INFOS = {"__getitem__", "__rand__", "__ror__", "__rxor__", "__rsub__", "interpolate", "vector_norm"}


def _is_expressible(value):
    if isinstance(value, torch.Tensor):
        plain = value.layout == torch.strided and value.device.type == "cpu"
        return plain and value.dtype in DTYPES and value.ndim <= 8
    return value in DTYPES if isinstance(value, torch.dtype) else not isinstance(value, complex)


class _Recorder(TorchDispatchMode):
    """Notes the calls of our overloads. Inference mode lets it see the composite ones whole."""

    def __init__(self):
        super().__init__()
        self.accepted, self.refused = [], []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if op.__name__ not in FUNCTIONAL or not all(map(_is_expressible, tree_leaves((args, kwargs)))):
            return op(*args, **kwargs)
        made = Call(op.__name__, args, kwargs).map(exact_copy)
        try:
            result = op(*args, **kwargs)
        except TORCH_ERRORS:
            self.refused.append(made)
            raise
        self.accepted.append(made)
        return result

    def record(self, info, sample):
        with contextlib.suppress(*TORCH_ERRORS), torch.inference_mode(), self:
            info(sample.input, *sample.args, **sample.kwargs)


def _infos():
    names = {name.split(".")[0] for name in FUNCTIONAL} | INDIRECT_INFOS
    return [
        info for info in op_db if info.name.removeprefix("nn.functional.").removeprefix("linalg.") in names
    ]


def _choose(samples, limit, generator):
    return samples if EXHAUSTIVE or len(samples) <= limit else generator.sample(samples, limit)


def _tensor(dtype, *shape):
    return make_tensor(shape, dtype=dtype, device="cpu", exclude_zero=True)


def _copies_and_views(dtype):
    x = _tensor(dtype, 2, 3, 1, 5)
    for name in ("alias", "detach", "lift_fresh_copy", "zero", "sym_numel", "sum", "mean"):
        yield call(name, x)
    yield call("sym_size.int", x, -1)
    yield call("_assert_tensor_metadata", x, x.shape, None, dtype)
    yield call("squeeze.dims", x, [0, 2])
    yield call("index.Tensor", x, [None, torch.tensor([True, False, True])])
    yield call("index.Tensor", x, [torch.tensor([[1], [-2]]), None, None, torch.tensor([4, 0, -1])])
    yield call("diff", x, 1, 1, x)
    for dim in range(5):
        yield call("stack", [x, x], dim)
    for other in DTYPES:
        # Negative floats have no defined value in uint8.
        source = _tensor(other, 3, 1, 1)
        source = source.abs() if other.is_floating_point else source
        yield call("copy", x, source)
        yield call("fill.Tensor", x, source[0, 0, 0])
        yield call("_to_copy", source, dtype=dtype)
        yield call("to.dtype", source, dtype)
        yield call("cat", [x, _tensor(other, 2, 1, 1, 5)], 1)
    for layout in (torch.preserve_format, torch.contiguous_format, torch.channels_last):
        yield call("to.device", x, torch.device("cpu"), torch.float64, False, False, layout)
        yield call("to.dtype_layout", x, dtype=dtype, copy=True, memory_format=layout)
        yield call("contiguous", x, memory_format=layout)
        yield call("ones_like", x, memory_format=layout)


def _pointwise(dtype):
    x = _tensor(dtype, 2, 3, 2, 3)
    mask = _tensor(torch.int8, 2, 3) > 0
    comparisons = ("eq", "ne", "lt", "le", "gt", "ge")
    logic = ("bitwise_and", "bitwise_or", "bitwise_xor", "__and__", "__or__", "__xor__")
    for number in (True, 3, -2, 2.5):
        for name in (*comparisons, *logic, "rsub", "fill"):
            yield call(f"{name}.Scalar", x, number)
        for name in ("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "pow.Tensor_Scalar"):
            yield call(name, x, number)
        for name in ("clamp", "clamp_min", "clamp_max"):
            yield call(name, x, number)
        yield call("add.Tensor", x, x.flip(0), alpha=number)
        yield call("masked_fill.Scalar", x, mask, number)
        yield call("where.ScalarSelf", mask, number, x)
        yield call("where.ScalarOther", mask, x, number)
        yield call("where.ScalarOther", mask.byte() * 2, x, number)
        yield call("where.Scalar", mask, number, x.flatten()[0].item())
    for name in logic[3:]:
        yield call(f"{name}.Tensor", x, _tensor(dtype, 3))


def _layers(dtype):
    x = _tensor(dtype, 2, 4, 5, 6)
    for name in ("upsample_nearest2d.vec", "_upsample_nearest_exact2d.vec"):
        yield call(name, x, [7, 4], None)
        yield call(name, x, None, [1.7, 0.6])
    yield call("max_pool2d", x, [3, 2], [], [1], [1, 2], True)
    for mode in ("constant", "reflect", "replicate", "circular"):
        yield call("pad", x.contiguous(memory_format=torch.channels_last), [2, -1, 0, 3], mode)
    yield call("max_pool2d_with_indices", x, [2])
    yield call("conv2d", x, _tensor(dtype, 6, 2, 3, 2), _tensor(dtype, 6), [2, 1], [1, 2], [1, 2], 2)
    yield call("linear", x, _tensor(dtype, 6))
    yield call("linear", _tensor(dtype, 3, 0), _tensor(dtype, 2, 0), _tensor(dtype, 2))
    yield call("addmm", _tensor(dtype, 3, 2), _tensor(dtype, 3, 4), _tensor(dtype, 4, 2), beta=2, alpha=3)
    # PyTorch does not check the dtype of an empty input.
    if not dtype.is_floating_point:
        return
    yield call("conv2d", _tensor(dtype, 0, 4, 5, 6), _tensor(dtype, 4, 1, 3, 3), None, [1], [1], [1], 4)
    yield call("adaptive_avg_pool2d", x[:, :0], [2, 3])
    yield call("adaptive_max_pool2d", x[0, :0], [2, 3])
    yield call("addmm", x[0, 0], x[0, 0, :, :0], x[0, 0, :0], alpha=torch.inf)
    yield call("linalg_vector_norm", x[:, :1], 1000, [1])
    yield call("scaled_dot_product_attention", *[x[:, :0]] * 3, enable_gqa=True)
    yield call("scaled_dot_product_attention", x[..., :0], x[..., :0], x)
    for queries, keys in ((0, 3), (3, 0)):
        sizes = (queries, keys, keys)
        yield call("scaled_dot_product_attention", *(_tensor(dtype, 2, 2, size, 4) for size in sizes))


def _factories(dtype):
    yield call("arange", 5, dtype=dtype)
    yield call("arange.start", 2, 7, dtype=dtype)
    yield call("arange.start_step", 9, 2, -2, dtype=dtype)
    yield call("arange.start_step", 0.5, 7.25, 1.5, dtype=dtype)
    yield call("_assert_scalar", True, "holds")


@functools.cache
def _collect():
    recorder = _Recorder()
    generator = random.Random(0)
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for info in _infos():
            for dtype in (dtype for dtype in DTYPES if dtype in info.supported_dtypes("cpu")):
                # sample_inputs() would walk the stack on each call, which takes longer than the tests.
                samples = info.sample_inputs_func(info, "cpu", dtype, False)
                limit = SAMPLE_LIMITS[dtype]
                samples = list(itertools.islice(samples, None if EXHAUSTIVE else 20 * limit))
                for sample in _choose(samples, limit, generator):
                    recorder.record(info, sample)
            for error in info.error_inputs_func(info, "cpu") if info.error_inputs_func else ():
                recorder.record(info, error.sample_input)
        for make, dtype in itertools.product((_copies_and_views, _pointwise, _layers, _factories), DTYPES):
            recorder.accepted += filter(Call.torch_accepts, make(dtype))
    return recorder


@functools.cache
def samples_of(name, limit=None):
    """Calls that PyTorch accepts. Leave their tensors unchanged."""
    calls = [one for one in _collect().accepted if one.name == name]
    return _choose(calls, limit or len(calls), random.Random(0))


def refused_calls():
    """Calls that PyTorch refuses, from the OpInfos' error inputs."""
    return _collect().refused


def expected_results(one):
    wanted = tree_leaves(one.in_torch())
    rounds_twice = one.argument("rounding_mode") or (
        one.name.startswith(("add.", "sub.")) and one.argument("alpha") != 1
    )
    if rounds_twice and wanted[0].dtype in (torch.float16, torch.bfloat16):
        # Some of PyTorch's paths round the quotient or product to 16 bits on the way. We round once.
        return [one.widened(torch.float32).in_torch().to(wanted[0].dtype)]
    return wanted
