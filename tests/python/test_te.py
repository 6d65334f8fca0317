"""The face of rushlight.te: compiling and calling, misuse, threads and memory."""

import copy
import gc
import math
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from gpus import run_without_gpu
from operator_calls import repeated, scattered
from te_backends import call_kernel, compile_scheduled, compute

import rushlight as rl
from rushlight import te

ROOT = Path(__file__).parents[2]


def row_sums():
    n = te.var("n")
    a = te.placeholder("a", [n, 67], rl.float32)
    b = te.compute("b", [n, 67], lambda i, j: te.exp(a[i, j]) + 1)
    return a, b, te.reduce("c", [n], te.sum, lambda i, k: b[i, k], [67])


def expected_sums(x):
    return (x.exp() + 1).sum(1)


def documented_example():
    """Runs the first example in the reference, and gives its variables."""
    page = (ROOT / "docs" / "tensor-expressions.md").read_text()
    variables = {"x": torch.randn(300, 67)}
    exec(page.split("```python\n")[1].split("```")[0], variables)
    return variables


def test_the_documented_example(capsys):
    example = documented_example()
    assert isinstance(example["y"], rl.Tensor)
    torch.testing.assert_close(torch.from_dlpack(example["y"]), expected_sums(example["x"]))
    assert "__global__" in capsys.readouterr().out


@pytest.mark.gpu
def test_the_documented_example_on_a_gpu():
    example = documented_example()
    (got,) = call_kernel(example["nest"].compile([example["a"]], backend="cuda"), example["x"])
    torch.testing.assert_close(got, expected_sums(example["x"]))


@pytest.mark.gpu
def test_the_tutorial_checks_every_step(request):
    real = request.config.getoption("--real-gpu")
    command = [sys.executable, ROOT / "examples" / "tune_softmax.py", "--rows", "9"]
    output = subprocess.check_output(command if real else [*command, "--no-gpu-timing"], text=True)
    assert re.findall(r"Agrees with NumPy .*\((\w+)\)", output) == ["cpu"] * 6 + ["cuda"]
    assert re.findall(r"(\w+) time: [\d.]+ ms", output) == ["CPU"] * 5 + ["GPU"] * real
    for shown in ["Refused: ", "# vectorized", "# parallel", "# threadIdx.x", "__shared__", "__syncthreads"]:
        assert shown in output


