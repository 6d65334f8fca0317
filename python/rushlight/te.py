"""Tensor expressions: say what to compute, reshape the loops, and get native code for the CPU or the GPU.

The functions on expressions have PyTorch's names, meanings and type promotion.
"""

# ruff: noqa: A001, PLC0414 - PyTorch's names hide built-ins, and `X as X` exports X

from __future__ import annotations

import typing as _typing

from rushlight import _te_expressions
from rushlight._te_expressions import Buffer as Buffer
from rushlight._te_expressions import Expr as Expr
from rushlight._te_expressions import Operand as Operand
from rushlight._te_expressions import Reducer as Reducer
from rushlight._te_expressions import cast as cast
from rushlight._te_expressions import compute as compute
from rushlight._te_expressions import placeholder as placeholder
from rushlight._te_expressions import reduce as reduce
from rushlight._te_expressions import var as var
from rushlight._te_nest import Kernel as Kernel
from rushlight._te_nest import Loop as Loop
from rushlight._te_nest import LoopNest as LoopNest
from rushlight._te_nest import Scratch as Scratch

_Function = _typing.TypeVar("_Function", bound=_typing.Callable[..., Expr])


def _named(function: _Function, name: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"As PyTorch's {name}."
    return function


def _unary(name: str) -> _typing.Callable[[Operand], Expr]:
    return _named(lambda x: _te_expressions.apply(name, x), name)


def _binary(name: str) -> _typing.Callable[[Operand, Operand], Expr]:
    return _named(lambda x, y: _te_expressions.apply(name, x, y), name)


sum = _te_expressions.builtin_reducer("sum")
product = _te_expressions.builtin_reducer("product")
max = _te_expressions.builtin_reducer("max")
min = _te_expressions.builtin_reducer("min")

abs = _unary("abs")
neg = _unary("neg")
square = _unary("square")
reciprocal = _unary("reciprocal")
sqrt = _unary("sqrt")
rsqrt = _unary("rsqrt")
floor = _unary("floor")
ceil = _unary("ceil")
round = _unary("round")
trunc = _unary("trunc")
exp = _unary("exp")
exp2 = _unary("exp2")
expm1 = _unary("expm1")
log = _unary("log")
log2 = _unary("log2")
log10 = _unary("log10")
log1p = _unary("log1p")
sin = _unary("sin")
cos = _unary("cos")
tan = _unary("tan")
asin = _unary("asin")
acos = _unary("acos")
atan = _unary("atan")
sinh = _unary("sinh")
cosh = _unary("cosh")
tanh = _unary("tanh")
erf = _unary("erf")
erfc = _unary("erfc")
sigmoid = _unary("sigmoid")
relu = _unary("relu")
silu = _unary("silu")
gelu = _unary("gelu")
logical_not = _unary("logical_not")

maximum = _binary("maximum")
minimum = _binary("minimum")
pow = _binary("pow")
fmod = _binary("fmod")
atan2 = _binary("atan2")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")


def trunc_divide(x: Operand, y: Operand) -> Expr:
    """As PyTorch's div with rounding_mode="trunc"."""
    return _te_expressions.apply("trunc_divide", x, y)


def gelu_tanh(x: Operand) -> Expr:
    """As PyTorch's gelu with approximate="tanh"."""
    return _te_expressions.apply("gelu_tanh", x)


def clamp(x: Operand, min: Operand | None = None, max: Operand | None = None) -> Expr:  # noqa: A002
    """As PyTorch's clamp."""
    if max is None:
        return _te_expressions.apply("maximum", x, min)
    if min is None:
        return _te_expressions.apply("minimum", x, max)
    return _te_expressions.apply("clamp", x, min, max)


def isnan(x: Operand) -> Expr:
    """As PyTorch's isnan."""
    return _te_expressions.apply("ne", x, x)


def where(condition: Operand, chosen: Operand, otherwise: Operand) -> Expr:
    """Only the value that is taken can fail, so the condition may guard a load or a division."""
    return _te_expressions.apply("where", condition, chosen, otherwise)


select = where
