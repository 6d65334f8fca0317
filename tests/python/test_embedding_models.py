"""Embedding bags in operators and models, against PyTorch."""

import itertools
import json
import resource
from pathlib import Path

import pytest
import torch
from command import rushlight
from eager import assert_agrees, kernels, to_torch
from torch import nn
from torch.export import Dim

import rushlight as rl

FIXTURES = Path(__file__).parent.parent / "fixtures"
SUM, MEAN, NONE = range(3)
FATAL, WARNING, IGNORE = range(3)
FP32, FP16 = 0, 1
WIDTHS = (5, 24)
FEATURES = (1, 0, 1)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def close(got, want):
    torch.testing.assert_close(to_torch(got), want, rtol=1e-5, atol=1e-5)


def jagged(bags, rows, dtype=torch.int64):
    """Indices, and offsets that include the end."""
    offsets = torch.cat([torch.zeros(1), torch.randint(5, (bags,)).cumsum(0)]).to(dtype)
    return torch.randint(rows, (int(offsets[-1]),), dtype=dtype), offsets


def batched(tables, indices, offsets, **changes):
    arguments = {
        "formats": [FP32] * len(tables),
        "widths": [table.shape[1] for table in tables],
        "remaps": [],
        "feature_tables": list(FEATURES),
        "per_sample_weights": None,
        "batch_sizes": None,
        "pooling": SUM,
        "bounds": FATAL,
        "output_dtype": rl.float32,
    }
    return rl.ops.rushlight.embedding_bags(tables, indices=indices, offsets=offsets, **arguments | changes)


def pooled(tables, indices, offsets, sizes, weights=None, pooling=SUM):
    """A matrix for each of `sizes`, which counts the bags of each feature and rank."""
    ranks, bags, parts = len(sizes) // len(FEATURES), itertools.pairwise(offsets.tolist()), []
    for i, size in enumerate(sizes):
        table = tables[FEATURES[i // ranks]].float()
        part = torch.zeros(size, table.shape[1])
        for row, (begin, end) in zip(part, itertools.islice(bags, size), strict=True):
            factors = torch.ones(end - begin) if weights is None else weights[begin:end]
            row[:] = factors @ table[indices[begin:end]] / (max(end - begin, 1) if pooling == MEAN else 1)
        parts.append(part)
    return parts


def some_tables():
    return [torch.randn(9, width) for width in WIDTHS]


@pytest.mark.parametrize("pooling", [SUM, MEAN])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
def test_the_operator_pools_strided_operands(pooling, dtype):
    tables = [torch.randn(9, 40)[:, 3:8], torch.randn(9, 24).half()]
    indices, offsets = jagged(12, 9, dtype)
    indices, offsets, weights = (
        t.repeat_interleave(2)[::2] for t in (indices, offsets, torch.rand(len(indices)))
    )
    got = batched(tables, indices, offsets, formats=[FP32, FP16], per_sample_weights=weights, pooling=pooling)
    close(got, torch.cat(pooled(tables, indices, offsets, [4] * 3, weights, pooling), dim=1))


def test_the_operator_orders_varied_batches_by_rank():
    tables, sizes = some_tables(), [2, 0, 1, 3, 4, 1]
    indices, offsets = jagged(sum(sizes), 9)
    parts = pooled(tables, indices, offsets, sizes)
    want = torch.cat([part.flatten() for part in parts[::2] + parts[1::2]])
    close(batched(tables, indices, offsets, batch_sizes=sizes), want)


def test_the_operator_without_pooling_zeroes_rows_of_no_bag():
    tables = [torch.randn(9, 6), torch.randn(9, 6)]
    got = batched(tables, torch.arange(7), torch.tensor([1, 3, 4, 6]), pooling=NONE, output_dtype=rl.float16)
    zero = torch.zeros(1, 6)
    close(got, torch.cat([zero, tables[1][1:3], tables[0][3:4], tables[1][4:6], zero]).half())


def test_the_operator_remaps_and_forgives():
    tables, remap = some_tables(), torch.tensor([8, -1, 2], dtype=torch.int32)
    got = batched(
        tables, torch.tensor([99, 1, 2, 4]), torch.tensor([0, 1, 3, 77]), remaps=[remap, None], bounds=IGNORE
    )
    close(got, torch.cat([tables[1][0], tables[0][2], tables[1][4]])[None])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"formats": [0]}, "2 tables, but 1 formats"),
        ({"remaps": [None]}, "1 remaps"),
        ({"formats": [0, 1 << 32]}, "a format cannot be"),
        ({"formats": [0, 10]}, "table 1: 10 is not a row format"),
        ({"widths": [5, 25]}, "table 1: the rows are"),
        ({"feature_tables": [0, 2, 0]}, "feature 1 names table 2"),
        ({"feature_tables": []}, "a table and a feature"),
        ({"feature_tables": [0, 1]}, "times 2 features"),
        ({"batch_sizes": [1, 2]}, "needs 3 for each rank"),
        ({"batch_sizes": []}, "at least one rank"),
        ({"pooling": NONE}, "need one width"),
        ({"output_dtype": rl.float64}, "not float64"),
        ({"indices": torch.tensor([0, 9, 0])}, "index 9 .* bag 0 of feature 1"),
        ({"offsets": torch.tensor([0, 1, 2, 4])}, r"offsets\[3\], the end of bag 0 of feature 2, is 4"),
    ],
)
def test_the_operator_refuses(changes, message):
    with pytest.raises(rl.Error, match=message):
        batched(some_tables(), **{"indices": torch.arange(3), "offsets": torch.arange(4)} | changes)


