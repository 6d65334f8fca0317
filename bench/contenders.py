"""How each contender is set up to run a case. Each imports its library only in its own process."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import cache
import exported
import machine
import numpy as np
from cases import KERNELS, PUBLISHED, Case


@dataclass(frozen=True)
class Runner:
    """`call(*arguments(arrays))` gives the model's output, inside `context()`. Only `call` is timed."""

    call: Callable[..., Any]
    arguments: Callable[[Sequence[np.ndarray]], Sequence[Any]] = tuple
    context: Callable[[], AbstractContextManager[Any]] = nullcontext


@dataclass(frozen=True)
class Contender:
    """One runtime at one of its settings."""

    setting: str
    threads: int

    name: ClassVar[str]
    title: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ("torch",)
    settings: ClassVar[tuple[str, ...]] = ("",)
    runs_on_torch: ClassVar[bool] = False

    def __str__(self) -> str:
        return f"{self.title} ({self.setting})" if self.setting else self.title

    @classmethod
    def settings_for(cls, case: Case) -> tuple[str, ...]:
        """Max-autotune tunes only matmuls and convolutions, and a kernel has neither."""
        return tuple(s for s in cls.settings if not (case.is_kernel and "max-autotune" in s))

    def converted(self, case: Case) -> Path | None:
        """The folder that `convert` must fill before `load`, if there is one."""
        return None

    def convert(self, case: Case, folder: Path) -> None:
        raise NotImplementedError

    def load(self, case: Case) -> Runner:
        raise NotImplementedError

    def _folder(self, case: Case, *dependencies: object, group: str = "") -> Path:
        name = Path(self.name, group, str(case), self.setting.replace(" ", "-") or "default")
        if case.model in PUBLISHED:
            dependencies += (exported.folder(case.model).name,)
        return cache.folder(str(name), [cache.version(package) for package in self.packages], *dependencies)


class Rushlight(Contender):
    name = "rushlight"
    title = "Rushlight"
    packages = ()

    def load(self, case: Case) -> Runner:
        return Runner(_rushlight_model(exported.model_file(case), self.threads))


def import_rushlight() -> Any:
    sys.path.insert(0, str(cache.BUILD / "python"))
    return importlib.import_module("rushlight")


def rushlight_build() -> str:
    rushlight = import_rushlight()
    return f"{rushlight.__version__}, instruction set {rushlight.isa()}"


@functools.cache
def _rushlight_model(path: Path, threads: int) -> Any:
    """One model with dynamic sizes serves all its cases, as it would in a server."""
    return import_rushlight().load(path, threads=threads)


@functools.cache
def _torch_model(name: str) -> Any:
    import exporter
    import kernel_zoo

    return kernel_zoo.model(name) if name in KERNELS else exporter.build(name).model


def _torch_tensors(arrays: Sequence[np.ndarray]) -> list[Any]:
    import torch

    return [torch.from_numpy(array) for array in arrays]


class Eager(Contender):
    name = "eager"
    title = "PyTorch eager"
    runs_on_torch = True

    def load(self, case: Case) -> Runner:
        import torch

        return Runner(_torch_model(case.model), _torch_tensors, torch.inference_mode)


def _inductor_options(setting: str) -> dict[str, Any]:
    return {"freezing": True, "max_autotune": "max-autotune" in setting}


class TorchCompile(Contender):
    name = "compile"
    title = "torch.compile"
    settings = ("default", "C++ wrapper", "max-autotune", "max-autotune, C++ wrapper")
    runs_on_torch = True

    def load(self, case: Case) -> Runner:
        import torch._inductor.config

        # Dynamo reads the global setting, not the options, to decide whether parameters are constants.
        torch._inductor.config.freezing = True
        options = _inductor_options(self.setting) | {"cpp_wrapper": "C++ wrapper" in self.setting}
        compiled = torch.compile(_torch_model(case.model), dynamic=False, options=options)
        return Runner(compiled, _torch_tensors, torch.no_grad)


class AOTInductor(Contender):
    name = "aoti"
    title = "AOTInductor"
    settings = ("default", "max-autotune")
    runs_on_torch = True

    def converted(self, case: Case) -> Path:
        options = _inductor_options(self.setting)
        return self._folder(case, options, machine.fingerprint(), group=f"{self.threads}-threads")

    def convert(self, case: Case, folder: Path) -> None:
        import converters

        converters.to_aotinductor(case, _inductor_options(self.setting), folder)

    def load(self, case: Case) -> Runner:
        import torch._inductor

        package = torch._inductor.aoti_load_package(str(self.converted(case) / "model.pt2"))
        # The package's own __call__ parses the model's signature on every call.
        return Runner(package.loader.run, lambda arrays: (_torch_tensors(arrays),), torch.inference_mode)


class OnnxRuntime(Contender):
    name = "onnxruntime"
    title = "ONNX Runtime"
    packages = ("onnxruntime", "onnx", "onnxscript")

    def converted(self, case: Case) -> Path:
        return self._folder(case)

    def convert(self, case: Case, folder: Path) -> None:
        import converters

        converters.to_onnx(case, folder)

    def load(self, case: Case) -> Runner:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        path = self.converted(case) / "model.onnx"
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        names = [given.name for given in session.get_inputs()]
        return Runner(session.run, lambda arrays: (None, dict(zip(names, arrays, strict=True))))


class OpenVino(Contender):
    name = "openvino"
    title = "OpenVINO"
    packages = ("openvino",)
    settings = ("torch.export", "TorchScript")

    def converted(self, case: Case) -> Path:
        return self._folder(case)

    def convert(self, case: Case, folder: Path) -> None:
        import converters

        converters.to_openvino(case, self.setting, folder)

    def load(self, case: Case) -> Runner:
        import openvino

        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": self.threads,
            "ENABLE_HYPER_THREADING": True,  # or it may use fewer threads than it is given
        }
        compiled = openvino.Core().compile_model(self.converted(case) / "model.xml", "CPU", options)
        infer = compiled.create_infer_request().infer
        call = functools.partial(infer, share_inputs=True, share_outputs=True)
        return Runner(call, lambda arrays: (list(arrays),))


CONTENDERS = {
    kind.name: kind for kind in (Rushlight, Eager, TorchCompile, AOTInductor, OnnxRuntime, OpenVino)
}
KERNEL_CONTENDERS = (Rushlight, Eager, TorchCompile)
# The two that compile take minutes for each model, and are not the fastest on the zoo's large ones.
PUBLISHED_CONTENDERS = (Rushlight, Eager, OnnxRuntime, OpenVino)