@pytest.mark.parametrize(("backend", "compiler", "name"), [("cuda", "nvcc", "k.cu"), ("cpu", "cc", "k.c")])
def test_the_source_is_complete(backend, compiler, name, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    example = documented_example()
    (tmp_path / name).write_text(example["nest"].compile([example["a"]], backend=backend).source)
    flags = ["-march=native"] if backend == "cpu" else []
    subprocess.run([compiler, *flags, "-c", name, "-o", "k.o"], cwd=tmp_path, check=True)
    assert (tmp_path / "k.o").stat().st_size


def test_it_needs_no_other_package_and_no_compiler_to_interpret():
    code = """
import sys, rushlight as rl
y = rl.te.compute("y", [3], lambda i: i * i)
print(rl.te.LoopNest([y]).compile([], backend="eval")()[0].tolist(), {"numpy", "torch"} & set(sys.modules))
try:
    rl.te.LoopNest([y]).compile([], backend="cpu")
except rl.Error as error:
    print(error)
"""
    interpreted, refusal = run_without_gpu(code, RUSHLIGHT_CC="/no/such/compiler").splitlines()
    assert interpreted == "[0, 1, 4] set()"
    assert "compiler" in refusal


def test_inputs_of_any_strides_size_and_library(backend):
    a, b, c = row_sums()
    kernel = compile_scheduled([c, b], [a], backend)
    x = torch.randn(9, 67)
    for given in [x, x[1:], x[::2], scattered(x), repeated(x), x[:0], x.clone().requires_grad_()]:
        want = [expected_sums(given), given.exp() + 1]
        torch.testing.assert_close(call_kernel(kernel, given), want)
    if backend != "cuda":
        results = kernel(x.numpy()[::-1])
        assert isinstance(results, tuple)
        torch.testing.assert_close(torch.from_dlpack(results[0]), expected_sums(x).flip(0))


def test_wrong_arguments_are_refused():
    n, scale = te.var("n"), te.var("scale", rl.int8)
    a, b = te.placeholder("a", [n, 3], rl.float32), te.placeholder("b", [n], rl.float32)
    y = te.compute("y", [n], lambda i: a[i, 0] * b[i] * scale)
    kernel = te.LoopNest([y]).compile([a, b, scale], backend="eval")
    x, v = torch.ones(2, 3), torch.ones(2)
    for arguments, reason in [
        ((x, v), "3 arguments"),
        ((x, v, 1, 1), "3 arguments"),
        ((x.double(), v, 1), "^a .*float64"),
        ((x[:, :2], v, 1), "^a "),
        ((v, v, 1), "^a "),
        ((x, v[:1], 1), "^b "),
        ((x, 1, 1), "^b "),
        ((x, [1, 2], 1), "argument 1.*list"),
        ((rl.from_dlpack(x).to("meta"), v, 1), "^a .*meta"),
        ((x, v, 1.5), "scale"),
        ((x, v, 300), "scale"),
        ((x, v, "1"), "scale"),
    ]:
        with pytest.raises(rl.Error, match=reason):
            kernel(*arguments)
    assert kernel(x, v, np.int8(-3))[0].tolist() == [-3, -3]


@pytest.mark.gpu
def test_tensors_must_be_on_the_back_ends_device():
    a, _, c = row_sums()
    x = rl.from_dlpack(torch.ones(2, 67))
    for backend, given in [("cuda", x), ("eval", x.to("cuda"))]:
        with pytest.raises(rl.Error, match=f"^a .*{given.device}"):
            compile_scheduled([c], [a], backend)(given)


def test_cuda_compiles_without_a_gpu_but_cannot_be_called():
    code = """
import rushlight as rl
kernel = rl.te.LoopNest([rl.te.compute("y", [3], lambda i: i)]).compile([], backend="cuda")
assert "__global__" in kernel.source
try:
    kernel()
except rl.Error as error:
    print(error)
"""
    assert "CUDA" in run_without_gpu(code)


@pytest.mark.gpu
def test_nvidias_wheel_of_nvrtc_is_found(stand_in, tmp_path):
    """The stand-in cannot load what the real NVRTC makes, but by then that has been found."""
    code = """
import contextlib, rushlight as rl
with contextlib.suppress(rl.Error):
    rl.te.LoopNest([rl.te.compute("y", [3], lambda i: i)]).compile([], backend="cuda")()
print(open("/proc/self/maps").read())
"""
    only_driver = os.environ["LD_LIBRARY_PATH"].split(":")[0]
    settings = {"RUSHLIGHT_NVRTC": "", "RUSHLIGHT_CACHE_DIR": str(tmp_path), "LD_LIBRARY_PATH": only_driver}
    maps = subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings, text=True)
    assert re.search(r"site-packages/nvidia/\w+/lib/libnvrtc\.so", maps)


N, SCALE = te.var("n"), te.var("scale", rl.float32)
X = te.placeholder("x", [N, 4], rl.float32)
Y = te.compute("y", [N], lambda i: X[i, 0] * SCALE)


def leaked_axis():
    axes = []
    te.compute("first", [4], lambda i: axes.append(i) or i)
    return te.LoopNest([te.compute("second", [4], lambda j: axes[0] + j)]).compile([], backend="eval")


