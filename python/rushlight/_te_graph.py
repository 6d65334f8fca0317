"""What expressions and tensors have in common: each is a recorded call of one of the C API's builders.

A C context frees nothing until its end, and serves one thread at a time, so no context can be global. Python
keeps an immutable graph instead, and each LoopNest replays its part of that into a context of its own. A node
is also built once in a throw-away context, where C checks it and finds its dtype.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rushlight import _native

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    # From a context and the handles of a node's operands to the node's own.
    Builder = Callable[[_native.TeContext, list[int]], int]


class Node:
    __slots__ = ("_build", "_operands")

    def __init__(self, build: Builder, operands: Iterable[Node] = ()) -> None:
        self._build = build
        self._operands = tuple(operands)

    def __copy__(self) -> Node:
        return self

    def __deepcopy__(self, memo: object) -> Node:
        return self


class Replay:
    """A C context, and the nodes that are built in it.

    `stand_in` may give a simpler node to build in another's place, which stops the walk there.
    """

    def __init__(self, stand_in: Callable[[Node], Node] = lambda node: node) -> None:
        self.context = _native.te_context()
        self._stand_in = stand_in
        self._built: dict[int, tuple[Node, int]] = {}  # holding a node keeps its id from being reused

    def handle(self, root: Node) -> int:
        """Builds each node once, and without recursion."""
        built = self._built
        pending = [(root, root)]
        while pending:
            node, source = pending[-1]
            missing = [operand for operand in source._operands if id(operand) not in built]
            if missing:
                pending += [(operand, self._stand_in(operand)) for operand in reversed(missing)]
                continue
            pending.pop()
            if id(node) not in built:
                handles = [built[id(operand)][1] for operand in source._operands]
                built[id(node)] = node, source._build(self.context, handles)
        return built[id(root)][1]
