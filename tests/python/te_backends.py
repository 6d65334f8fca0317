"""Runs tensor expressions on each back end, with PyTorch's tensors in and out."""

import torch
from operator_calls import to_rushlight

import rushlight as rl
from rushlight import te


def placeholder_like(tensor, name="x"):
    return te.placeholder(name, tensor.shape, to_rushlight(tensor.dtype))


def call_kernel(kernel, *arguments):
    device = "cuda" if kernel.backend == "cuda" else "cpu"
    moved = [rl.from_dlpack(a).to(device) if isinstance(a, torch.Tensor) else a for a in arguments]
    return [torch.from_dlpack(result.to("cpu")) for result in kernel(*moved)]


def compile_scheduled(outputs, parameters, backend):
    """The interpreter gets the plain loops, and the other back ends the automatic schedule."""
    nest = te.LoopNest(outputs)
    if backend != "eval":
        nest.auto_schedule(backend)
    return nest.compile(parameters, backend=backend)


def compute(outputs, arguments, backend):
    """`arguments` holds pairs of a parameter and its value."""
    parameters, values = zip(*arguments, strict=True)
    return call_kernel(compile_scheduled(outputs, parameters, backend), *values)