def test_the_operators_namespace_is_taken():
    with pytest.raises(rl.Error, match="namespace 'rushlight' is the library's"):
        rl.ops.register("rushlight::mine(Tensor x) -> Tensor", kernel=lambda x: x, meta=lambda x: x)


class Batched(nn.Module):
    """The operator in the middle of a concatenation. Its tables are views of one buffer of bytes."""

    def __init__(self, tables):
        super().__init__()
        self.register_buffer("rows", torch.cat([table.flatten() for table in tables]).view(torch.uint8))

    def forward(self, x, indices, offsets):
        tables = [part.view(9, -1) for part in self.rows.split([9 * 4 * width for width in WIDTHS])]
        bags = torch.ops.rushlight.embedding_bags(
            tables, [FP32] * 2, WIDTHS, [], FEATURES, indices, offsets, None, None, SUM, FATAL, torch.float32
        )
        return torch.cat([x, bags, x], dim=1)


def counted_tables():
    return [torch.arange(9.0 * width).view(9, width).sin() for width in WIDTHS]


def save_batched(save):
    import rushlight.torch  # noqa: F401, PLC0415 (it defines the operator, which the fixture must not need)

    inputs = torch.zeros(4, 2), torch.zeros(7, dtype=torch.int64), torch.zeros(13, dtype=torch.int64)
    return save(Batched(counted_tables()), *inputs, dynamic=({}, {0: Dim.DYNAMIC}, {}))


@pytest.mark.parametrize("is_stored", [True, False], ids=["fixture", "exported"])
def test_the_operator_is_one_step_that_writes_into_a_concatenation(save, is_stored):
    model = rl.load(FIXTURES / "embedding-bags.pt2" if is_stored else save_batched(save))
    x, (indices, offsets) = torch.randn(4, 2), jagged(12, 9)
    want = torch.cat([x, *pooled(counted_tables(), indices, offsets, [4] * 3), x], dim=1)
    close(model(x, indices, offsets), want)
    assert sorted(kernels(model, x, indices, offsets)) == ["3 embedding bags", "bag offsets", "copy", "copy"]


class Bags(nn.Module):
    """`combine` gets a function that looks up each table, and a dense input."""

    def __init__(self, combine, modes=("sum", "mean", "sum"), width=16):
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(9, width, mode=mode) for mode in modes)
        self.combine = combine

    def forward(self, x, ids, offsets):
        return self.combine(lambda i: self.tables[i](ids[i], offsets[i]), x)


