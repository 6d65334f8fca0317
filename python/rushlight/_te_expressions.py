"""Expressions, and the tensors that they define."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, NoReturn, TypeAlias, TypeVar, final

from rushlight import _enums, _native
from rushlight._errors import Error
from rushlight._te_graph import Node, Replay

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from rushlight._te_graph import Builder

Operand: TypeAlias = "Expr | bool | int | float"
_T = TypeVar("_T")


def expect(value: object, kind: type[_T], description: str) -> _T:
    if not isinstance(value, kind):
        raise Error(f"expected {description}, found {type(value).__name__}")
    return value


def listed(values: Iterable[_T], description: str) -> list[_T]:
    if not hasattr(values, "__iter__") or isinstance(values, Node | str):
        raise Error(f"expected a list of {description}, found {type(values).__name__}")
    return list(values)


def _as_variable(node: Node) -> Node:
    """Checking one operation needs only its operands' dtypes, and so takes constant time."""
    if isinstance(node, Expr) and node._operands:
        return Node(lambda c, _: _native.te_variable(c, "operand", node.dtype))
    return node


def _as_placeholder(node: Node) -> Node:
    """Checking one tensor needs its own expressions, but not the definitions of those that it reads."""
    if isinstance(node, Buffer):
        return Node(lambda c, sizes: _native.te_placeholder(c, node.name, node.dtype, sizes), node._sizes)
    return node


def _operator(name: str, *, reflected: bool = False) -> Callable[[Expr, Operand], Expr]:
    def method(self: Expr, other: Operand, /) -> Expr:
        return apply(name, other, self) if reflected else apply(name, self, other)

    return method


