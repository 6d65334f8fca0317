"""Graphs far larger than the zoo's, which reach the bounds that keep loading and planning linear."""

import functools
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from command import rushlight

import rushlight as rl

sys.path.append(str(Path(__file__).parents[2] / "bench"))

import large_graphs


@pytest.mark.parametrize(("form", "nodes"), [("copies", 20_000), ("segments", 40_000)])
def test_a_large_graph_loads_and_runs_within_a_cap_on_cpu_time(form, nodes, tmp_path):
    """The cap is about ten times what is needed, and a fraction of what a quadratic pass takes."""
    large_graphs.write(form, nodes, tmp_path / "large.pt2")
    cap = functools.partial(resource.setrlimit, resource.RLIMIT_CPU, (25, 25))
    rushlight("bench", tmp_path / "large.pt2", "--runs=4", "--threads=1", preexec_fn=cap, timeout=300)


def run(form, nodes, folder, fuse):
    large_graphs.write(form, nodes, folder / "large.pt2")
    x = np.random.default_rng(0).random((5, large_graphs.WIDTH), np.float32)
    return x, [np.from_dlpack(each) for each in rl.load(folder / "large.pt2", fuse=fuse)([x])]


@pytest.mark.parametrize("fuse", [False, True])
def test_a_slab_with_hundreds_of_gaps(fuse, tmp_path):
    x, (found,) = run("live values", 1200, tmp_path, fuse)
    np.testing.assert_allclose(found, x * x.sum() + 400 * x.cumsum(0).cumsum(1), rtol=1e-4)


@pytest.mark.parametrize("fuse", [False, True])
def test_chains_too_long_to_fold_or_to_fuse_whole(fuse, tmp_path):
    x, (clone, cells) = run("copies", 1200, tmp_path, fuse)
    np.testing.assert_array_equal(clone, x)
    np.testing.assert_array_equal(cells, np.pad(x, ((0, 0), (399 * large_graphs.WIDTH, 0))))