@pytest.mark.parametrize(
    ("misuse", "reason"),
    [
        (lambda: 1 if SCALE > 0 else 2, "te.where"),
        (lambda: 0 < N < 4, r"\(a < b\) & \(b < c\)"),
        (lambda: max(SCALE, 1), "te.maximum"),
        (lambda: math.exp(SCALE), "te.exp"),
        (lambda: range(N), "te.reduce"),
        (lambda: sum(X), "te.reduce"),
        (lambda: te.max(SCALE, 1), "te.maximum"),
        (lambda: te.exp(X), "index it"),
        (lambda: SCALE + "1", "found str"),
        (lambda: SCALE + torch.ones(1), "found Tensor"),
        (lambda: N + 2**64, "64 bits"),
        (lambda: SCALE & 1, "float32"),
        (lambda: te.where(SCALE, 1, 2), "bool"),
        (lambda: te.cast(N, torch.float32), "found torch.dtype"),
        (lambda: X[0], "2 "),
        (lambda: X[0, :], "found slice"),
        (lambda: X[N / 2, 0], "float32"),
        (lambda: te.var(3), "expected a name"),
        (lambda: te.var("a\0b"), "null"),
        (lambda: te.placeholder("p", 4, rl.float32), "list of sizes"),
        (lambda: te.placeholder("p", [-1], rl.float32), "negative"),
        (lambda: te.placeholder("p", [1.5], rl.float32), "size"),
        (lambda: te.placeholder("p", [1] * 99, rl.float32), "too many"),
        (lambda: te.compute("p", [X[0, 0].to(rl.int64)], lambda i: i), "size"),
        (lambda: te.compute("p", [4, 4], lambda i: i), "each axis"),
        (lambda: te.compute("p", [4], lambda i: None), "found NoneType"),
        (lambda: te.compute("p", [4], 1.5), "function"),
        (lambda: te.reduce("p", [], sum, lambda k: k, [4]), "te.sum"),
        (lambda: te.reduce("p", [], te.Reducer(lambda a, b: a / b, 1), lambda k: k, [4]), "float32"),
        (leaked_axis, "uses i,"),
        (lambda: te.LoopNest(Y), "list of outputs"),
        (lambda: te.LoopNest([]), "output"),
        (lambda: te.LoopNest([X]), r"\bx\b"),
        (lambda: te.LoopNest([Y, Y]), "twice"),
        (lambda: te.LoopNest([Y]).loops_for(X), r"\bx\b"),
        (lambda: te.LoopNest([Y]).compile([SCALE, N]), r"\bx\b"),
        (lambda: te.LoopNest([Y]).compile([X]), "scale"),
        (lambda: te.LoopNest([Y]).compile([X, X, SCALE]), "twice"),
        (lambda: te.LoopNest([Y]).compile([X, Y, SCALE]), r"\by\b"),
        (lambda: te.LoopNest([Y]).compile([X, SCALE + 1]), "variable"),
        (lambda: te.LoopNest([Y]).compile([torch.ones(1)]), "found Tensor"),
        (lambda: te.LoopNest([Y]).compile([X, SCALE], backend="llvm"), "llvm"),
        (lambda: copy.copy(te.LoopNest([Y])), "copied"),
    ],
)
def test_misuse_is_explained(misuse, reason):
    with pytest.raises(rl.Error, match=reason):
        misuse()


def test_expressions_behave_as_python_objects():
    assert (Y.name, Y.dtype, X.shape) == ("y", rl.float32, (N, 4))
    assert {N: 1, SCALE: 2}[SCALE] == 2
    assert N not in (None, "n")
    assert copy.deepcopy([Y])[0] is Y
    assert repr(X) == "<rushlight.te.Buffer 'x' float32[n, 4]>"
    assert repr(np.float32(2) * te.exp(X[N - 1, 0])) == repr(2.0 * te.exp(X[N - 1, 0]))
    assert "exp(x[" in repr(te.exp(X[0, 0]))


def test_names_are_shown_but_never_reach_generated_code(backend):
    def kernel_with(name):
        n, scale = te.var(name), te.var(name, rl.int64)
        x = te.placeholder(name, [n], rl.int64)
        y = te.compute(name, [n], lambda i: x[i] * scale)
        nest = te.LoopNest([y])
        nest.cache_accesses(x, name, nest.split_with_mask(nest.loops_for(y)[0], 2)[0])
        assert name in str(nest)
        return nest.compile([x, scale], backend=backend)

    plain = kernel_with("plain")
    for name in ['*/ "; #error %s%n \\', "int", "$(false)`false`", "", "größe", "x" * 5000]:
        kernel = kernel_with(name)
        assert backend == "eval" or kernel.source == plain.source
        assert call_kernel(kernel, torch.arange(3), 2)[0].tolist() == [0, 2, 4]


