"""What tensor expressions compute, against PyTorch, on every back end."""

import itertools
import math
import operator
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from operator_calls import DTYPES, TORCH_ERRORS, assert_near, assert_same, to_rushlight
from operator_samples import EXHAUSTIVE
from te_backends import call_kernel, compile_scheduled, compute, placeholder_like

import rushlight as rl
from rushlight import te

NAN, INF = math.nan, math.inf
LENGTHS = [1, 35, 67]

OPERATORS = {
    name: getattr(operator, name)
    for name in (
        *("neg", "abs", "invert", "add", "sub", "mul", "truediv", "floordiv", "mod"),
        *("and_", "or_", "xor", "lshift", "rshift", "eq", "ne", "lt", "le", "gt", "ge"),
    )
}
FUNCTIONS = {
    name: function
    for name, function in vars(te).items()
    if getattr(function, "__module__", "") == "rushlight.te"
    and hasattr(function, "__code__")
    and name[0] != "_"
}


def trunc_divide(a, b):
    """PyTorch's own result for 16-bit floats depends on the length."""
    dtype = torch.result_type(a, b)
    wide = torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype
    return torch.div(a.to(wide), b.to(wide), rounding_mode="trunc").to(dtype)


TORCH_FORMS = {
    "trunc_divide": trunc_divide,
    "gelu_tanh": lambda a: F.gelu(a, approximate="tanh"),
}


def arity(name):
    if name in OPERATORS:
        return 1 if name in ("neg", "abs", "invert") else 2
    return FUNCTIONS[name].__code__.co_argcount


def forms(name):
    """Our function and PyTorch's."""
    if name in OPERATORS:
        return OPERATORS[name], OPERATORS[name]
    if name in ("where", "select"):
        return (lambda c, a, b: FUNCTIONS[name](c > 1, a, b)), (lambda c, a, b: torch.where(c > 1, a, b))
    return FUNCTIONS[name], TORCH_FORMS.get(name) or getattr(torch, name, None) or getattr(F, name)


NAMES = sorted({*OPERATORS, *FUNCTIONS})
# These promote some integers or bools that PyTorch refuses.
MORE_LENIENT = {"clamp", "gelu", "gelu_tanh", "silu", "sub"}


def samples(dtype, seed):
    """67 values with the dtype's extremes. With an odd seed no integer is 0, so that it can divide."""
    generator = torch.Generator().manual_seed(seed)
    if dtype is torch.bool:
        return torch.rand(67, generator=generator) > 0.5
    if dtype.is_floating_point:
        special = torch.tensor([0.0, -0.0, 1, -1, 0.5, -2.5, 3.5, INF, -INF, NAN, 1e-3, 60])
        values = torch.cat([special, 2 * torch.randn(55, generator=generator)])
    else:
        special = torch.tensor([torch.iinfo(dtype).min + 1, torch.iinfo(dtype).max, 0, 1, -1])
        values = torch.cat([special, torch.randint(-9, 9, (62,), generator=generator)])
        values[values == 0] = seed % 2
    return values[torch.randperm(67, generator=generator)].to(dtype)


def elementwise(functions, tensors, backend):
    """Compiles all the functions as one kernel, and gives a function that runs it."""
    n = te.var("n")
    inputs = [te.placeholder("x", [n], to_rushlight(t.dtype)) for t in tensors]
    outputs = [te.compute("y", [n], lambda i, f=f: f(*(x[i] for x in inputs))) for f in functions]
    nest = te.LoopNest(outputs)
    loops = [nest.loops_for(output)[0] for output in outputs]
    loop = nest.fuse_loops(loops) if len(loops) > 1 else loops[0]
    if backend == "cuda":
        nest.set_gpu_thread_index(loop, 0)
    else:
        nest.vectorize(loop)
    kernel = nest.compile(inputs, backend=backend)
    return lambda *values: call_kernel(kernel, *values)


def outcome(function, *operands):
    try:
        return to_rushlight(function(*operands).dtype)
    except TORCH_ERRORS:
        return "refused"


def test_every_function_of_the_c_api_is_bound(monkeypatch):
    used, native_apply = set(), rl._native.te_apply
    monkeypatch.setattr(rl._native, "te_apply", lambda c, f, h: used.add(f) or native_apply(c, f, h))
    for name, dtype in itertools.product(NAMES, [rl.int32, rl.float32]):
        outcome(forms(name)[0], *[te.var("x", dtype)] * arity(name))
    assert used == set(rl._native.te_function_names())


