"""ATen's operators, as in torch.ops: `aten.add.Tensor(a, b)`, or `aten.add(a, b)` to choose the overload."""

import functools
import re
from typing import Any

from rushlight import _native
from rushlight._errors import Error
from rushlight._native import Overload

__all__ = ["Operator", "Overload", "aten"]


def _preference(overload: Overload) -> tuple[int, int]:
    """A number may stand for a tensor, so overloads that take fewer tensors are tried first.

    As in PyTorch, `max(x, 1)` is then `max.dim` and not `max.other`.
    """
    parameters = overload.schema.partition("(")[2].rpartition(" -> ")[0]
    return len(re.findall(r"\bTensor\b", parameters)), parameters.count(",")


def _describe(argument: object) -> str:
    return "Tensor" if hasattr(argument, "__dlpack__") else type(argument).__name__


class Operator:
    """All overloads of one name, each an attribute. A call goes to the one that fits its arguments."""

    def __init__(self, name: str, overloads: dict[str, Overload]) -> None:
        self._name = name
        self._overloads = overloads
        self._candidates = tuple(sorted(overloads.values(), key=_preference))
        vars(self).update(overloads)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._dispatch(args, kwargs, shape_only=False)

    def meta(self, /, *args: object, **kwargs: object) -> Any:
        """The shape-only form: see Overload.meta."""
        return self._dispatch(args, kwargs, shape_only=True)

    def overloads(self) -> list[str]:
        """The names of the overloads."""
        return list(self._overloads)

    def _dispatch(self, args: tuple[object, ...], kwargs: dict[str, object], *, shape_only: bool) -> Any:
        result = _native.call_first_accepting(self._name, self._candidates, args, kwargs, shape_only)
        if result is NotImplemented:
            given = [*map(_describe, args), *(f"{key}={_describe(value)}" for key, value in kwargs.items())]
            schemas = "".join(f"\n  {overload.schema}" for overload in self._overloads.values())
            raise Error(f"no overload of {self._name} takes ({', '.join(given)}); there are:{schemas}")
        return result

    def __getattr__(self, name: str) -> Overload:
        if name.startswith("_"):  # copy and pickle probe an instance that has no attributes yet
            raise AttributeError(name)
        raise AttributeError(f"{self._name} has no overload '{name}'; it has {', '.join(self._overloads)}")

    def __repr__(self) -> str:
        return f"<rushlight.ops.{self._name}>"


@functools.cache
def _overloads_in(namespace: str) -> dict[str, dict[str, Overload]]:
    operators: dict[str, dict[str, Overload]] = {}
    for overload in _native.all_overloads():
        if overload.name.startswith(f"{namespace}."):
            _, operator, name = overload.name.split(".")
            operators.setdefault(operator, {})[name] = overload
    return operators


class _Namespace:
    """Operators as attributes, each made at its first use."""

    _name = ""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Operator:
        overloads = _overloads_in(self._name).get(name)
        if overloads is None:
            raise AttributeError(f"Rushlight has no operator {self._name}.{name}")
        operator = vars(self)[name] = Operator(f"{self._name}.{name}", overloads)
        return operator

    def __dir__(self) -> list[str]:
        return list(_overloads_in(self._name))

    def __repr__(self) -> str:
        return f"<rushlight.ops.{self._name}>"


aten = _Namespace("aten")
