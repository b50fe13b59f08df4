import json
import os
import subprocess

import h5py
import numpy as np
import pytest
from program import BUILD
from samples import GZIP, attribute, hdf5


def run(program, ranks, *arguments, check=True):
    if not (BUILD / program).exists():
        pytest.skip(f"{program} was not built")
    command = ["mpiexec", "-n", ranks, BUILD / program, *arguments]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert not check or (result.returncode, result.stderr) == (0, "")
    return result.stdout


def field(*shape):
    """Each element's indexes, as its digits in base 100."""
    return sum(100.0**power * index for power, index in enumerate(np.indices(shape)[::-1]))


def check_random_dumps():
    steps = field(50, 13, 40, 37)
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["fields/steps"], steps)
        assert np.array_equal(file["latest"], steps[-1])
        assert np.array_equal(file["total"], steps[::2].sum(0))
        assert (file["fields/steps"].attrs["last"], file["fields/steps"].compression) == (
            49,
            "gzip",
        )


@pytest.mark.parametrize("ranks", range(1, 10))
def test_random_decompositions_give_the_global_array(ranks):
    assert run("tests/put_scenarios", ranks, "random", "out.h5", ranks).split() == ["ok"] * max(
        1, ranks - 1
    )
    check_random_dumps()


def test_puts_reach_a_daemon(daemon):
    assert run("tests/put_scenarios", 1, "random", "out.h5", 0, daemon) == "ok\n"
    check_random_dumps()
    assert "exists" in run("tests/put_scenarios", 1, "random", "out.h5", 0, daemon)


@pytest.mark.parametrize(
    "fault, place",
    [
        ("gap", "gap at (0, 7, 0)"),
        ("disagreement", "at (1, 0, 0, 0)"),
        ("shape", "(13, 40, 38)"),
        ("type", "int64"),
        ("outside", "axis 2"),
    ],
)
def test_a_bad_dump_fails_on_every_rank_and_changes_nothing(fault, place):
    lines = run("tests/put_scenarios", 4, fault, "out.h5", 2).splitlines()
    assert len(lines) == 3 and all(
        line.startswith("out.h5: /d: ") and place in line for line in lines
    ), lines
    with h5py.File("out.h5") as file:
        assert (list(file), file["d"].shape[0], os.listdir()) == (["d"], 1, ["out.h5"])


@pytest.mark.parametrize("fault", ["death", "desertion"])
def test_a_lost_rank_leaves_the_last_dump(weld, fault):
    said = run("tests/put_scenarios", 4, fault, "out.h5", 2, check=False)
    assert fault == "death" or said.count("without committing") == 2
    with h5py.File("out.h5", locking=False) as file:
        assert np.array_equal(file["d"], field(1, 13, 40, 37))
    weld("recover", "out.h5")
    assert os.listdir() == ["out.h5"]


@pytest.mark.parametrize("program", ["dump_field", "dump_field_fortran"])
def test_the_dump_examples(program):
    said = run(f"examples/{program}", 4, "out.h5")
    assert not said or json.loads(said)["readers"] == 3
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["fields/rho"], field(3, 12, 6, 8))
        assert file["fields/rho"].chunks == (1, 4, 6, 8)
    assert attribute("fields/rho@units") == b"kg m-3"


@pytest.mark.parametrize("compress", ["none", "gzip:1"])
def test_the_items_example(weld, compress):
    hdf5("cells.h5", {f"c{i}/points": np.full((i % 4, 3), i, "f4") for i in range(100)})
    weld("pack", "-o", "packed.h5", "cells.h5", "--compress", compress)
    lines = sorted(
        run(
            "examples/read_items", 2, "packed.h5", "points", "/c99", "c1", "/c10", "/c4"
        ).splitlines()
    )
    assert [int(line.split()[-1]) for line in lines] == [9 * 99 + 6 * 10, 3]


@pytest.mark.parametrize("how", [{}, dict(chunks=(7,), **GZIP)])
def test_the_members_example(how):
    rows = np.zeros(100, [("a", "i4"), ("b", "i4"), ("c", "i4"), ("d", "f4", (5,))])
    rows["b"], rows["d"][:, 4] = np.arange(100), 1000
    lines = sorted(
        run("examples/read_members", 2, hdf5("a.h5", {"t": rows}, **how), "t", 100).splitlines()
    )
    assert lines == ["rank 0: fast, sum 51225", "rank 1: fast, sum 53725"]


def test_only_weld_symbols_are_exported():
    for library, option in [("libh5weld.so", "--dynamic"), ("libh5weld.a", "--extern-only")]:
        listing = subprocess.check_output(
            ["nm", "--defined-only", option, BUILD / library], text=True
        )
        names = [line.split()[-1] for line in listing.splitlines() if len(line.split()) == 3]
        assert "weld_read" in names and [name for name in names if "weld_" not in name] == []
