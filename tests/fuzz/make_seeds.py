"""Writes the fuzzers' first inputs, in a folder for each: make_seeds.py FOLDER."""

import json
import re
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from operator_seeds import operator_models
from whole_seeds import whole_models

ARRAYS = [
    np.arange(6, dtype="<f4").reshape(2, 3),
    np.arange(6, dtype=">i8").reshape(2, 3).T,
    np.array(True),
    np.zeros((0, 2), "f2"),
    np.zeros(1, [("a", "i4")]),
]
TENSORS = [
    {"a": torch.ones(2, 3), "b": torch.arange(3, dtype=torch.uint8), "c": torch.tensor(1.5).bfloat16()},
    {"empty": torch.zeros(0, 2, dtype=torch.int64)},
]


def expressions_in(program):
    sizes = re.findall(r'"expr_str": ("[^"]*")', json.dumps(program))
    return {*map(json.loads, sizes), *program.get("guards_code", [])}


def main(root):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    for name in ("npy", "safetensors", "expression", "pt2"):
        (root / name).mkdir(parents=True)
    for number, array in enumerate(ARRAYS):
        np.save(root / "npy" / str(number), array)
    for number, tensors in enumerate(TENSORS):
        safetensors.torch.save_file(tensors, root / "safetensors" / str(number), {"format": "pt"})
    expressions = {"math.ceil(L['x'].stride()[1] / 2.0) << 1 if not L['d'][0].n % 3 else -max(1, 2) ** 3"}
    for name, entries in [*whole_models(), *operator_models()]:
        expressions |= expressions_in(entries["models/model.json"])
        with zipfile.ZipFile(root / "pt2" / f"{name}.pt2", "w") as archive:
            for path, data in entries.items():
                text = json.dumps(data, separators=(",", ":")) if path.endswith(".json") else data
                archive.writestr(zipfile.ZipInfo(path), text)
    for number, text in enumerate(sorted(expressions)):
        (root / "expression" / str(number)).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