def bag_inputs(batch=6):
    ids, offsets = zip(*(jagged(batch, 9) for _ in range(3)), strict=True)
    return torch.randn(batch, 16), list(ids), [starts[:-1].clone() for starts in offsets]


def save_bags(save, module):
    any_length = [{0: Dim.DYNAMIC}] * 3
    return save(module, *bag_inputs(), dynamic=({0: Dim.DYNAMIC}, any_length, any_length))


def overwritten(bag, x):
    out = torch.cat([x, x], dim=1)
    out[:, :16] = bag(0)
    seen = out.sum(1)
    out[:, 8:24] = bag(1)
    out[:, 4:20] = bag(2)
    return out, seen


def overlapping(bag, x):
    out = x.repeat(1, 2)
    first, second = bag(0), bag(1)
    out[:, 8:24] = first
    out[:, :16] = second
    out[:, 12:28] = bag(2)
    return out


@pytest.mark.parametrize(
    ("combine", "copies"),
    [
        (lambda bag, x: torch.cat([bag(0), x, bag(1), bag(2)], dim=1), 1),
        (lambda bag, x: torch.stack([x, bag(0), bag(1), bag(2)], dim=1), 1),
        (lambda bag, x: torch.cat([bag(2), bag(0), x, bag(1)]), 1),
        (lambda bag, x: torch.stack([bag(0), bag(1), bag(2), x], dim=2), None),
        (lambda bag, x: (bag(0).tanh() + x) * bag(1).sum() - bag(2), 0),
        (lambda bag, x: (torch.cat([shared := bag(0), bag(1), bag(2)], dim=1), shared @ x.T), 1),
        (overwritten, None),
        (overlapping, None),
    ],
)
def test_independent_bags_are_one_step(save, combine, copies):
    module = Bags(combine)
    model = rl.load(save_bags(save, module), threads=2)
    for batch in (1, 700, 6):
        inputs = bag_inputs(batch)
        got, want = model(*inputs), module(*inputs)
        for pair in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
            torch.testing.assert_close(to_torch(pair[0]), pair[1], rtol=1e-4, atol=1e-4)
    names = kernels(model, *inputs)
    assert [name for name in names if "embedding" in name] == ["3 embedding bags"]
    assert copies in (None, names.count("copy"))


def test_decomposed_bags_are_one_step_too(tmp_path):
    module, inputs = Bags(lambda bag, x: torch.stack([x, bag(0), bag(1), bag(2)], dim=1)), bag_inputs()
    torch.export.save(torch.export.export(module, inputs).run_decompositions(), tmp_path / "model.pt2")
    model = rl.load(tmp_path / "model.pt2")
    close(model(*inputs), module(*inputs))
    assert sorted(kernels(model, *inputs)) == ["3 embedding bags", *["bag offsets"] * 3, "copy"]


def test_a_bag_that_needs_another_waits_for_it(save):
    class Chained(Bags):
        def forward(self, ids):
            first = self.tables[0](ids)
            return first + self.tables[1](first[:, :8].topk(3).indices) + self.tables[2](ids)

    module, ids = Chained(None), torch.randint(9, (5, 4))
    model = rl.load(save(module, ids))
    close(model(ids), module(ids))
    assert [name for name in kernels(model, ids) if "embedding" in name] == [
        "embedding bag",
        "2 embedding bags",
    ]


@pytest.mark.parametrize("fuse", [True, False])
def test_a_bad_index_names_its_own_node(save, fuse):
    model = rl.load(
        save_bags(save, Bags(lambda bag, x: torch.cat([bag(0), bag(1), bag(2), x], 1))), fuse=fuse
    )
    x, ids, offsets = bag_inputs()
    ids[1], offsets[1] = torch.tensor([0, 1, 2, 3, 9, 5, 6]), torch.tensor([0, 1, 3, 5, 6, 7])
    with pytest.raises(rl.Error, match=r"\(node embedding_bag_1\b.*index 9 .*\(entry 1 of bag 2\)") as error:
        model(x, ids, offsets)
    assert str(error.value).count("(node ") == 1