def test_shared_expressions_take_linear_time(backend):
    def doubled(value):
        for _ in range(40):
            value = value * value + value
        return value

    x = te.placeholder("x", [35], rl.int64)
    y = te.compute("y", [35], lambda i: doubled(x[i]))
    assert len(str(te.LoopNest([y]))) < 100_000
    assert len(repr(doubled(N))) < 100_000
    (got,) = compute([y], [(x, torch.arange(35))], backend)
    assert got.equal(doubled(torch.arange(35)))


def test_depth_overflows_no_stack():
    def chain(value, length):
        for _ in range(length):
            value = te.abs(value - 1)
        return value

    with pytest.raises(rl.Error, match="deep"):
        te.compute("y", [], lambda: chain(SCALE, 5000))

    stage = te.compute("stage", [2], lambda i: i)
    for _ in range(2000):
        stage = te.compute("stage", [2], lambda i, before=stage: before[i] + 1)
    assert te.LoopNest([stage]).compile([], backend="eval")()[0].tolist() == [2000, 2001]


def test_a_kernel_keeps_the_schedule_that_it_was_compiled_with():
    a, b, c = row_sums()
    nest = te.LoopNest([c])
    kernel = nest.compile([a], backend="eval")
    source, loop = kernel.source, nest.loops_for(c)[0]
    nest.compute_inline(b)
    del a, b, c, nest
    gc.collect()
    x = torch.randn(3, 67)
    torch.testing.assert_close(call_kernel(kernel, x), [expected_sums(x)])
    assert kernel.source == source
    assert "exp" in str(loop)


def test_threads_share_expressions_nests_and_kernels(backend):
    a, b, c = row_sums()
    shared_nest, shared_kernel = te.LoopNest([c]), compile_scheduled([c, b], [a], backend)

    def work(seed):
        x = torch.randn(seed, 67, generator=torch.Generator().manual_seed(seed))
        shared_nest.split_with_mask(shared_nest.loops_for(c)[0], 1 + seed % 2)
        kernels = [shared_kernel, shared_nest.compile([a], "eval"), compile_scheduled([c, b], [a], backend)]
        for kernel in kernels * 3:
            torch.testing.assert_close(call_kernel(kernel, x)[0], expected_sums(x))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


def test_a_call_releases_the_gil():
    n = te.var("n")
    kernel = te.LoopNest([te.reduce("y", [], te.sum, lambda k: k, [n])]).compile([n], backend="eval")
    calling, interval = threading.Thread(target=kernel, args=[3_000_000]), sys.getswitchinterval()
    sys.setswitchinterval(100)  # so that this thread resumes early only if the other lets go
    try:
        calling.start()
        assert calling.is_alive()
    finally:
        sys.setswitchinterval(interval)
        calling.join()


@pytest.mark.parametrize("backend", ["eval", "cpu"])
def test_defining_kernels_for_ever_leaks_nothing(backend):
    code = f"""
import ctypes, gc, os, rushlight as rl
from rushlight import te

class Heap(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]

mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = Heap
x = rl.ops.aten.ones([2, 4])

def usage_after_a_while():
    for _ in range(100):
        n = te.var("n")
        a = te.placeholder("a", [n, 4], rl.float32)
        y = te.reduce("y", [n], te.Reducer(te.maximum, 0), lambda i, k: a[i, k] + 1, [4])
        nest = te.LoopNest([y])
        kernel = nest.compile([a], backend="{backend}")
        kernel(x), str(nest)
        for failing in (lambda: kernel(x.to(rl.int8)), lambda: a[1.5, 0], lambda: nest.reorder([y])):
            try:
                failing()
            except rl.Error:
                pass
    gc.collect()
    heap = mallinfo2().counts
    return heap[4] + heap[7], len(os.listdir("/proc/self/fd")), len(open("/proc/self/maps").readlines())

before, after = usage_after_a_while(), usage_after_a_while()
print(*(b - a for a, b in zip(before, after)))
"""
    heap_bytes, descriptors, mappings = map(int, run_without_gpu(code, PYTHONMALLOC="malloc").split())
    assert heap_bytes < 100 * 64
    assert descriptors == 0
    assert mappings < 10
