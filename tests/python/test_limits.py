"""A file past a limit is refused by name, before it has taken much memory or time."""

import copy
import json
import resource
import struct
import zipfile
import zlib

import pytest
import torch
from archives import name_of, read_entries, write_entries, zipped
from command import export, rushlight
from torch import nn
from torch.export import Dim

MIB = 2**20


class Net(nn.Linear):
    def forward(self, x):
        with torch.no_grad():
            x = x.neg()
        return super().forward(x) + (torch.ones(7, 7) @ torch.ones(1).expand(7, 7)).sum()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return export(tmp_path_factory.mktemp("limits") / "net.pt2", Net(3, 3), torch.ones(3))


def inspect(path, status=1, memory=300 * MIB):
    """The message. The caps are on addresses and CPU time, which a busy machine does not change."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    return rushlight("inspect", path, "--threads=1", status=status, preexec_fn=set_caps).stderr


def with_program(original, path, edit):
    entries = read_entries(original)
    name = name_of(entries, "models/model.json")
    program = json.loads(entries[name])
    edit(program)
    return zipped(path, {**entries, name: json.dumps(program)})


def graph_of(program):
    return program["graph_module"]["graph"]


def signature_of(program):
    return program["graph_module"]["module_call_graph"][0]["signature"]


def set_rank(program, rank):
    meta = graph_of(program)["tensor_values"]["x"]
    for key in ("sizes", "strides"):
        meta[key][:0] = [{"as_int": 1}] * (rank - 1)


def nest_subgraphs(program, depth):
    wrapper = graph_of(program)["nodes"][0]
    wrapper["inputs"][2:] = [{"name": "", "arg": {"as_tensor": {"name": "x"}}}]
    body = wrapper["inputs"][1]["arg"]["as_graph"]["graph"]
    body.update(inputs=[{"as_tensor": {"name": "x"}}], outputs=[{"as_tensor": {"name": "x"}}], nodes=[])
    for _ in range(depth - 1):
        body["nodes"] = [copy.deepcopy(wrapper)]


def nest_result(program, depth):
    version, tree = json.loads(signature_of(program)["out_spec"])
    for _ in range(depth):
        tree = {"type": "builtins.list", "context": "null", "children_spec": [tree]}
    signature_of(program)["out_spec"] = json.dumps([version, tree])


def name_input(program, length):
    signature_of(program)["forward_arg_names"] = ["x" * length]


def nest_guard(program, depth):
    program["guards_code"] = ["(" * (depth - 1) + "1" + ")" * (depth - 1)]


def lengthen_guard(program, terms):
    program["guards_code"] = ["not " * (1 - terms % 2) + "+".join("0" * ((terms + 1) // 2))]


def test_the_original_loads_under_the_caps(original):
    assert inspect(original, status=0) == ""


@pytest.mark.parametrize(
    ("edit", "limit"),
    [
        (set_rank, 8),
        (nest_subgraphs, 32),
        (nest_result, 32),
        (name_input, 1024),
        (nest_guard, 64),
        (lengthen_guard, 2000),
    ],
)
def test_each_side_of_a_limit(original, tmp_path, edit, limit):
    inspect(with_program(original, tmp_path / "at.pt2", lambda program: edit(program, limit)), status=0)
    message = inspect(with_program(original, tmp_path / "past.pt2", lambda program: edit(program, limit + 1)))
    assert f" {limit}" in message.partition("past.pt2")[2]


@pytest.mark.parametrize(
    "node", [{}, {"target": "", "inputs": [{}] * 20}], ids=["empty", "too large to parse"]
)
def test_nodes(original, tmp_path, node):
    path = with_program(original, tmp_path / "a.pt2", lambda p: graph_of(p)["nodes"].extend([node] * 250_000))
    assert "a model may have 250000 nodes" in inspect(path)


def test_dynamic_sizes(original, tmp_path):
    def add_inputs(program):
        for number in range(100):
            terms = ", ".join(f"Symbol('s{number}_{term}')" for term in range(200))
            size = {"as_expr": {"expr_str": f"Add({terms})", "hint": {"as_int": 3}}}
            graph_of(program)["sym_int_values"][f"n{number}"] = size
            spec = {"user_input": {"arg": {"as_sym_int": {"as_name": f"n{number}"}}}}
            program["graph_module"]["signature"]["input_specs"].append(spec)

    assert "may have 16384 dynamic sizes" in inspect(with_program(original, tmp_path / "a.pt2", add_inputs))


def test_nesting_of_json(original, tmp_path):
    entries = read_entries(original)
    entries[name_of(entries, "models/model.json")] = "[" * 1_000_000
    assert "JSON may be nested 400 deep" in inspect(zipped(tmp_path / "a.pt2", entries))


def with_bombs(original, path, names, mib):
    """Each of these entries inflates to that many spaces. Deflating one MiB serves for all."""
    deflater = zlib.compressobj(wbits=-15)
    data = (deflater.compress(b" " * MIB) + deflater.flush(zlib.Z_FULL_FLUSH)) * mib + deflater.flush()
    with zipfile.ZipFile(path, "w") as archive:
        write_entries(
            archive, {name: data for name, data in read_entries(original).items() if name not in names}
        )
        for name in names:
            info = zipfile.ZipInfo(name)
            info.compress_type, info.header_offset, info.CRC = zipfile.ZIP_DEFLATED, archive.fp.tell(), 0
            info.file_size, info.compress_size = mib * MIB, len(data)
            archive.fp.write(info.FileHeader() + data)
            archive.filelist.append(info)
        archive.start_dir = archive.fp.tell()
    return path


def test_size_of_json(original, tmp_path):
    assert "the limit is 256 MiB" in inspect(
        with_bombs(original, tmp_path / "a.pt2", ["net/models/model.json"], 257)
    )


@pytest.mark.parametrize(("count", "mib"), [(1, 2000), (2000, 1)])
def test_inflated_size(original, tmp_path, count, mib):
    path = with_bombs(
        original, tmp_path / "a.pt2", [f"net/data/weights/weight_{i}" for i in range(count)], mib
    )
    assert "the limit is 512 MiB, or 100 times the file's size" in inspect(path)


def test_entries_that_are_not_read_are_not_inflated(original, tmp_path):
    inspect(
        with_bombs(original, tmp_path / "a.pt2", ["net/data/sample_inputs/model.pt", "b"], 2000), status=0
    )


def test_entries_that_overlap(original, tmp_path):
    """Each holds all that follow it, and would be copied, since it is not aligned."""
    path = tmp_path / "a.pt2"
    infos = [zipfile.ZipInfo(f"net/data/weights/{number:06}") for number in range(6000)]
    with zipfile.ZipFile(path, "w") as archive:
        write_entries(archive, read_entries(original))
        for following, info in reversed(list(enumerate(infos))):
            info.header_offset, info.CRC = archive.fp.tell(), 0
            info.file_size = info.compress_size = following * (zipfile.sizeFileHeader + len(info.filename))
            archive.fp.write(info.FileHeader())
            archive.filelist.append(info)
        archive.start_dir = archive.fp.tell()
    assert "the limit is 512 MiB" in inspect(path)


@pytest.mark.parametrize(
    ("targets", "sizes"),
    [
        pytest.param("ones", [2**20, 2**20], id="memory"),
        pytest.param("expand", [7, 2**40], id="a repeated element"),
    ],
)
def test_constants(original, tmp_path, targets, sizes):
    def enlarge(program):
        for node in graph_of(program)["nodes"]:
            for argument in node["inputs"]:
                if targets in node["target"] and argument["arg"] == {"as_ints": [7, 7]}:
                    argument["arg"] = {"as_ints": sizes}

    assert "loading may go through 4 GiB of constants" in inspect(
        with_program(original, tmp_path / "a.pt2", enlarge)
    )


def test_a_weight_that_repeats_one_element(original, tmp_path):
    entries = read_entries(original)
    name = name_of(entries, "weights_config.json")
    config = json.loads(entries[name])
    config["config"]["weight"]["tensor_meta"].update(
        sizes=[{"as_int": 2**20}] * 2, strides=[{"as_int": 0}] * 2
    )
    path = zipped(tmp_path / "a.pt2", {**entries, name: json.dumps(config)})
    assert "loading may go through 4 GiB of constants" in inspect(path)


def test_a_probe_passes_over_a_huge_result(tmp_path):
    class Count(nn.Module):
        def forward(self, x):
            return x.bincount(minlength=2**36)

    inspect(export(tmp_path / "a.pt2", Count(), torch.arange(3)), status=0)


def test_a_loop_with_no_end_loads(tmp_path):
    class Endless(nn.Module):
        def forward(self, x):
            return torch.while_loop(
                lambda i, x: x.shape[0] > 0, lambda i, x: (i + 1, x.sin()), (torch.zeros(()), x)
            )

    inspect(export(tmp_path / "a.pt2", Endless(), torch.ones(3), dynamic_shapes=[{0: Dim.AUTO}]), status=0)


def test_header_of_safetensors(original, tmp_path):
    path = tmp_path / "x.safetensors"
    with path.open("wb") as file:
        file.write(struct.pack("<Q", 100_000_001) + b'{"')
        file.truncate(100_000_009)
    assert "the limit is 100000000" in rushlight("run", original, "-i", path, status=1).stderr
