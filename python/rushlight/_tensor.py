"""The methods of Tensor that need no native code."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast, final, overload

from rushlight import _enums, _native
from rushlight._errors import Error, ExportError
from rushlight._printing import format_tensor
from rushlight.ops import aten

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt

_DLPACK_CPU = (1, 0)


@final
class Tensor(_native.TensorBase):
    """A strided view of copy-on-write storage. It comes from from_dlpack, an operator or a model."""

    __module__ = "rushlight"
    __slots__ = ("__weakref__",)

    @overload
    def stride(self, dim: None = None) -> tuple[int, ...]: ...
    @overload
    def stride(self, dim: int) -> int: ...
    def stride(self, dim: int | None = None) -> tuple[int, ...] | int:
        """The step, in elements, along each dimension or along one."""
        strides = self._strides()
        if dim is None:
            return strides
        if not -len(strides) <= dim < len(strides):
            raise Error(f"dimension {dim} is out of range for a tensor with {len(strides)} dimensions")
        return strides[dim]

    def to(
        self,
        device: str | _enums.dtype | None = None,
        dtype: _enums.dtype | None = None,
        *,
        copy: bool = False,
        memory_format: _enums.memory_format | None = None,
    ) -> Tensor:
        """Converts as `to(dtype)`, `to(device)` or `to(device, dtype)`. Gives `self` if nothing changes."""
        if isinstance(device, _enums.dtype) and dtype is None:
            device, dtype = None, device
        if device in (None, self.device) and dtype in (None, self.dtype) and not copy and not memory_format:
            return self
        converted = aten.to.dtype_layout(
            self, dtype=dtype, device=device, copy=copy, memory_format=memory_format
        )
        return cast("Tensor", converted)

    def item(self) -> bool | int | float:
        """The only element, as a Python number."""
        if self.numel() != 1:
            raise Error(f"only a tensor with one element is a number; this one has shape {list(self.shape)}")
        value = self.tolist()
        while isinstance(value, list):
            (value,) = value
        return cast("bool | int | float", value)

    def numpy(self) -> npt.NDArray[Any]:
        """An array on the same memory. The array can write to it, so this is a mutable access."""
        import numpy as np  # noqa: PLC0415 - optional

        if self.dtype is _enums.dtype.bfloat16:
            raise Error("NumPy has no bfloat16; call .to(rushlight.float32) first")
        return np.from_dlpack(self)

    def __array__(self, dtype: np.dtype[Any] | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        array = (self.to(copy=True) if copy else self).numpy()
        if dtype is None or array.dtype == dtype:
            return array
        if copy is False:
            raise ValueError(f"converting {array.dtype} to {dtype} needs a copy")
        return array.astype(dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A capsule that shares the memory, writable, so this is a mutable access unless `copy` is set."""
        device = self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != device:
            raise ExportError(f"a tensor on the CPU cannot be exported to the DLPack device {dl_device}")
        if stream not in (None, -1):
            raise ExportError(f"a tensor on the CPU takes no stream, but got {stream!r}")
        source = self.to(copy=True) if copy else self
        return source._export(max_version is not None and max_version[0] >= 1, bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        if self.device != "cpu":
            raise ExportError(f"a tensor on the {self.device} device has no data to export")
        return _DLPACK_CPU

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a tensor with no dimensions has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        return format_tensor(self)
