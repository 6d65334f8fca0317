"""Models on CUDA: requests, graphs, streams and refusals. Few models serve many tests, to compile little."""

import gc
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from command import export, input_options, rushlight, save_tensors
from eager import kernels
from gpus import on_gpu, on_host, run_without_gpu
from safetensors.torch import load_file
from torch import nn

import rushlight as rl

pytestmark = pytest.mark.gpu


class Mixer(nn.Module):
    """Four steps, of which only the first reads the input, and only the last writes the output."""

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.linspace(1, 2, 4))

    def forward(self, x):
        x = x * self.scale
        for dim in (0, 1, 0, 1):
            x = x.softmax(dim)
        return x


class Tally(nn.Module):
    """State, a lookup and a scatter, each of which can meet a bad index."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 4)
        self.register_buffer("totals", torch.zeros(3, 4))

    def forward(self, ids, places):
        self.totals.index_add_(0, places, self.table(ids))
        return self.totals + 1


def sample(rows=3):
    return torch.randn(rows, 4)


def assert_close(got, want):
    torch.testing.assert_close(on_host(got), want.detach(), rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def mixer_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("cuda") / "mixer.pt2"
    return export(path, Mixer(), sample(), dynamic_shapes=({0: torch.export.Dim.AUTO},))


@pytest.fixture
def mixer(mixer_file):
    return rl.load(mixer_file, device="cuda")


def test_results_come_back_where_the_inputs_were(mixer):
    assert mixer.description["device"] == "cuda:0"
    for x in sample(), sample(7), sample(), sample(6)[::2], sample(0):
        from_host, from_gpu = mixer(x), mixer(on_gpu(x))
        assert (from_host.device, from_gpu.device) == ("cpu", "cuda:0")
        assert_close(from_host, Mixer()(x))
        assert_close(from_gpu, Mixer()(x))


def test_fusion_may_be_turned_off(save):
    x = sample()
    path = save(lambda x: (x * x).exp(), x)
    fused, unfused = rl.load(path, device="cuda"), rl.load(path, device="cuda", fuse=False)
    assert (kernels(fused, x), kernels(unfused, x)) == (["mul+exp"], ["mul", "exp"])
    assert "__global__" in fused.generated_source
    assert_close(unfused(x), (x * x).exp())


def counted(stand_in, call):
    """The result, and the launches, captures and graph launches that it took."""
    before = stand_in.totals()
    result = call()
    after = stand_in.totals()
    names = "launches", "captures", "graph_launches"
    return result, tuple(getattr(after, name) - getattr(before, name) for name in names)


def test_a_plan_is_replayed_but_for_the_steps_whose_buffers_move(mixer, stand_in):
    first, second = sample(), sample()
    x, y = on_gpu(first), on_gpu(second)
    assert len(kernels(mixer, x)) == 4
    # The stand-in never gives an address twice, so the output always moves.
    inputs = x, x, x, y, x, y
    results, took = zip(*(counted(stand_in, partial(mixer, given)) for given in inputs), strict=True)
    launches, captures, graph_launches = zip(*took, strict=True)
    assert (captures, graph_launches) == ((0, 1, 0, 1, 0, 0), (0, 1, 1, 1, 1, 1))
    assert 0 < launches[1] == launches[2] < launches[3] == launches[4] == launches[5] < launches[0]
    for given, result in zip(inputs, results, strict=True):
        assert_close(result, Mixer()(first if given is x else second))


def test_graphs_are_made_again_when_the_slab_grows(mixer):
    for rows in 3, 3, 3, 200, 3, 200, 3:
        x = sample(rows)
        assert_close(mixer(x), Mixer()(x))


def test_a_plan_may_be_dropped_while_its_graph_is_queued(mixer, stand_in):
    x = sample()
    with rl.cuda.stream(rl.cuda.Stream()) as stream:
        results = [mixer(moved) for moved in [on_gpu(x)] * 2]
    graphs = stand_in.totals().graphs
    for rows in range(4, 4 + 128):
        mixer.plan(sample(rows))
    assert stand_in.totals().graphs == graphs - 1
    stream.synchronize()
    assert_close(results[1], Mixer()(x))


def test_a_spoilt_capture_costs_only_speed(mixer, stand_in):
    x = sample()
    mixer(x)
    stand_in.spoil_next_capture()
    for graph_launches in 0, 1:
        result, took = counted(stand_in, lambda: mixer(x))
        assert took[1:] == (1, graph_launches)
        assert_close(result, Mixer()(x))


def test_graphs_may_be_turned_off(mixer, stand_in, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CUDA_GRAPHS", "0")
    assert [counted(stand_in, lambda: mixer(sample()))[1][1:] for _ in range(3)] == [(0, 0)] * 3


def test_a_request_on_the_gpu_is_queued_on_the_callers_stream(mixer, stand_in):
    inputs, streams = [sample(), sample()], [rl.cuda.Stream(), rl.cuda.Stream()]
    moved = list(map(on_gpu, inputs))
    first, (launches, _, _) = counted(stand_in, lambda: mixer(moved[0]))
    first.tolist()
    results = []
    for x, stream in zip(moved, streams, strict=True):
        with rl.cuda.stream(stream):
            results.append(mixer(x))
    finished = stand_in.totals().finished_launches
    rl.cuda.current_stream().synchronize()
    assert stand_in.totals().finished_launches == finished
    streams[1].synchronize()
    assert stand_in.totals().finished_launches == finished + launches
    assert_close(results[1], Mixer()(inputs[1]))
    streams[0].synchronize()
    assert_close(results[0], Mixer()(inputs[0]))


def test_more_streams_than_lanes_take_turns(mixer):
    inputs = [sample() for _ in range(12)]
    moved, streams, results = list(map(on_gpu, inputs)), [rl.cuda.Stream() for _ in inputs], []
    for x, stream in zip(moved, streams, strict=True):
        with rl.cuda.stream(stream):
            results.append(mixer(x))
    rl.cuda.synchronize()
    for x, result in zip(inputs, results, strict=True):
        assert_close(result, Mixer()(x))


@pytest.mark.parametrize("waits_by", ["synchronize", "release_scratch"])
def test_threads_run_at_once_while_another_waits_for_the_device(mixer, waits_by):
    inputs = [sample(2 + i % 6) for i in range(48)]
    done = threading.Event()

    def wait_often():
        while not done.wait(0.0002):
            rl.cuda.synchronize() if waits_by == "synchronize" else mixer.release_scratch()

    with ThreadPoolExecutor(4) as pool:
        waiter = pool.submit(wait_often)
        try:
            results = list(pool.map(mixer, inputs))
        finally:
            done.set()
        waiter.result()
    for x, result in zip(inputs, results, strict=True):
        assert_close(result, Mixer()(x))


def test_requests_from_the_host_leave_the_default_stream_and_the_device_alone(mixer, stand_in):
    queued = rl.ops.aten.mul(moved := on_gpu(sample()), moved)
    before = stand_in.totals()
    for _ in range(3):
        mixer(sample())
    after = stand_in.totals()
    assert after.device_waits == before.device_waits
    queued.tolist()
    assert stand_in.totals().finished_launches == after.finished_launches + 1


def test_a_model_gives_everything_back(mixer_file, stand_in):
    def alive():
        gc.collect()
        stand_in.recover()
        totals = stand_in.totals()
        names = "allocations", "modules", "streams", "events", "graphs", "pinned_blocks"
        return [getattr(totals, name) for name in names]

    before = alive()
    model = rl.load(mixer_file, device="cuda:1")
    for _ in range(3):
        assert_close(model(x := sample()), Mixer()(x))
        model(on_gpu(x, "cuda:1"))
    del model
    assert alive() == before


def test_state_lasts_and_a_bad_index_names_its_node_and_spoils_nothing(save):
    module = Tally()
    ids, places, bad = torch.tensor([4, 0, 4, 1]), torch.tensor([2, 2, 0, 1]), torch.tensor([1, 1, 7, 1])
    model = rl.load(save(module, ids, places), device="cuda")
    module.totals.zero_()
    with torch.no_grad():
        for move in (on_gpu, torch.clone) * 2:
            assert_close(model(move(ids), places), module(ids, places))
            with pytest.raises(rl.Error, match=r"aten\.index_add_.*node index_add_.*index out of range"):
                model(move(ids), bad)
        assert_close(model(ids, places), module(ids, places))
        with pytest.raises(rl.Error, match=r"aten\.embedding.*index out of range"):
            model(bad, places)
        module.totals.zero_()
        assert_close(model.with_new_state()(ids, places), module(ids, places))


class Lookups(nn.Module):
    def __init__(self, count):
        super().__init__()
        self.tables = nn.ModuleList(nn.EmbeddingBag(4 + i, 4, mode="sum") for i in range(count))

    def forward(self, ids):
        return torch.cat([table(part) for table, part in zip(self.tables, ids.split(2, 1), strict=True)], 1)


def test_lookups_are_one_step_and_a_bad_one_is_named(save):
    module, ids = Lookups(30), torch.randint(4, (3, 60))
    model = rl.load(save(module, ids), device="cuda")
    assert kernels(model, ids) == ["30 copies", "30 embedding bags"]
    for table in 1, 29:  # in the step's first launch, and in its second
        bad = ids.clone()
        bad[2, 2 * table] = 4 + table
        with pytest.raises(rl.Error, match=rf"node embedding_bag_{table},.*index out of range"):
            model(bad)
        assert_close(model(ids), module(ids))


def test_an_input_is_written_where_it_is(save):
    model = rl.load(save(lambda x: x.mul_(2) + 1, sample()), device="cuda")
    x, whole = sample(), sample(6)
    for given in x.clone(), on_gpu(x), whole[::2].copy_(x):
        others = whole[1::2].clone()
        assert_close(model(given), 2 * x + 1)
        assert_close(given, 2 * x)
        assert torch.equal(whole[1::2], others)


def test_sizes_and_branches_that_depend_on_data(save):
    def forward(x):
        kept = x[x[:, 0] > 0] + torch.arange(4, device=x.device)
        return kept, torch.cond(x[0, 0] > 0, torch.neg, torch.abs, (x,))

    model = rl.load(save(forward, sample()), device="cuda")
    for signs in [1, -1, 1], [-1, -1, -1], [1, -1, 1]:
        x = sample().abs() * torch.tensor(signs)[:, None]
        kept, chosen = model(x)
        assert_close(kept, x[x[:, 0] > 0] + torch.arange(4))
        assert_close(chosen, -x if signs[0] > 0 else x.abs())


def test_random_numbers_are_those_of_the_cpu(save):
    x = sample()
    path = save(lambda x: x + torch.rand_like(x), x)
    results = []
    for model in rl.load(path, fuse=False), rl.load(path, device="cuda"):
        rl.manual_seed(1)
        results.append([on_host(model(x)) for _ in range(3)])
    torch.testing.assert_close(*results)


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_a_constant_sparse_matrix(save):
    class Spread(nn.Module):
        def __init__(self):
            super().__init__()
            self.indices = nn.Buffer(torch.tensor([[1, 0, 1], [2, 1, 0]]))
            self.values = nn.Buffer(torch.tensor([3.0, 2, 1]))

        def forward(self, x):
            return torch.sparse.mm(torch.sparse_coo_tensor(self.indices, self.values, (2, 3)), x)

    x = sample()
    assert_close(rl.load(save(Spread(), x), device="cuda")(x), Spread()(x))


def test_tensors_on_another_device_are_refused(mixer, mixer_file):
    with pytest.raises(rl.Error, match="input 'x' is on cuda:0, but the model is on cpu; move it"):
        rl.load(mixer_file, fuse=False)(on_gpu(sample()))
    if rl.cuda.device_count() > 1:
        with pytest.raises(rl.Error, match="input 'x' is on cuda:1, but the model is on cuda:0"):
            mixer(on_gpu(sample(), "cuda:1"))


def test_a_request_that_runs_out_of_memory_does_not_stop_the_next(save):
    path = save(
        lambda x: (x[:, None] * x).sum(0, keepdim=True) * x[:, None],
        torch.ones(4),
        dynamic=({0: torch.export.Dim.AUTO},),
    )
    model = rl.load(path, device="cuda")
    with pytest.raises(rl.Error, match=r"out of memory on cuda:0.*free other tensors"):
        model(torch.ones(1 << 20))
    assert_close(model(torch.ones(3)), torch.full((3, 3), 3.0))


NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}


def test_a_plan_can_be_inspected_with_no_gpu(mixer, mixer_file):
    shown = rushlight("inspect", mixer_file, "--device=cuda", "--plan", "--source", "--json", env=NO_GPU)
    report = json.loads(shown.stdout)
    assert report["plan"] == mixer.plan(sample())
    assert report["source"] == mixer.generated_source


def test_the_command_runs_and_profiles(mixer_file, tmp_path):
    x = sample()
    given = [mixer_file, "--device=cuda", *input_options(save_tensors(tmp_path / "in.safetensors", {"x": x}))]
    rushlight("run", *given, "--allow-tf32", "--output", tmp_path / "out.safetensors")
    assert_close(load_file(tmp_path / "out.safetensors")["0"], Mixer()(x))
    report = json.loads(rushlight("bench", *given, "--runs=2", "--profile", "--json").stdout)
    assert report["device"] == "cuda:0"
    assert [step["seconds"] > 0 for step in report["profile"]["steps"]].count(True) >= 4


def test_kernel_files_are_for_the_cpu(mixer, mixer_file, tmp_path):
    with pytest.raises(rl.Error, match="code for CPUs"):
        mixer.save_kernels(tmp_path / "kernels")
    with pytest.raises(rl.Error, match="code for CPUs"):
        rl.load(mixer_file, device="cuda", kernels=tmp_path / "kernels")
    rushlight("compile", mixer_file, "--device=cuda", "--output", tmp_path / "kernels", status=2)


def test_each_missing_part_has_a_remedy(mixer_file, stand_in, tmp_path):
    def refusal(device="cuda", **environment):
        return rushlight(
            "bench", mixer_file, "--device", device, status=1, env=os.environ | environment
        ).stderr

    (tmp_path / "libcuda.so.1").touch()
    assert "install NVIDIA's driver" in refusal(LD_LIBRARY_PATH=str(tmp_path))
    assert "update it to one for 11.4" in refusal(STAND_IN_DRIVER_VERSION="11030")
    assert "check nvidia-smi" in refusal(CUDA_VISIBLE_DEVICES="")
    assert "no device cuda:2; the last is cuda:1" in refusal("cuda:2")
    assert "RUSHLIGHT_NVRTC cannot be opened" in refusal(RUSHLIGHT_NVRTC=str(tmp_path / "absent"))


def test_tf32_is_off_until_it_is_allowed():
    script = (
        "import rushlight as rl; c = rl.cuda; print(c.allows_tf32(), c.set_allow_tf32(True), c.allows_tf32())"
    )
    assert run_without_gpu(script) == "False None True\n"


def test_a_spoilt_capture_is_an_error_when_strict(mixer, stand_in, monkeypatch):
    monkeypatch.setenv("RUSHLIGHT_CUDA_STRICT", "1")
    mixer(sample())
    stand_in.spoil_next_capture()
    with pytest.raises(rl.Error, match="cuStreamEndCapture"):
        mixer(sample())


def test_a_stream_that_the_caller_captures_is_refused(mixer, stand_in):
    x = on_gpu(sample())
    with (
        rl.cuda.stream(rl.cuda.Stream()) as stream,
        stand_in.capturing(stream),
        pytest.raises(rl.Error, match="outside the capture"),
    ):
        mixer(x)


def test_the_device_may_be_pytorchs(save):
    assert rl.load(save(lambda x: x, sample()), device=torch.device("cuda")).device == "cuda:0"
