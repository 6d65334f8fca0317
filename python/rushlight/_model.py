"""Models saved by torch.export.save."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable
from typing import Any, BinaryIO, cast, final

from rushlight import _native
from rushlight._errors import Error
from rushlight._structure import Signature, result_builder

FilePath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Contents = bytes | bytearray | memoryview | BinaryIO


@final
class Model:
    """A model from `load`. Call it with the arguments of forward().

    Any number of threads may call it at once. If it is stateful, they take turns.
    """

    __module__ = "rushlight"

    def __init__(self, loaded: _native.LoadedModel) -> None:
        self._loaded = loaded
        description = self.description
        self._stateful = bool(description["state"])
        self._problem = description["generated"]["problem"]
        self._signature = Signature(description)
        self._build_result = result_builder(description["result"])
        written = bytes(entry["written"] for entry in description["inputs"])
        self._runner = _native.create_runner(loaded, written)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        if kwargs or len(args) != self._signature.flat_count:
            args = self._signature.flatten(args, kwargs)
        return self._build_result(self._runner.run(args))

    @property
    def description(self) -> dict[str, Any]:
        """The signature, weights and operators, as `rushlight inspect --json` prints them."""
        return cast("dict[str, Any]", json.loads(_native.describe_model(self._loaded)))

    @property
    def device(self) -> str:
        """Where it runs: "cpu" or "cuda:N"."""
        return cast("str", self.description["device"])

    @property
    def stateful(self) -> bool:
        """Whether forward() writes buffers, which then last from call to call."""
        return self._stateful

    def with_new_state(self) -> Model:
        """A model that shares these weights, and has buffers of its own with the values in the file."""
        return Model(self._loaded)

    def plan(self, /, *args: object, **kwargs: object) -> dict[str, Any]:
        """The steps that a call with these arguments would run. Tensors on the meta device will do."""
        return cast("dict[str, Any]", json.loads(self._runner.plan(self._signature.flatten(args, kwargs))))

    @property
    def generated_source(self) -> str:
        """The C of the generated kernels, without their common prelude; or for a GPU, all the CUDA."""
        return _native.generated_source(self._loaded)

    def save_kernels(self, path: FilePath, isas: str | Iterable[str] = ()) -> None:
        """Writes a kernel file, for hosts with no C compiler. It outlasts any change to the weights alone.

        By default it holds every instruction set of this architecture.
        """
        names = (isas,) if isinstance(isas, str) else tuple(isas)
        _native.save_kernels(self._loaded, os.fsencode(path), names)

    def release_scratch(self) -> None:
        """Frees the scratch memory and the plans that no call is using."""
        _native.release_scratch(self._loaded)

    def __repr__(self) -> str:
        return f"<rushlight.Model {self._signature}>"


def _source_of(given: FilePath | Contents) -> tuple[bytes, bool]:
    """The bytes of a path or of a file, and whether they are a path. Only an archive holds a 0."""
    if hasattr(given, "read"):
        contents = given.read()
        if not isinstance(contents, bytes):
            raise Error("the file must be open in binary mode")
        return contents, False
    if isinstance(given, str | os.PathLike) or (isinstance(given, bytes) and given and b"\0" not in given):
        return os.fsencode(given), True
    return given if isinstance(given, bytes) else memoryview(cast("bytearray", given)).tobytes(), False


def load(
    path: FilePath | Contents,
    device: object = "cpu",
    threads: int | None = None,
    fuse: bool = True,
    kernels: FilePath | None = None,
    embedding_bits: int | None = None,
    allow_tf32: bool = False,
    scratch_limit: int | None = None,
) -> Model:
    """Opens a .pt2 file. It stays mapped: replace it by renaming, never by writing into it.

    `path` may also be the file's bytes or an open binary file, and what the model needs is then copied.
    `device` is "cpu", "cuda" or "cuda:N", or a torch.device.
    `threads` is get_num_threads() by default. Without `fuse`, no step is merged or skips rows.
    `kernels` is a file from Model.save_kernels, to use in place of the C compiler.
    `embedding_bits`, 8 or 4, quantises the float tables of embedding bags.
    `allow_tf32` lets a GPU round the factors of float32 matmuls and convolutions to TF32.
    `scratch_limit` is the most bytes of scratch memory for one call. A call that needs more is refused.
    """
    if embedding_bits not in (None, 8, 4):
        raise Error(f"embedding_bits must be 8, 4 or None, but is {embedding_bits!r}")
    if threads is not None and threads < 1:
        raise Error(f"threads must be at least 1, or None for the default, but is {threads}")
    if scratch_limit is not None and scratch_limit < 1:
        raise Error(f"scratch_limit must be at least 1, or None for no limit, but is {scratch_limit}")
    kernel_file = None if kernels is None else os.fsencode(kernels)
    options = str(device), threads or 0, fuse, kernel_file, embedding_bits or 0, allow_tf32
    source, is_path = _source_of(path)
    model = Model(_native.load_model(source, is_path, *options, scratch_limit or 0))
    if model._problem:
        warnings.warn(model._problem, RuntimeWarning, stacklevel=2)
    return model
