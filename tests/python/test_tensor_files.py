"""Files that NumPy and safetensors write, passed through a model that returns its inputs."""

import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pytest
import safetensors.numpy
import torch
from command import Echo, export, refusal, run, save_tensors
from safetensors.torch import save_file

Array = npt.NDArray[np.generic]

NUMPY_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
ARRAYS: dict[str, Array] = {
    **{dtype: (np.arange(30).reshape(2, 3, 5) % 7 * 17.25).astype(dtype) for dtype in NUMPY_DTYPES},
    "scalar": np.array(2.5, dtype=np.float32),
    "vector": np.arange(5),
    "empty": np.zeros((2, 0, 3), dtype=np.int32),
    "rank8": np.arange(24.0).reshape(2, 1, 3, 1, 2, 1, 1, 2),
}
TENSORS = {name: torch.from_numpy(array) for name, array in ARRAYS.items()}
X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def echo_all(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return export(tmp_path_factory.mktemp("models") / "all.pt2", Echo(), TENSORS)


@pytest.fixture(scope="module")
def echo_x(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return export(tmp_path_factory.mktemp("models") / "x.pt2", Echo(), torch.from_numpy(X))


def assert_echoed(outputs: dict[str, torch.Tensor], *inputs: torch.Tensor) -> None:
    torch.testing.assert_close(outputs, {str(i): t for i, t in enumerate(inputs)}, rtol=0, atol=0)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("fortran", [False, True])
def test_npy(
    tmp_path: Path, echo_all: Path, version: tuple[int, int], byte_order: str, fortran: bool
) -> None:
    for name, array in ARRAYS.items():
        stored = array.astype(array.dtype.newbyteorder(byte_order), order="F" if fortran else "C")
        with (tmp_path / f"{name}.npy").open("wb") as file:
            np.lib.format.write_array(file, stored, version)
    outputs = run(tmp_path, echo_all, *(f"x.{name}={tmp_path / name}.npy" for name in ARRAYS))
    assert_echoed(outputs, *TENSORS.values())


def test_safetensors_with_metadata_and_extra_tensors(tmp_path: Path, echo_all: Path) -> None:
    extras = {
        "float8": torch.zeros(3, dtype=torch.float8_e4m3fn),
        "uint32": torch.zeros(3, dtype=torch.uint32),
        "rank9": torch.zeros([1] * 9),
        "größe": torch.zeros(1),
    }
    inputs = {f"x.{name}": tensor for name, tensor in TENSORS.items()}
    save_file(inputs | extras, tmp_path / "in.safetensors", metadata={"format": "pt"})
    assert_echoed(run(tmp_path, echo_all, tmp_path / "in.safetensors"), *TENSORS.values())


def test_bfloat16(tmp_path: Path) -> None:
    x = torch.tensor([1.5, -3e38, 0.1], dtype=torch.bfloat16)
    model = export(tmp_path / "model.pt2", Echo(), x)
    assert_echoed(run(tmp_path, model, save_tensors(tmp_path / "in.safetensors", {"x": x})), x)


def write_npz(path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, x=X)


def write_npy(path: Path, array: Array = X) -> None:
    with path.open("wb") as file:
        np.save(file, array)


def write_safetensors(path: Path, array: Array = X) -> None:
    safetensors.numpy.save_file({"x": array}, path)


def cut(write: Callable[[Path], None], end: int) -> Callable[[Path], object]:
    def write_part(path: Path) -> None:
        write(path)
        path.write_bytes(path.read_bytes()[:end])

    return write_part


LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"
WRONG_FOR_BOTH: list[tuple[str, Callable[[Path], object]]] = [
    (".npz", write_npz),
    ("torch.save", lambda path: torch.save(torch.from_numpy(X), path)),
    ("pickle", lambda path: path.write_bytes(pickle.dumps(X))),
    ("Git LFS", lambda path: path.write_text(LFS_POINTER)),
    ("is not a", lambda path: path.write_text("0,1,2\n3,4,5\n")),
    ("empty", Path.touch),
    ("directory", Path.mkdir),
    ("No such file", lambda path: None),
]
WRONG_FOR_NPY: list[tuple[str, Callable[[Path], object]]] = [
    ("is a safetensors file", write_safetensors),
    ("object array", lambda path: write_npy(path, X.astype(object))),
    ("structured array", lambda path: write_npy(path, np.zeros(2, dtype=[("a", "f4")]))),
    ("'<u4'", lambda path: write_npy(path, X.astype("<u4"))),
    ("'<c8'", lambda path: write_npy(path, X.astype("<c8"))),
    ("9 dimensions", lambda path: write_npy(path, np.zeros([1] * 9))),
    ("truncated", cut(write_npy, 40)),
    ("truncated", cut(write_npy, -1)),
]
WRONG_FOR_SAFETENSORS: list[tuple[str, Callable[[Path], object]]] = [
    ("is a .npy file", write_npy),
    ("U32", lambda path: write_safetensors(path, X.astype("u4"))),
    ("9 dimensions", lambda path: write_safetensors(path, np.zeros([1] * 9))),
    ("truncated", cut(write_safetensors, 40)),
    ("truncated", cut(write_safetensors, -1)),
]


@pytest.mark.parametrize(
    ("prefix", "words", "write"),
    [("x=", *case) for case in WRONG_FOR_BOTH + WRONG_FOR_NPY]
    + [("", *case) for case in WRONG_FOR_BOTH + WRONG_FOR_SAFETENSORS],
)
def test_wrong_file_is_named(
    tmp_path: Path, echo_x: Path, prefix: str, words: str, write: Callable[[Path], object]
) -> None:
    path = tmp_path / "data"
    write(path)
    _, _, reason = refusal(tmp_path, echo_x, f"{prefix}{path}").partition(f"{path}: ")
    assert words in reason
