"""Narrow models of any number of nodes, each from one list of tensors to another.

They are written as .pt2 files directly, since PyTorch is slow to export large graphs.
"""

import itertools
import json
import math
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Json = dict[str, Any]
Size = int | str  # a string names a dynamic size

WIDTH = 8
EXAMPLE_SIZE = 6
ROWS = ("s0", WIDTH)
_DTYPE_CODES = {"int64": 5, "float32": 7}


class Tensor(NamedTuple):
    name: str
    sizes: Sequence[Size]
    dtype: str

    def shape(self, dynamic_size: int) -> list[int]:
        return [dynamic_size if isinstance(size, str) else size for size in self.sizes]

    def meta(self) -> Json:
        shape = self.shape(EXAMPLE_SIZE)
        return {
            "dtype": _DTYPE_CODES[self.dtype],
            "sizes": [_size(size) for size in self.sizes],
            "strides": [_size(math.prod(shape[dim + 1 :])) for dim in range(len(shape))],
            "storage_offset": _size(0),
            "layout": 7,
        }


def _size(size: Size) -> Json:
    if isinstance(size, int):
        return {"as_int": size}
    return {"as_expr": {"expr_str": f"Symbol('{size}', integer=True)", "hint": _size(EXAMPLE_SIZE)}}


def _argument(value: Any) -> Json:
    if isinstance(value, Tensor):
        return {"as_tensor": {"name": value.name}}
    if isinstance(value, list) and isinstance(value[0], Tensor):
        return {"as_tensors": [{"name": item.name} for item in value]}
    if isinstance(value, dict):
        return value
    return {"as_ints" if isinstance(value, list) else f"as_{type(value).__name__}": value}


def _tree(kind: str | None, children: Sequence[Json] = ()) -> Json:
    return {"type": kind and f"builtins.{kind}", "context": None, "children_spec": children}


