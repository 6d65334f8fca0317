"""Loop nests, their transformations, and the kernels that they compile to."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, final

from rushlight import _native
from rushlight._errors import Error
from rushlight._te_expressions import Buffer, Expr, expect, listed
from rushlight._te_graph import Replay

if TYPE_CHECKING:
    from collections.abc import Iterable

    from rushlight._tensor import Tensor


class _Part:
    """Something that lives in one nest's context, and keeps that alive."""

    __slots__ = ("_handle", "_nest")

    def __init__(self, nest: LoopNest, handle: int) -> None:
        self._nest, self._handle = nest, handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Part) and self._handle == other._handle

    def __hash__(self) -> int:
        return hash(self._handle)


@final
class Loop(_Part):
    """A loop of one nest. `print(loop)` shows it as it now is."""

    __module__ = "rushlight.te"
    __slots__ = ()

    def __str__(self) -> str:
        return self._nest._text(self._handle)

    def __repr__(self) -> str:
        try:
            return f"<rushlight.te.Loop {str(self).splitlines()[0]}>"
        except Error:
            return "<rushlight.te.Loop, no longer in its nest>"


@final
class Scratch(_Part):
    """A temporary that a transformation made. Its nest takes it wherever it takes a Buffer."""

    __module__ = "rushlight.te"
    __slots__ = ()


@final
class Kernel:
    """A compiled nest. Any number of threads may call it at once."""

    __module__ = "rushlight.te"
    __slots__ = ("_backend", "_compiled")

    def __init__(self, compiled: _native.TeKernel, backend: str) -> None:
        self._compiled, self._backend = compiled, backend

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def source(self) -> str:
        """The complete C or CUDA, or for "eval" the loops."""
        return _native.te_kernel_source(self._compiled)

    def __call__(self, /, *args: object) -> tuple[Tensor, ...]:
        """Takes a tensor for each placeholder and a number for each variable. Gives the outputs."""
        return _native.te_kernel_call(self._compiled, args)

    def __repr__(self) -> str:
        return f"<rushlight.te.Kernel for {self.backend}>"