def quantized_op(library, bits, name):
    return getattr(library.ops.quantized, f"embedding_bag_{'byte' if bits == 8 else f'{bits}bit'}_{name}")


def rounded(table, bits):
    return quantized_op(torch, bits, "unpack")(quantized_op(torch, bits, "prepack")(table.detach()))


@pytest.mark.parametrize("bits", [8, 4, 2])
def test_pytorchs_packed_rows(save, bits):
    table = torch.randn(9, 24)
    packed = quantized_op(torch, bits, "prepack")(table)
    assert torch.equal(to_torch(quantized_op(rl, bits, "prepack")(table)), packed)
    close(quantized_op(rl, bits, "unpack")(packed), rounded(table, bits))
    ids, offsets = jagged(7, 9)
    remap = torch.tensor([3, -1, 0, 8, -1, 1, 2, 2, 5], dtype=torch.int32)
    lookup = quantized_op(torch, bits, "rowwise_offsets")
    # PyTorch cannot export these two calls at every width.
    for given in ((ids, offsets, False, 1, False, None, None, True), (torch.randint(9, (7, 3)),)):
        close(quantized_op(rl, bits, "rowwise_offsets")(packed, *given), lookup(packed, *given))

    class Packed(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("rows", packed)

        def forward(self, ids, offsets, weights, remap, whole):
            results = [
                lookup(self.rows, ids, offsets[:-1]),
                lookup(self.rows, ids, offsets[:-1], False, 0, True, weights, remap),
                lookup(self.rows, ids, offsets[:-1], False, 0, False, None, remap),
                lookup(self.rows, ids, offsets[:-1], False, 0, True, None, whole),
            ]
            return torch.cat(results)

    inputs = ids, offsets, torch.rand(len(ids)), remap, torch.zeros(1).int()
    model = rl.load(save(Packed(), *inputs))
    close(model(*inputs), Packed()(*inputs))
    assert "4 embedding bags" in kernels(model, *inputs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weight": torch.zeros(3, 8, dtype=torch.uint8)}, "more than 8"),
        ({"offsets": None}, "a vector with offsets"),
        ({"offsets": torch.tensor([0, 3])}, r"offsets\[1\] is 3"),
        ({"pruned_weights": True}, "needs a compressed_indices_mapping"),
        ({"per_sample_weights": torch.ones(3)}, "there are 2 indices"),
        ({"indices": torch.tensor([0, 3])}, "index 3 "),
    ],
)
def test_packed_rows_refuse(changes, message):
    given = {"weight": torch.zeros(3, 12).byte(), "indices": torch.arange(2), "offsets": torch.arange(2)}
    with pytest.raises(rl.Error, match=message):
        quantized_op(rl, 8, "rowwise_offsets")(**given | changes)


@pytest.mark.parametrize("bits", [8, 4])
def test_tables_are_quantised_at_load(save, bits):
    module = Bags(lambda bag, x: torch.cat([bag(0), bag(1), bag(2), x], dim=1))
    module.tables[2].weight = module.tables[0].weight
    model = rl.load(save_bags(save, module), embedding_bits=bits)
    for table in module.tables[:2]:
        table.weight.data = rounded(table.weight, bits)
    inputs = bag_inputs()
    close(model(*inputs), module(*inputs))
    assert "3 embedding bags" in kernels(model, *inputs)


def test_quantising_holds_one_copy_of_a_shared_table_and_none_of_the_file(save):
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    module = Bags(lambda bag, x: bag(0) + bag(1) + bag(2) + x[:, :1])
    shared = nn.Parameter(torch.zeros(1 << 17, 256))
    for table in module.tables:
        table.weight = shared
    path = save(module, *bag_inputs())
    before = resident_bytes()
    model = rl.load(path, fuse=False, embedding_bits=8)
    assert resident_bytes() - before < 1.5 * shared.numel()
    del model