def is_repeat(name, dtype, backend):
    """Compiling is slow, and of a narrower dtype a maths function is float32's between casts, as exp is."""
    ours, _ = forms(name)
    is_maths = outcome(ours, *[te.var("x", rl.int32)] * arity(name)) is rl.float32
    is_narrower = dtype not in (torch.float32, torch.float64)
    return (
        is_maths and is_narrower and name not in ("exp", "truediv") and backend != "eval" and not EXHAUSTIVE
    )


def check_every_function(dtype, backend):
    tensors = [samples(dtype, seed) for seed in range(3)]
    functions, wanted = [], {}
    for name in NAMES:
        (ours, theirs), count = forms(name), arity(name)
        if outcome(theirs, *tensors[:count]) != "refused" and not is_repeat(name, dtype, backend):
            functions.append(lambda *x, f=ours, count=count: f(*x[:count]))
            wanted[f"{name} of {dtype}"] = theirs(*tensors[:count])
    run = elementwise(functions, tensors, backend)
    for length in LENGTHS:
        for got, (case, want) in zip(run(*(t[:length] for t in tensors)), wanted.items(), strict=True):
            assert_near(got, want[:length], case, pointwise=True)


def test_every_function_of_every_dtype_agrees_with_pytorch(backend):
    with ThreadPoolExecutor() as pool:  # most of the time goes to the compiler
        list(pool.map(check_every_function, DTYPES, itertools.repeat(backend)))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_operators_take_numbers_as_pytorchs_do(dtype):
    x = samples(dtype, 1)
    functions = []
    for name, number in itertools.product(OPERATORS, [3, -3, 300, 0.1]):
        if arity(name) == 2:
            f = OPERATORS[name]
            functions += [lambda v, f=f, n=number: f(v, n), lambda v, f=f, n=number: f(n, v)]
    functions = [f for f in functions if outcome(f, x) != "refused"]
    for got, f in zip(elementwise(functions, [x], "eval")(x), functions, strict=True):
        assert_near(got, f(x), f.__defaults__, pointwise=True)


@pytest.mark.parametrize("name", NAMES)
def test_promotion_is_pytorchs(name):
    ours, theirs = forms(name)
    kinds = [*DTYPES, True, 2, 1.5] if name in OPERATORS else DTYPES
    differences = []
    for operands in itertools.product(kinds, repeat=min(arity(name), 2)):
        if not any(isinstance(kind, torch.dtype) for kind in operands):
            continue
        padded = (operands[:1] + operands)[-arity(name) :]
        want = outcome(theirs, *(torch.ones(2, dtype=k) if isinstance(k, torch.dtype) else k for k in padded))
        got = outcome(
            ours, *(te.var("x", to_rushlight(k)) if isinstance(k, torch.dtype) else k for k in padded)
        )
        if got != want and not (want == "refused" and name in MORE_LENIENT):
            differences.append(f"{padded}: {got}, not {want}")
    assert not differences


def test_casts_agree_with_pytorch(backend):
    """A float that an integer cannot hold has no defined result."""
    tensors = [
        samples(d, 0).nan_to_num(0, 0, 0).abs() if d.is_floating_point else samples(d, 0) for d in DTYPES
    ]
    pairs = list(itertools.product(range(len(DTYPES)), DTYPES))
    functions = [lambda *x, k=k, dtype=dtype: x[k].to(to_rushlight(dtype)) for k, dtype in pairs]
    for got, (k, dtype) in zip(elementwise(functions, tensors, backend)(*tensors), pairs, strict=True):
        assert_same(got, tensors[k].to(dtype), f"{DTYPES[k]} to {dtype}")


