"""A model of one node for each overload that PyTorch's own samples reach. Exporting so many would take
minutes, so their JSON is written here."""

import collections
import contextlib
import itertools
import json
import math

import torch
from torch._export.serde import serialize
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_structure, treespec_dumps

MOST_ELEMENTS = 700
SAMPLES = 6
LEFT_OUT = ("linalg.", "fft.", "masked.", "signal.", "sparse.", "jiterator")
CODES = {
    torch.dtype: ("as_scalar_type", serialize._TORCH_TO_SERIALIZE_DTYPE),
    torch.layout: ("as_layout", serialize._TORCH_TO_SERIALIZE_LAYOUT),
    torch.memory_format: ("as_memory_format", serialize._TORCH_TO_SERIALIZE_MEMORY_FORMAT),
}
LITERALS = {bool: "as_bool", int: "as_int", float: "as_float", str: "as_string", type(None): "as_none"}


def meta_of(tensor):
    return {
        "dtype": serialize._TORCH_TO_SERIALIZE_DTYPE[tensor.dtype],
        "sizes": [{"as_int": size} for size in tensor.shape],
        "strides": [{"as_int": stride} for stride in tensor.stride()],
        "storage_offset": {"as_int": 0},
        "layout": serialize._TORCH_TO_SERIALIZE_LAYOUT[tensor.layout],
    }


class OneCall:
    """The first tensor of floats is the model's input. The others are weights, so indices stay valid."""

    def __init__(self):
        self.metas, self.specs, self.weights, self.entries, self.inputs = {}, [], {}, {}, []

    def define(self, tensor):
        name = f"v{len(self.metas)}"
        self.metas[name] = meta_of(tensor)
        return {"name": name}

    def operand(self, tensor):
        tensor = tensor.detach().clone(memory_format=torch.contiguous_format)
        value = self.define(tensor)
        name = value["name"]
        if tensor.is_floating_point() and not self.inputs:
            self.inputs.append(name)
            self.specs.append({"user_input": {"arg": {"as_tensor": value}}})
        else:
            self.specs.append({"buffer": {"arg": value, "buffer_name": name}})
            self.weights[name] = {"path_name": name, "tensor_meta": self.metas[name]}
            self.entries[f"data/weights/{name}"] = tensor.flatten().view(torch.uint8).numpy().tobytes()
        return value

    def argument(self, value):
        if isinstance(value, torch.Tensor):
            return {"as_tensor": self.operand(value)}
        if isinstance(value, list | tuple):
            items = [self.argument(item) for item in value]
            if len({tag for item in items for tag in item}) > 1:
                return {"as_optional_tensors": items}
            tag = next(iter(items[0])) if items else "as_int"
            return {f"{tag}s": [item[tag] for item in items]}
        if type(value) in CODES:
            tag, codes = CODES[type(value)]
            return {tag: codes[value]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"as_float": json.dumps(value)}
        return {"as_device": {}} if isinstance(value, torch.device) else {LITERALS[type(value)]: value}

    def archive(self, op, arguments, result):
        inputs = [{"name": name, "arg": self.argument(value)} for name, value in arguments.items()]
        values = [
            {"as_tensor": self.define(leaf)} if isinstance(leaf, torch.Tensor) else {"as_name": f"n{index}"}
            for index, leaf in enumerate(tree_leaves(result))
        ]
        gives_list = isinstance(result, list)
        outputs = [{"as_tensors": [value["as_tensor"] for value in values]}] if gives_list else values
        returned = [value if "as_tensor" in value else {"as_sym_int": value} for value in values]
        node = {"target": f"torch.ops.{op}", "inputs": inputs, "outputs": outputs}
        call = {
            "in_spec": treespec_dumps(tree_structure((tuple(self.inputs), {}))),
            "out_spec": treespec_dumps(tree_structure([0] * len(values))),
        }
        module = {
            "graph": {"nodes": [node], "outputs": returned, "tensor_values": self.metas},
            "signature": {"input_specs": self.specs, "output_specs": [{"user_output": {}}] * len(values)},
            "module_call_graph": [{"signature": call}],
        }
        return {
            "models/model.json": {"graph_module": module, "schema_version": {"major": 8}},
            "data/weights/model_weights_config.json": {"config": self.weights},
            "data/constants/model_constants_config.json": {"config": {}},
            **self.entries,
        }


class Recorder(TorchDispatchMode):
    """Keeps, for each overload, the small call that has the most arguments and dimensions."""

    def __init__(self):
        super().__init__()
        self.models, self.scores = {}, collections.Counter()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        leaves = [leaf for leaf in tree_leaves((args, kwargs, result)) if leaf is not None]
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        score = len(leaves) + sum(tensor.ndim for tensor in tensors)
        if score > self.scores[op] and all(0 < tensor.numel() <= MOST_ELEMENTS for tensor in tensors):
            names = [parameter.name for parameter in op._schema.arguments]
            arguments = dict(zip(names, args, strict=False), **kwargs or {})
            # The format has no spelling for some values, such as a complex number.
            with contextlib.suppress(KeyError):
                self.models[str(op)] = OneCall().archive(op, arguments, result)
                self.scores[op] = score
        return result


def operator_models():
    recorder = Recorder()
    for info in op_db:
        dtype = next((d for d in (torch.float32, torch.int64) if d in info.supported_dtypes("cpu")), None)
        if not dtype or info.name.startswith(LEFT_OUT):
            continue
        for sample in itertools.islice(info.sample_inputs_func(info, "cpu", dtype, False), SAMPLES):
            # Inference mode shows a composite whole, and otherwise its parts show.
            for whole in (True, False):
                with contextlib.suppress(Exception), torch.inference_mode(whole), recorder:
                    info(sample.input, *sample.args, **sample.kwargs)
    return recorder.models.items()
