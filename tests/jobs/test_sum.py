import os
from pathlib import Path

import h5py
import numpy as np
import pytest
import random_tree
from samples import GZIP, attribute, contents, hdf5, netcdf, read, report, variable

PAIR = ["sum", "-o", "out.h5", "a.h5", "b.h5"]


def test_integers_widen_and_overflow_is_refused(weld):
    for name in "ab":
        hdf5(f"{name}.h5", {"d": np.int16([30000]), "big": np.int64([2**62]), "title": "run"})
    weld.refuses(*PAIR, naming=["/big", "overflow"])
    weld.refuses(*PAIR, "--exclude", "/big", "--type", "int16", naming=["/d", "overflow"])
    weld(*PAIR, "--exclude", "/big")
    assert (read("d"), read("title")) == ([60000], b"run")
    weld("sum", "--append", "-o", "total.h5", "a.h5")
    weld.refuses(
        "sum", "--append", "--allow-repeats", "-o", "total.h5", "b.h5", naming=["overflow"]
    )


@pytest.mark.parametrize("kind", ["f4", "i2"])
def test_missing_values_do_not_count(any_launch, kind):
    for name, values in [("a", [1, -9, -9]), ("b", [2, 5, -9])]:
        netcdf(
            f"{name}.nc",
            {"v": ("x", np.array(values, kind), {"_FillValue": -9}), "x": ("x", [7, 8, 9])},
        )
    any_launch("sum", "--verify", "-o", "out.nc", "a.nc", "b.nc")
    assert (variable("v"), variable("x")) == ([3, 5, None], [7, 8, 9])


def test_packed_values_are_unpacked_first(weld):
    for name in "ab":
        netcdf(
            f"{name}.nc",
            {
                "v": (
                    "x",
                    np.int16([4, 99]),
                    {"scale_factor": 0.5, "add_offset": 1.0, "valid_max": np.int16(9)},
                )
            },
        )
    weld("sum", "-o", "out.nc", "a.nc", "b.nc")
    assert (variable("v"), attribute("v@valid_max", "out.nc")) == ([6, None], None)


def test_rules_give_means_extremes_and_summed_attributes(weld):
    for name, mean, count in [("a", 1, 1), ("b", 4, 2)]:
        data = {
            "mean": [mean],
            "plain": [mean],
            "n": count,
            "low": [mean],
            "high": [mean],
            "m": [mean, mean],
            "w": [count, 0],
        }
        hdf5(f"{name}.h5", data, {"@n_sim": 10 * count})
    assert "n_sim" in weld(*PAIR).stderr
    rules = ["/mean=mean:/n", "/plain=mean", "/low=min", "/high=max", "/@n_sim=sum", "/m=mean:w"]
    weld(*PAIR, "--force", "--verify", *(f"--rule={rule}" for rule in rules))
    assert [read(path) for path in ["mean", "plain", "n", "low", "high"]] == [
        [3],
        [2.5],
        3,
        [1],
        [4],
    ]
    assert (attribute("@n_sim"), read("m")[0]) == (30, 3)


def test_bin_edges_are_kept_once(weld):
    hdf5("a.h5", {"edges": [0, 1, 2], "counts": [1, 2]})
    hdf5("b.h5", {"edges": [0, 2, 4], "counts": [1, 2]})
    weld.refuses(*PAIR, "--rule", "/edges=same", naming=["/edges"])
    hdf5("b.h5", {"edges": [0, 1, 2], "counts": [3, 4]})
    weld(*PAIR, "--rule", "/edges=same")
    assert (read("edges"), read("counts")) == ([0, 1, 2], [4, 6])


def test_compounds_add_member_by_member(weld):
    for name in "ab":
        hdf5(
            f"{name}.h5",
            {
                "d": np.array(
                    [(100, [1.5, 2], b"x")], [("n", "i1"), ("e", "f4", (2,)), ("id", "S1")]
                )
            },
        )
    weld(*PAIR)
    ((count, energies, label),) = read("d")
    assert (count, list(energies), label) == (200, [3, 4], b"x")


@pytest.mark.parametrize("seed", range(8))
def test_random_parts_match_a_plain_sum_for_any_processes(weld, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(int(n) for n in rng.integers(5, 30, 1 + seed % 3))
    wanted, names = np.zeros(shape), []
    for i in range(5):
        start = [int(rng.integers(0, n)) for n in shape]
        part = rng.standard_normal([int(rng.integers(1, n - s + 1)) for n, s in zip(shape, start)])
        wanted[tuple(slice(s, s + n) for s, n in zip(start, part.shape))] += part
        names.append(
            hdf5(f"{i}.h5", {"d": part}, {"@at": start}, **random_tree.storage(rng, part.shape))
        )
    where = ["--offset-attr", "at", "--shape", ",".join(map(str, shape))]
    weld("sum", "--verify", "-j", 1 + seed % 4, "-o", "out.h5", *names, *where)
    for name in names:
        weld("sum", "--append", "-o", "grown.h5", name, *where)
    assert read("d") == read("d", "grown.h5") == wanted.tolist()


def test_sparse_runs_in_terabyte_datasets_stay_small(weld):
    for run in range(3):
        with h5py.File(f"{run}.h5", "w") as file:
            for name in ("flux", "hits"):
                data = file.create_dataset(name, (6800,) * 3, "f8", chunks=(32,) * 3)
                data[5, 5, 5] = data[6799, 2000 * run, 17] = 1 + run
        assert (
            report(weld, "sum", "--append", "--verify", "-o", "out.h5", f"{run}.h5")[
                "chunks_recoded"
            ]
            == 4
        )
    assert os.path.getsize("out.h5") < 4 << 20
    with h5py.File("out.h5") as file:
        assert (file["flux"][5, 5, 5], file["hits"][6799, 4000, 17]) == (6, 3)


def test_appends_reuse_the_space_of_replaced_chunks(weld):
    rng = np.random.default_rng(0)
    names = [
        hdf5(f"{i:02}.h5", {"d": rng.poisson(2, (8, 128, 128))}, chunks=(1, 128, 128), **GZIP)
        for i in range(16)
    ]
    weld("sum", "-o", "once.h5", *names)
    for name in names:
        weld("sum", "--append", "-o", "out.h5", name)
    assert contents("out.h5") == contents("once.h5")
    assert os.path.getsize("out.h5") < 2.2 * os.path.getsize("once.h5")


@pytest.mark.parametrize("how", [{}, dict(chunks=(2,), **GZIP)])
def test_a_run_counts_once_in_another_programs_file(weld, how):
    hdf5("out.h5", {"d": np.float32([1, 1, 1]), "notes": "mine"}, **how)
    hdf5("run.h5", {"d": [1.0, 2.0, 3.0]})
    job = ["sum", "--append", "-o", "out.h5", "run.h5"]
    assert "rebuilt" not in weld(*job).stderr
    assert "skipped run.h5" in weld(*job).stderr
    Path("copy.h5").write_bytes(Path("run.h5").read_bytes())
    weld.refuses(*job[:-1], "copy.h5", naming=["--allow-repeats"])
    hdf5("run.h5", {"d": [10.0, 10.0, 10.0]})
    weld(*job)
    assert (read("d"), read("notes")) == ([12, 13, 14], b"mine")