def test_numbers_and_mixed_dtypes_agree_with_pytorch(backend):
    dtypes = [torch.float16, torch.bfloat16, torch.uint8, torch.int8, torch.int64, torch.float64]
    tensors = [samples(dtype, 1) for dtype in dtypes]
    functions = [
        lambda h, b, u, s, i, d: h * 0.1,
        lambda h, b, u, s, i, d: b * 1.003,
        lambda h, b, u, s, i, d: b / 3,
        lambda h, b, u, s, i, d: h + b,
        lambda h, b, u, s, i, d: u + s,
        lambda h, b, u, s, i, d: u * 3 - 7,
        lambda h, b, u, s, i, d: 100 - s,
        lambda h, b, u, s, i, d: s < 2.5,
        lambda h, b, u, s, i, d: u > s,
        lambda h, b, u, s, i, d: i // -7 + i % -7,
        lambda h, b, u, s, i, d: s**3,
        lambda h, b, u, s, i, d: d**2 + 0.1,
        lambda h, b, u, s, i, d: (h > 0) * i,
    ]
    for k, got in enumerate(elementwise(functions, tensors, backend)(*tensors)):
        assert_same(got, functions[k](*tensors), f"function {k}")


LEAST = -(2**63)
EDGE_CASES = [
    (torch.int64, operator.floordiv, [9, LEAST, -9], [-1] * 3, [-9, LEAST, 9]),
    (torch.int64, te.trunc_divide, [9, LEAST, -9], [-1] * 3, [-9, LEAST, 9]),
    (torch.int64, operator.mod, [9, LEAST, -9], [-1] * 3, [0] * 3),
    (torch.int64, te.fmod, [9, LEAST, -9], [-1] * 3, [0] * 3),
    (torch.int8, lambda a, b: (a + b) // 2, [100, -128], [100, -1], [-28, 63]),
    (torch.bfloat16, operator.floordiv, [596], [3], [198]),
    (torch.bfloat16, lambda a, b: a + b - a, [256], [1], [0]),
    (torch.float16, te.trunc_divide, [5000], [3], [1666]),
    (torch.float32, te.trunc_divide, [41, 82, 123, -47], [41, 41, 41, 47], [1, 2, 3, -1]),
    (torch.float32, te.fmod, [2.0**120], [2.0**-20], [0]),
    (torch.float32, te.maximum, [NAN, 2, -3], [1, NAN, 4], [NAN, NAN, 4]),
    (torch.float32, te.minimum, [NAN, 2, -3], [1, NAN, 4], [NAN, NAN, -3]),
    (torch.float32, lambda a, b: te.clamp(a, -1, 1), [NAN, 2, -3], [0] * 3, [NAN, 1, -1]),
    (torch.float32, lambda a, b: te.clamp(a, min=0) + te.clamp(b, max=0), [-2, 2], [5, -3], [0, -1]),
    (torch.float32, lambda a, b: te.where(te.isnan(a), b, a), [NAN, 2], [5, 5], [5, 2]),
    (torch.float16, lambda a, b: 1e5 / a, [2, 4], [0, 0], [49984, 24992]),
    (torch.float32, lambda a, b: 1 / (a + 0), [-0.0], [0], [INF]),
    (torch.float32, lambda a, b: 1 / (a * 0), [-1, INF], [0] * 2, [-INF, NAN]),
    (torch.float32, lambda a, b: a - a, [INF, 1], [0] * 2, [NAN, 0]),
    (torch.int64, lambda a, b: te.maximum(a, 1.5), [0, 3], [0] * 2, [1.5, 3]),
]


def test_edge_cases(backend):
    def repeated(values, dtype, length):
        return torch.tensor(list(itertools.islice(itertools.cycle(values), length)), dtype=dtype)

    def inputs(length):
        return [repeated(values, dtype, length) for dtype, _, a, b, _ in EDGE_CASES for values in (a, b)]

    functions = [lambda *x, k=k, f=case[1]: f(x[2 * k], x[2 * k + 1]) for k, case in enumerate(EDGE_CASES)]
    run = elementwise(functions, inputs(1), backend)
    for length in LENGTHS:
        for got, case in zip(run(*inputs(length)), EDGE_CASES, strict=True):
            assert_same(got, repeated(case[-1], got.dtype, length), case)


def test_an_integer_division_by_zero_fails_unless_it_is_guarded(backend):
    a, b = torch.arange(35), torch.ones(35, dtype=torch.int64)
    b[33] = 0
    run = elementwise([operator.mod], [a, b], backend)
    with pytest.raises(rl.Error, match="zero"):
        run(a, b)
    assert_same(run(a[:33], b[:33])[0], torch.zeros(33, dtype=torch.int64))
    (got,) = elementwise([lambda x, y: te.where(y != 0, x // y, -1)], [a, b], backend)(a, b)
    assert_same(got, a.where(b != 0, -1))


def test_computed_indices(backend):
    table, ids = torch.randn(9, 35), torch.tensor([8, 0, 3, 3], dtype=torch.int32)
    t, k = placeholder_like(table), placeholder_like(ids)
    outputs = [
        te.compute("gathered", [4, 35], lambda i, j: t[k[i], j]),
        te.compute("transposed", [35, 4], lambda j, i: t[k[i], j]),
        te.compute("flipped", [9, 35], lambda i, j: t[8 - i, 34 - j]),
        te.compute("flat", [9 * 35], lambda i: t[i // 35, i % 35]),
        te.compute("edged", [9, 39], lambda i, j: t[i, te.clamp(j - 2, 0, 34)]),
        te.compute("padded", [9, 39], lambda i, j: te.where((j >= 2) & (j < 37), t[i, j - 2], 7)),
        te.compute("ramp", [9, 35], lambda i, j: i * 100 + j),
        te.compute("constant", [3], lambda i: 1.5),
    ]
    want = [
        *(table[ids], table[ids].T, table.flip(0, 1), table.flatten()),
        *(F.pad(table, (2, 2), "replicate"), F.pad(table, (2, 2), value=7)),
        *(torch.arange(9)[:, None] * 100 + torch.arange(35), torch.full([3], 1.5)),
    ]
    torch.testing.assert_close(compute(outputs, [(t, table), (k, ids)], backend), want, rtol=0, atol=0)


def test_an_index_out_of_range_fails(backend):
    n, m = te.var("n"), te.var("m")
    t, k = te.placeholder("t", [n], rl.float32), te.placeholder("k", [m], rl.int64)
    gather = compile_scheduled([te.compute("y", [m], lambda i: t[k[i]])], [t, k], backend)
    table = torch.tensor([1.0, 10, 100, 1000, 7, 7])[:4]
    for bad, position in itertools.product([4, -1, 2**32, 2**62, LEAST], [0, 34]):
        with pytest.raises(rl.Error, match="out of range"):
            call_kernel(
                gather, table, torch.zeros(35, dtype=torch.int64).index_fill(0, torch.tensor(position), bad)
            )
    with pytest.raises(rl.Error, match="out of range"):
        call_kernel(gather, table[:0], torch.tensor([0]))
    assert_same(call_kernel(gather, table, torch.tensor([3, 0]))[0], table[[3, 0]])

    shifted = compile_scheduled([te.compute("y", [n], lambda i: t[i + 1])], [t], backend)
    with pytest.raises(rl.Error, match="out of range"):
        call_kernel(shifted, table)


def test_reductions_agree_with_pytorch(backend):
    n = te.var("n")
    rows = [torch.stack([samples(dtype, 1), samples(dtype, 3).nan_to_num(1, 1, 1)]) for dtype in DTYPES]
    inputs = [te.placeholder("x", [2, n], to_rushlight(dtype)) for dtype in DTYPES]
    reducers = [(te.max, torch.amax), (te.product, torch.prod), (te.sum, torch.sum), (te.min, torch.amin)]
    cases = list(itertools.product(range(len(DTYPES)), reducers))
    if backend != "eval" and not EXHAUSTIVE:
        cases = list(zip(range(len(DTYPES)), itertools.cycle(reducers)))
    outputs = [te.reduce("y", [2], ours, lambda i, j, x=inputs[k]: x[i, j], [n]) for k, (ours, _) in cases]
    kernel = compile_scheduled(outputs, inputs, backend)
    for length in LENGTHS:
        for got, (k, (_, theirs)) in zip(
            call_kernel(kernel, *(x[:, :length] for x in rows)), cases, strict=True
        ):
            x = rows[k][:, :length]
            widened = x.dtype in (torch.float16, torch.bfloat16) and theirs in (torch.sum, torch.prod)
            assert_near(got, theirs(x.float() if widened else x, dim=1), f"{theirs.__name__} of {x.dtype}")


def test_reductions_over_any_axes(backend):
    values, other = torch.randn(5, 19, 35), torch.randn(35, 18)
    n = te.var("n")
    x, w = te.placeholder("x", [n, 19, 35], rl.float32), placeholder_like(other)
    outputs = [
        te.reduce("all", [], te.sum, lambda i, j, k: x[i, j, k], [n, 19, 35]),
        te.reduce("first", [19, 35], te.max, lambda j, k, i: x[i, j, k], [n]),
        te.reduce("matmul", [n, 19, 18], te.sum, lambda b, i, j, k: x[b, i, k] * w[k, j], [35]),
        te.reduce("window", [n, 33], te.min, lambda i, j, k: x[i, 0, j + k], [3]),
        te.reduce("count", [n], te.sum, lambda i, k: 1, [19]),
        te.reduce("negative", [], te.max, lambda k: te.cast(-5, rl.int8), [35]),
    ]
    kernel = compile_scheduled(outputs, [x, w], backend)
    for v in (values, values[:0]):
        first = v.amax(0) if len(v) else torch.full([19, 35], -INF)
        want = [v.sum(), first, v @ other, v[:, 0].unfold(1, 3, 1).amin(2), torch.full([len(v)], 19)]
        want.append(torch.tensor(-5, dtype=torch.int8))
        torch.testing.assert_close(call_kernel(kernel, v, other), want, rtol=1e-4, atol=1e-4)


def test_a_users_reducer(backend):
    values = torch.randint(0, 10, (3, 67), dtype=torch.int32)
    x, base = placeholder_like(values), te.var("base", rl.int32)
    digits = te.Reducer(lambda total, digit: total * base + digit, 0)
    parity = te.Reducer(operator.xor, 0, reorderable=True)
    logsumexp = te.Reducer(lambda a, b: te.log(te.exp(a) + te.exp(b)), -INF, reorderable=True)
    outputs = [
        te.reduce("number", [3], digits, lambda i, k: x[i, k], [9]),
        te.reduce("parity", [3], parity, lambda i, k: x[i, k], [67]),
        te.reduce("smooth", [3], logsumexp, lambda i, k: x[i, k] / 2, [67]),
    ]
    number, bits, smooth = compute(outputs, [(x, values), (base, 10)], backend)
    assert number.tolist() == [int("".join(map(str, row[:9]))) for row in values.tolist()]
    assert_same(bits, sum(((values >> bit) & 1).sum(1) % 2 << bit for bit in range(4)).int())
    assert_near(smooth, (values / 2).logsumexp(1), "logsumexp")


def test_scalar_arguments_of_every_dtype(backend):
    tensors = [samples(dtype, 0) for dtype in DTYPES]
    numbers = [0.1 if dtype.is_floating_point else dtype is torch.bool or 101 for dtype in DTYPES]
    inputs = [placeholder_like(t) for t in tensors]
    scalars = [te.var("s", x.dtype) for x in inputs]
    outputs = [
        te.compute("y", [67], lambda i, x=x, s=s: x[i] * s) for x, s in zip(inputs, scalars, strict=True)
    ]
    results = compute(outputs, zip([*scalars, *inputs], [*numbers, *tensors], strict=True), backend)
    for got, t, number in zip(results, tensors, numbers, strict=True):
        assert_same(got, t * torch.full_like(t, number), t.dtype)


def test_sizes_come_from_shapes_or_from_arguments(backend):
    n, m, repeats = te.var("n"), te.var("m"), te.var("repeats")
    pairs, longer = te.placeholder("pairs", [2 * n], rl.int32), te.placeholder("longer", [n + m], rl.int32)
    outputs = [
        te.compute("odd", [repeats, n], lambda r, i: pairs[2 * i + 1] + r),
        te.compute("end", [m], lambda i: longer[n + i] * m),
    ]
    kernel = compile_scheduled(outputs, [pairs, longer, repeats], backend)
    a, b = torch.arange(6, dtype=torch.int32), torch.arange(8, dtype=torch.int32)
    odd, end = call_kernel(kernel, a, b, 2)
    assert (odd.tolist(), end.tolist()) == ([[1, 3, 5], [2, 4, 6]], [15, 20, 25, 30, 35])
    for arguments in [(a[:5], b, 2), (a, b[:2], 2), (a, b, -1), (a, b, 2**62)]:
        with pytest.raises(rl.Error):
            call_kernel(kernel, *arguments)