@final
class LoopNest:
    """The loops that compute some outputs, and every tensor that those need. `print(nest)` shows them.

    A transformation keeps the result, up to the order of a reorderable reduction, or else raises Error and
    leaves the nest as it was. A loop that is passed to one stays in the nest, as the outer or main loop.
    """

    __module__ = "rushlight.te"

    def __init__(self, outputs: Iterable[Buffer]) -> None:
        self._lock = threading.RLock()  # the context serves one thread at a time
        self._replay = Replay()
        handles = [self._buffer(output) for output in listed(outputs, "outputs")]
        self._handle = _native.te_nest_create(self._replay.context, handles)

    def loops_for(self, buffer: Buffer | Scratch) -> list[Loop]:
        """The loops round the statement that computes a tensor, outermost first."""
        return self._loops("loops_for", [self._buffer(buffer)])

    def loops_in(self, loop: Loop | None = None) -> list[Loop]:
        """The outermost loops inside a loop, or of the whole nest, in order."""
        return self._loops("loops_in", [0 if loop is None else self._loop(loop)])

    def split_with_tail(self, loop: Loop, factor: int) -> tuple[Loop, Loop, Loop | None]:
        """Gives the outer and inner loops, and a loop for what is left, unless nothing can be."""
        inner, *tail = self._loops("split_with_tail", [self._loop(loop)], factor)
        return loop, inner, tail[0] if tail else None

    def split_with_mask(self, loop: Loop, factor: int) -> tuple[Loop, Loop]:
        """Gives the outer and inner loops. The inner one stops short in the last round."""
        (inner,) = self._loops("split_with_mask", [self._loop(loop)], factor)
        return loop, inner

    def slice_head(self, loop: Loop, count: int) -> tuple[Loop, Loop]:
        """Gives a loop over the first `count` iterations, and one over the rest."""
        (head,) = self._loops("slice_head", [self._loop(loop)], count)
        return head, loop

    def slice_tail(self, loop: Loop, count: int) -> tuple[Loop, Loop]:
        """Gives a loop over all but the last `count` iterations, and one over those."""
        (tail,) = self._loops("slice_tail", [self._loop(loop)], count)
        return loop, tail

    def tile(self, x: Loop, y: Loop, x_factor: int, y_factor: int) -> tuple[Loop, Loop, Loop, Loop]:
        """Gives the outer x and y loops and then the inner ones, which is the order that they nest in."""
        x_inner, y_inner = self._loops("tile", [self._loop(x), self._loop(y)], x_factor, y_factor)
        return x, y, x_inner, y_inner

    def reorder(self, loops: Iterable[Loop]) -> None:
        """Nests loops that enclose one another in the order given, outermost first."""
        self._transform_all("reorder", loops)

    def flatten(self, loops: Iterable[Loop]) -> Loop:
        """Merges nested loops into one."""
        return self._transform_all("flatten", loops)[0]

    def fuse_loops(self, loops: Iterable[Loop]) -> Loop:
        """Joins adjacent loops of equal bounds into one."""
        return self._transform_all("fuse_loops", loops)[0]

    def normalize(self, loop: Loop) -> None:
        """Makes a loop start at 0."""
        self._call("normalize", [self._loop(loop)])

    def distribute_loop(self, loop: Loop) -> list[Loop]:
        """Gives one loop for each statement of the body."""
        return self._loops("distribute_loop", [self._loop(loop)])

    def unroll(self, loop: Loop, factor: int = 0) -> None:
        """Unrolls by a factor, or by default wholly."""
        self._call("unroll", [self._loop(loop)], factor)

    def vectorize(self, loop: Loop, lanes: int = 0) -> None:
        """Runs `lanes` iterations at a time, a power of two; by default the back end chooses."""
        self._call("vectorize", [self._loop(loop)], lanes)

    def parallel(self, loop: Loop) -> None:
        """Shares the iterations among the CPU's threads."""
        self._call("parallel", [self._loop(loop)])

    def set_gpu_block_index(self, loop: Loop, axis: int) -> None:
        """Shares the iterations among the blocks along axis 0, 1 or 2 of the grid."""
        self._call("set_gpu_block_index", [self._loop(loop)], axis)

    def set_gpu_thread_index(self, loop: Loop, axis: int) -> None:
        """Shares the iterations among the threads along axis 0, 1 or 2 of a block."""
        self._call("set_gpu_thread_index", [self._loop(loop)], axis)

    def compute_inline(self, producer: Buffer | Scratch) -> None:
        """Substitutes a tensor's definition wherever it is read."""
        self._call("compute_inline", [self._buffer(producer)])

    def compute_at(self, producer: Buffer | Scratch, loop: Loop) -> None:
        """Computes, in each iteration of a consumer's loop, just the part that the iteration reads."""
        self._call("compute_at", [self._buffer(producer), self._loop(loop)])

    def cache_accesses(self, buffer: Buffer | Scratch, name: str, loop: Loop) -> Scratch:
        """Within each iteration of `loop`, reads and writes of `buffer` go through a new temporary."""
        (cache,) = self._call("cache_accesses", [self._buffer(buffer), self._loop(loop)], text=name)
        return Scratch(self, cache)

    def compress_buffer(self, temporary: Buffer | Scratch) -> None:
        """Moves a temporary into the innermost loop that it can be private to, and shrinks it to suit."""
        self._call("compress_buffer", [self._buffer(temporary)])

    def rfactor(self, reduced: Buffer | Scratch, loop: Loop) -> Scratch:
        """Makes one of a reduction's own loops an ordinary axis of a temporary, to be reduced afterwards."""
        (partial,) = self._call("rfactor", [self._buffer(reduced), self._loop(loop)])
        return Scratch(self, partial)

    def simplify(self) -> None:
        """Simplifies indices, and removes loops that run once or never. Compiling does this to a copy."""
        self._call("simplify", [])

    def eliminate_dead_stores(self) -> None:
        """Removes what no output depends on."""
        self._call("eliminate_dead_stores", [])

    def auto_schedule(self, backend: str = "cpu") -> None:
        """Gives an untransformed nest the schedule that a model's planner would use."""
        self._call("auto_schedule", [], text=backend)

    def compile(self, args: Iterable[Buffer | Expr], backend: str = "cpu") -> Kernel:
        """Compiles the nest as it now is, for "eval", "cpu" or "cuda".

        `args` lists the kernel's parameters: the placeholders, the scalar arguments, and any size that does
        not follow from the placeholders' shapes.
        """
        expect(backend, str, "a back end's name")
        fields: list[int] = []
        with self._lock:
            for arg in listed(args, "placeholders and variables"):
                if isinstance(arg, Expr):
                    fields += 0, self._replay.handle(arg)
                else:
                    fields += self._replay.handle(expect(arg, Buffer, "a placeholder or a variable")), 0
            return Kernel(_native.te_compile(self._handle, fields, backend), backend)

    def __str__(self) -> str:
        return self._text(0)

    __repr__ = __str__

    def __reduce__(self) -> str:
        raise Error("a LoopNest cannot be copied or pickled; make another from the same outputs")

    def _text(self, loop: int) -> str:
        with self._lock:
            return _native.te_nest_text(self._handle, self._replay.context, loop).rstrip("\n")

    def _own(self, part: _Part) -> int:
        if part._nest is not self:
            raise Error(f"this {type(part).__name__} belongs to another LoopNest")
        return part._handle

    def _loop(self, loop: Loop) -> int:
        return self._own(expect(loop, Loop, "a loop, as loops_for gives"))

    def _buffer(self, buffer: Buffer | Scratch) -> int:
        if isinstance(buffer, Scratch):
            return self._own(buffer)
        with self._lock:
            return self._replay.handle(expect(buffer, Buffer, "a tensor from te.compute or te.reduce"))

    def _call(self, name: str, handles: list[int], *numbers: int, text: str = "") -> list[int]:
        with self._lock:
            return _native.te_nest_call(self._handle, name, handles, expect(text, str, "a name"), *numbers)

    def _loops(self, name: str, handles: list[int], *numbers: int) -> list[Loop]:
        return [Loop(self, handle) for handle in self._call(name, handles, *numbers)]

    def _transform_all(self, name: str, loops: Iterable[Loop]) -> list[Loop]:
        given = listed(loops, "loops")
        self._call(name, [self._loop(loop) for loop in given])
        return given