class Graph:
    def __init__(self, wanted_nodes: int) -> None:
        self._wanted_nodes = wanted_nodes
        self._nodes: list[Json] = []
        self._tensors: list[Tensor] = []
        self._weights: list[Tensor] = []
        self.inputs: list[Tensor] = []

    def blocks(self, nodes_in_each: int) -> range:
        return range(self._wanted_nodes // nodes_in_each)

    def _tensor(self, sizes: Sequence[Size], dtype: str = "float32") -> Tensor:
        self._tensors.append(Tensor(f"t{len(self._tensors)}", sizes, dtype))
        return self._tensors[-1]

    def input(self, sizes: Sequence[Size] = ROWS, dtype: str = "float32") -> Tensor:
        self.inputs.append(self._tensor(sizes, dtype))
        return self.inputs[-1]

    def weight(self, *sizes: int) -> Tensor:
        self._weights.append(self._tensor(sizes))
        return self._weights[-1]

    def _node(self, operator: str, arguments: Sequence[Any], result: Json) -> None:
        inputs = [{"arg": _argument(each)} for each in arguments]
        self._nodes.append({"target": f"torch.ops.aten.{operator}", "inputs": inputs, "outputs": [result]})

    def call(self, operator: str, *arguments: Any, sizes: Sequence[Size] | None = None) -> Tensor:
        """The result has the first argument's sizes, unless others are given."""
        result = self._tensor(arguments[0].sizes if sizes is None else sizes)
        self._node(operator, arguments, _argument(result))
        return result

    def item(self, scalar: Tensor) -> Json:
        result = {"as_sym_float": {"as_name": f"item{len(self._nodes)}"}}
        self._node("item", [scalar], result)
        return result

    def save(self, outputs: list[Tensor], path: Path) -> None:
        leaf = _tree(None)
        arguments = _tree("tuple", [_tree("list", [leaf] * len(self.inputs))])
        trees = {
            "in_spec": json.dumps([1, _tree("tuple", [arguments, _tree("dict")])]),
            "out_spec": json.dumps([1, _tree("list", [leaf] * len(outputs))]),
        }
        specs = [{"buffer": {"arg": {"name": w.name}, "buffer_name": w.name}} for w in self._weights]
        module = {
            "graph": {
                "nodes": self._nodes,
                "outputs": [_argument(each) for each in outputs],
                "tensor_values": {each.name: each.meta() for each in self._tensors},
            },
            "signature": {
                "input_specs": specs + [{"user_input": {"arg": _argument(each)}} for each in self.inputs],
                "output_specs": [{"user_output": {"arg": _argument(each)}} for each in outputs],
            },
            "module_call_graph": [{"fqn": "", "signature": trees}],
        }
        documents = {
            "models/model.json": {"graph_module": module, "schema_version": {"major": 8}},
            "data/constants/model_constants_config.json": {"config": {}},
            "data/weights/model_weights_config.json": {
                "config": {w.name: {"path_name": w.name, "tensor_meta": w.meta()} for w in self._weights}
            },
        }
        random = np.random.default_rng(0)
        with zipfile.ZipFile(path, "w") as archive:
            for name, document in documents.items():
                archive.writestr(f"model/{name}", json.dumps(document))
            for w in self._weights:
                values = random.random(w.shape(0), np.float32) / WIDTH
                archive.writestr(f"model/data/weights/{w.name}", values.tobytes())


def _linear(g: Graph, x: Tensor) -> Tensor:
    return g.call("linear", x, g.weight(WIDTH, WIDTH), g.weight(WIDTH))


def transformer(g: Graph) -> list[Tensor]:
    def norm(x: Tensor) -> Tensor:
        return g.call("layer_norm", x, [WIDTH], g.weight(WIDTH), g.weight(WIDTH))

    def heads(x: Tensor) -> Tensor:
        split = g.call("view", _linear(g, x), [1, -1, 2, WIDTH // 2], sizes=(1, "s0", 2, WIDTH // 2))
        return g.call("transpose.int", split, 1, 2, sizes=(1, 2, "s0", WIDTH // 2))

    x = g.input()
    for _ in g.blocks(20):
        mixed = g.call("scaled_dot_product_attention", heads(x), heads(x), heads(x))
        mixed = g.call("transpose.int", mixed, 1, 2, sizes=(1, "s0", 2, WIDTH // 2))
        x = norm(g.call("add.Tensor", x, _linear(g, g.call("reshape", mixed, [-1, WIDTH], sizes=ROWS))))
        x = norm(g.call("add.Tensor", x, _linear(g, g.call("gelu", _linear(g, x)))))
    return [x]


def convolutions(g: Graph) -> list[Tensor]:
    x = g.input(("s0", WIDTH, 2, 2))
    for _ in g.blocks(4):
        y = g.call("conv2d", x, g.weight(WIDTH, WIDTH, 3, 3), g.weight(WIDTH), [1, 1], [1, 1])
        y = g.call("batch_norm", y, *(g.weight(WIDTH) for _ in range(4)), False, 0.1, 1e-5, False)
        x = g.call("tanh", g.call("add_.Tensor", y, x))
    return [x]


def tables(g: Graph) -> list[Tensor]:
    """Each table has its own number of indices, and all the bags go into one concatenation."""
    offsets = g.input(("s0",), "int64")
    bags = [
        g.call("embedding_bag", g.weight(4, WIDTH), g.input((f"s{1 + i}",), "int64"), offsets, sizes=ROWS)
        for i in g.blocks(1)
    ]
    joined = g.call("cat", bags, 1, sizes=("s0", WIDTH * len(bags)))
    return [g.call("relu", g.call("mul.Tensor", joined, 0.5))]


def pointwise(g: Graph) -> list[Tensor]:
    x = g.input()
    for _ in g.blocks(3):
        x = g.call("abs", g.call("sub.Tensor", g.call("mul.Tensor", x, 0.5), x))
    return [x]


def inputs_and_outputs(g: Graph) -> list[Tensor]:
    return [g.call("relu", g.call("mul.Tensor", g.input(), 0.5)) for _ in g.blocks(2)]


def live_values(g: Graph) -> list[Tensor]:
    """Many live at once across a segment's end, and as many in the slab, where every other one goes first."""
    x = g.input()
    handed_on = [g.call("cumsum", x, 0) for _ in g.blocks(3)]
    x = g.call("mul.Tensor", x, g.item(g.call("sum", x, sizes=())))
    values = [g.call("cumsum", each, 1) for each in handed_on]
    for value in values[::2] + values[1::2]:
        x = g.call("add.Tensor", x, value)
    return [x]


def views_and_writes(g: Graph) -> list[Tensor]:
    x = g.call("clone", g.input())
    for _ in g.blocks(4):
        x = g.call("view", g.call("add_.Tensor", g.call("view", x, [-1, WIDTH]), 1.0), [-1, WIDTH])
        g.call("add_.Tensor", g.weight(WIDTH), 1.0)
    return [x]


def copies(g: Graph) -> list[Tensor]:
    """A shift register, whose last write makes all of it vary; and clones, which fuse into a single copy."""
    x = g.input()
    cells = [g.call("zeros_like", x) for _ in g.blocks(3)]
    for earlier, later in itertools.pairwise([*cells, x]):
        g.call("copy_", earlier, later)
    for _ in cells:
        x = g.call("clone", x)
    return [x, g.call("cat", cells, 1, sizes=("s0", WIDTH * len(cells)))]


def segments(g: Graph) -> list[Tensor]:
    x = g.input()
    for _ in g.blocks(4):
        x = g.call("tanh", g.call("add.Tensor", x, g.item(g.call("mean", x, sizes=()))))
    return [x]


Form = Callable[[Graph], list[Tensor]]
FORMS: dict[str, Form] = {
    form.__name__.replace("_", " "): form
    for form in (
        transformer,
        convolutions,
        tables,
        pointwise,
        inputs_and_outputs,
        live_values,
        views_and_writes,
        copies,
        segments,
    )
}


def write(form: str, nodes: int, path: Path) -> list[Tensor]:
    """Gives the model's inputs."""
    g = Graph(nodes)
    g.save(FORMS[form](g), path)
    return g.inputs


def zeros(inputs: Sequence[Tensor], dynamic_size: int) -> list[np.ndarray]:
    return [np.zeros(each.shape(dynamic_size), each.dtype) for each in inputs]
