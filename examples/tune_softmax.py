"""Tutorial: one kernel, from its definition to a tuned CPU schedule and a GPU schedule.

Run it as `python tune_softmax.py`, and read the output beside this file. It needs NumPy and a C compiler.
docs/tensor-expressions.md is the reference for everything used here.
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np

import rushlight as rl
from rushlight import te

parser = argparse.ArgumentParser(description="Tunes a softmax kernel step by step.")
parser.add_argument("--rows", type=int, default=2048)
parser.add_argument("--no-gpu-timing", action="store_true", help="check the GPU's results, but time nothing")
options = parser.parse_args()

COLUMNS = 1000
data = np.random.default_rng(0).normal(scale=3, size=(options.rows, COLUMNS)).astype(np.float32)


def check(kernel: te.Kernel, values: np.ndarray, device: str = "cpu") -> None:
    """Compares the kernel with NumPy's float64 result."""
    (result,) = kernel(rl.from_dlpack(values).to(device))
    exponentials = np.exp(values.astype(np.float64))
    expected = exponentials / exponentials.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.to("cpu").numpy(), expected, rtol=1e-5)
    print(f"Agrees with NumPy on {len(values)} rows ({device}).")


def print_time(where: str, call: Callable[[], object]) -> None:
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    print(f"{where} time: {1000 * statistics.median(seconds):.2f} ms")


def try_on_cpu(title: str, nest: te.LoopNest) -> None:
    print(f"\n== {title}\n{nest}")
    kernel = nest.compile([x], backend="cpu")
    check(kernel, data)
    print_time("CPU", lambda: kernel(data))


# 1. Say what to compute. Each function gets one index for each axis, and is called once, to build an
# expression. A reduction's own axes come last. `n` is a variable, so one kernel serves any number of rows.
n = te.var("n")
x = te.placeholder("x", [n, COLUMNS], rl.float32)
peak = te.reduce("peak", [n], te.max, lambda i, k: x[i, k], [COLUMNS])
raised = te.compute("raised", [n, COLUMNS], lambda i, j: te.exp(x[i, j] - peak[i]))
total = te.reduce("total", [n], te.sum, lambda i, k: raised[i, k], [COLUMNS])
y = te.compute("y", [n, COLUMNS], lambda i, j: raised[i, j] / total[i])
stages = [peak, raised, total, y]

# A LoopNest starts with one nest of loops for each stage. The interpreter runs it with no compiler, and
# checks every access: use it to debug a definition on a small input.
nest = te.LoopNest([y])
print("== The definition, interpreted")
check(nest.compile([x], backend="eval"), data[:3])

# 2. The same loops as native code. They handle one element at a time, on one thread.
try_on_cpu("Unscheduled", nest)

# 3. Run the loops over columns in vector lanes. The extent need not be a multiple of the width. A reduction
# keeps one partial result in each lane, which may change how a sum rounds, and nothing else.
for stage in stages:
    row, column = nest.loops_for(stage)
    nest.vectorize(column)
try_on_cpu("Vectorised", nest)

# 4. Now memory is the limit: every stage streams the whole matrix, and `raised` is as large as the input.
# Finish each row before starting the next, while it is in cache. The temporaries then shrink to one row.
row = nest.fuse_loops([nest.loops_for(stage)[0] for stage in stages])
for temporary in (peak, raised, total):
    nest.compress_buffer(temporary)
try_on_cpu("One row at a time", nest)

# A transformation that would change the result refuses, says why, and leaves the nest as it was. No column
# of `raised` can be computed until the loop for `peak` has seen them all.
try:
    nest.fuse_loops([nest.loops_for(peak)[1], nest.loops_for(raised)[1]])
except rl.Error as refusal:
    print(f"\nRefused: {refusal}")

# 5. The rows are independent, so threads can share them out. Each has temporaries of its own.
nest.parallel(row)
try_on_cpu(f"On {rl.get_num_threads()} threads", nest)

# 6. For comparison, the schedule that a model's planner would choose.
automatic = te.LoopNest([y])
automatic.auto_schedule("cpu")
try_on_cpu("Scheduled automatically", automatic)

# 7. On a GPU, give each row to a block, and its columns to the block's threads, so that neighbouring threads
# read neighbouring addresses. The temporaries go to shared memory, the two reductions become block
# reductions, and the compiler puts in the barriers between the stages.
gpu = te.LoopNest([y])
row = gpu.fuse_loops([gpu.loops_for(stage)[0] for stage in stages])
for temporary in (peak, raised, total):
    gpu.compress_buffer(temporary)
gpu.set_gpu_block_index(row, 0)
for stage in stages:
    gpu.set_gpu_thread_index(gpu.loops_for(stage)[1], 0)
print(f"\n== For a GPU\n{gpu}")

# Compiling needs no GPU. The source is complete, and nvcc takes it as it stands.
kernel = gpu.compile([x], backend="cuda")
print(kernel.source[kernel.source.index('extern "C" __global__') :])

if not rl.cuda.device_count():
    print("There is no GPU to run it on.")
else:
    check(kernel, data, "cuda")
    if not options.no_gpu_timing:
        on_gpu = rl.from_dlpack(data).to("cuda")
        print_time("GPU", lambda: (kernel(on_gpu), rl.cuda.synchronize()))