def test_the_operators_tables_are_quantised():
    model = rl.load(FIXTURES / "embedding-bags.pt2", embedding_bits=8)
    x, (indices, offsets) = torch.randn(4, 2), jagged(12, 9)
    tables = [rounded(table, 8) for table in counted_tables()]
    close(model(x, indices, offsets), torch.cat([x, *pooled(tables, indices, offsets, [4] * 3), x], dim=1))


def test_some_tables_keep_their_floats(save):
    module = Bags(lambda bag, x: torch.cat([bag(0), bag(1), bag(2), x], dim=1), modes=("max", "sum", "sum"))
    module.tables[1].padding_idx = 0
    module.tables[2].weight.data[8, 0] = torch.inf
    narrow = Bags(lambda bag, x: torch.cat([bag(0), bag(1), bag(2), x], dim=1), width=2)
    inputs = bag_inputs()
    for one in (module, narrow):
        close(rl.load(save_bags(save, one), embedding_bits=8)(*inputs), one(*inputs))


def test_embedding_bits_on_the_command_line():
    def bytes_read(*flags):
        report = json.loads(
            rushlight("inspect", FIXTURES / "embedding-bags.pt2", "--plan", "--json", *flags).stdout
        )
        return sum(step["bytes"] for step in report["plan"]["steps"])

    assert bytes_read() > bytes_read("--embedding-bits", "8") > bytes_read("--embedding-bits=4")
    assert "8 or 4" in rushlight("run", "model.pt2", "--embedding-bits=2", status=2).stderr
    with pytest.raises(rl.Error, match="8, 4 or None"):
        rl.load(FIXTURES / "embedding-bags.pt2", embedding_bits=2)


@pytest.mark.parametrize("mode", ["sum", "mean"])
def test_padding_rows_are_skipped_within_the_one_step(save, mode):
    bags = [nn.EmbeddingBag(3, 70, mode=mode, padding_idx=row) for row in (0, 2)]

    class Net(nn.ModuleList):
        def forward(self, indices, offsets):
            return torch.cat([bag(indices, offsets) for bag in self], dim=1)

    for bag in bags:
        nn.init.normal_(bag.weight)
    module, offsets = Net(bags), torch.tensor([0, 2, 2, 5])
    indices = torch.cat([torch.zeros(2, dtype=torch.int64), torch.randint(3, (700,))])
    model = rl.load(save(module, indices, offsets))
    assert "2 embedding bags" in kernels(model, indices, offsets)
    assert_agrees(model, module, indices, offsets)


class Columns(nn.Module):
    """Gives each table some columns of one matrix of ids."""

    LENGTHS = (1, 3, 700, 2)

    def __init__(self, overwrites):
        super().__init__()
        self.tables, self.overwrites = nn.ModuleList(nn.EmbeddingBag(50, 9) for _ in self.LENGTHS), overwrites

    def forward(self, ids):
        parts = [part.contiguous() for part in ids.split(self.LENGTHS, dim=1)]
        if self.overwrites:
            ids.zero_()
        return torch.cat([table(part) for table, part in zip(self.tables, parts, strict=True)], dim=1)


@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("overwrites", [False, True])
def test_lookups_read_their_columns_of_ids_in_place(save, dtype, overwrites):
    module, width = Columns(overwrites), sum(Columns.LENGTHS)
    model = rl.load(save(module, torch.zeros(4, width, dtype=dtype), dynamic=({0: Dim.DYNAMIC},)), threads=3)
    for size in 2, 5, 300:
        wider = torch.randint(50, (size, width + 3), dtype=dtype)
        for ids in wider[:, 3:], wider[:, 3:].t().contiguous().t(), wider[:, 3:].clone():
            assert_agrees(model, module, ids)
    assert ("copy" in kernels(model, ids)) == overwrites
    ids[7, 2] = 50
    with pytest.raises(rl.Error, match=r"index 50 at position \[22\] .*entry 1 of bag 7"):
        model(ids)