@final
class Expr(Node):
    """One value, which is known only when a kernel runs. Its operators mean what PyTorch's do."""

    __module__ = "rushlight.te"
    __slots__ = ("_dtype",)
    __array_ufunc__ = None  # has NumPy's scalars defer to the reflected operators

    def __init__(self, build: Builder, operands: Iterable[Node] = (), *, is_load: bool = False) -> None:
        super().__init__(build, operands)
        replay = Replay(_as_placeholder if is_load else _as_variable)
        self._dtype = _native.te_expr_dtype(replay.handle(self))

    @property
    def dtype(self) -> _enums.dtype:
        return self._dtype

    def to(self, dtype: _enums.dtype) -> Expr:
        """The same as cast(self, dtype)."""
        return cast(self, dtype)

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", reflected=True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", reflected=True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", reflected=True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", reflected=True)
    __lshift__ = _operator("bitwise_left_shift")
    __rlshift__ = _operator("bitwise_left_shift", reflected=True)
    __rshift__ = _operator("bitwise_right_shift")
    __rrshift__ = _operator("bitwise_right_shift", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __hash__ = Node.__hash__

    def __eq__(self, other: object) -> Expr:  # type: ignore[override]
        return apply("eq", self, other) if isinstance(other, Node | numbers.Real) else NotImplemented

    def __ne__(self, other: object) -> Expr:  # type: ignore[override]
        return apply("ne", self, other) if isinstance(other, Node | numbers.Real) else NotImplemented

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __invert__(self) -> Expr:
        return apply("bitwise_not", self)

    def __bool__(self) -> NoReturn:
        raise Error(
            "an expression is neither true nor false until a kernel runs: write te.where for `if`, & | ~ for"
            " `and` `or` `not`, (a < b) & (b < c) for a < b < c, and te.maximum or te.minimum for max or min"
        )

    def __index__(self) -> NoReturn:
        raise Error(
            "an expression is not a number until a kernel runs, so it cannot be a schedule's factor; write"
            " te.exp for math.exp and so on, te.cast for int or float, and te.reduce for a loop over range"
        )

    def __repr__(self) -> str:
        replay = Replay(_as_placeholder)
        return _native.te_expr_text(replay.context, replay.handle(self))


@final
class Buffer(Node):
    """A tensor from placeholder, compute or reduce. Indexing it gives an expression."""

    __module__ = "rushlight.te"
    __slots__ = ("_dtype", "_name", "_shape", "_sizes")

    def __init__(self, name: str, shape: Sequence[Expr | int], build: Builder, operands: list[Node]) -> None:
        """The operands start with the sizes."""
        super().__init__(build, operands)
        self._name = expect(name, str, "a name")
        self._shape, self._sizes = tuple(shape), self._operands[: len(shape)]
        replay = Replay(_as_placeholder)
        self._dtype = _native.te_buffer_dtype(replay.handle(self))

    @property
    def name(self) -> str:
        return self._name

    @property
    def shape(self) -> tuple[Expr | int, ...]:
        return self._shape

    @property
    def dtype(self) -> _enums.dtype:
        return self._dtype

    def __getitem__(self, indices: Operand | tuple[Operand, ...]) -> Expr:
        """Takes one integer for each dimension, or () if there are none. A negative one is out of range."""
        given = indices if isinstance(indices, tuple) else (indices,)
        return Expr(lambda c, h: _native.te_load(c, h[0], h[1:]), [self, *map(_as_expr, given)], is_load=True)

    def __iter__(self) -> NoReturn:
        raise Error(f"the tensor {self.name} has no elements until a kernel runs; use te.reduce")

    def __repr__(self) -> str:
        return f"<rushlight.te.Buffer {self.name!r} {self.dtype.name}{list(self.shape)}>"


@final
class Reducer:
    """A reduction that starts from `identity`, and takes in each value by `combine(total, value)`.

    The values come in order, unless it is `reorderable`. That promises that `combine` is associative and
    commutative and that `identity` changes nothing, and lets a schedule vectorise, split or reorder it.
    """

    __module__ = "rushlight.te"
    __slots__ = ("_node_for",)

    def __init__(
        self, combine: Callable[[Expr, Expr], Operand], identity: Operand, *, reorderable: bool = False
    ) -> None:
        start = _as_expr(identity)

        def build(c: _native.TeContext, h: list[int]) -> int:
            return _native.te_custom_reducer(c, h[0], h[1], h[2], h[3], reorderable)

        def node_for(dtype: _enums.dtype) -> Node:
            need = "a reducer needs a function with a parameter for each operand"
            variables, combined = _trace(combine, 2, lambda name: var(name, dtype), need)
            return Node(build, [start, *variables, combined])

        self._node_for = node_for

    def __call__(self, *args: object) -> NoReturn:
        raise Error(
            "a reducer is an argument of te.reduce; for two values, use +, *, te.maximum or te.minimum"
        )


def builtin_reducer(name: str) -> Reducer:
    reducer = Reducer.__new__(Reducer)
    reducer._node_for = lambda dtype: Node(lambda c, _: _native.te_builtin_reducer(c, name))
    return reducer


def _as_expr(value: object) -> Expr:
    if isinstance(value, Buffer):
        raise Error(f"{value.name} is a whole tensor; index it to get one value")
    if isinstance(value, numbers.Real):
        return Expr(lambda c, _: _native.te_number(c, value))
    return expect(value, Expr, "an expression or a number")


def _trace(
    function: Callable[..., Operand], count: int, variable: Callable[[str], Expr], need: str
) -> tuple[list[Expr], Expr]:
    """Calls a function on new variables, which are named after its parameters."""
    import inspect  # noqa: PLC0415 - slow to import

    try:
        names = inspect.signature(function).bind(*range(count)).arguments
    except TypeError as error:
        raise Error(f"{need} ({count} in all): {error}") from None
    except ValueError:  # some built-in functions have no signature
        names = {}
    named = [name for name, position in names.items() if isinstance(position, int)]
    variables = [variable(name) for name in [*named, *(f"i{k}" for k in range(len(named), count))]]
    return variables, _as_expr(function(*variables))


def apply(function: str, *operands: object) -> Expr:
    return Expr(lambda c, handles: _native.te_apply(c, function, handles), map(_as_expr, operands))


def cast(value: Operand, dtype: _enums.dtype) -> Expr:
    """Converts as Tensor.to does. On a number, it gives a constant of that dtype."""
    return Expr(lambda c, handles: _native.te_cast(c, handles[0], dtype), [_as_expr(value)])


def var(name: str, dtype: _enums.dtype | None = None) -> Expr:
    """A size, which a kernel finds from its inputs' shapes; or, with a dtype, a scalar argument."""
    expect(name, str, "a name")
    if dtype is None:
        return Expr(lambda c, _: _native.te_size_variable(c, name))
    return Expr(lambda c, _: _native.te_variable(c, name, dtype))


def _axis(name: str) -> Expr:
    return Expr(lambda c, _: _native.te_axis(c, name))


def placeholder(name: str, shape: Sequence[Expr | int], dtype: _enums.dtype) -> Buffer:
    """An input."""
    shape = listed(shape, "sizes")
    return Buffer(
        name, shape, lambda c, h: _native.te_placeholder(c, name, dtype, h), [*map(_as_expr, shape)]
    )


def _define(
    name: str,
    shape: Sequence[Expr | int],
    extents: Sequence[Expr | int],
    reducer: Reducer | None,
    body: Callable[..., Operand],
) -> Buffer:
    shape = listed(shape, "sizes")
    sizes = [_as_expr(size) for size in shape + listed(extents, "extents")]
    rank, count = len(shape), len(sizes)
    axes, value = _trace(body, count, _axis, f"{name} needs a function with a parameter for each axis")

    def build(c: _native.TeContext, h: list[int]) -> int:
        combiner = h[-2] if reducer else 0
        return _native.te_define(c, name, h[count : 2 * count], h[:count], rank, combiner, h[-1])

    combining = [reducer._node_for(value.dtype)] if reducer else []
    return Buffer(name, shape, build, [*sizes, *axes, *combining, value])


def compute(name: str, shape: Sequence[Expr | int], body: Callable[..., Operand]) -> Buffer:
    """The tensor whose elements are `body(i, j, ...)`. `body` is called once, with an index for each axis."""
    return _define(name, shape, [], None, body)


def reduce(
    name: str,
    shape: Sequence[Expr | int],
    reducer: Reducer,
    body: Callable[..., Operand],
    extents: Sequence[Expr | int],
) -> Buffer:
    """As compute, but `body` takes a further index for each of `extents`, and is reduced over those."""
    return _define(name, shape, extents, expect(reducer, Reducer, "a reducer such as te.sum"), body)
