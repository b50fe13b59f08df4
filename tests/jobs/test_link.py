import os
import resource
import shutil

import h5py
import numpy as np
import pytest
from samples import GZIP, dimensions, hdf5, netcdf, read, report, variable


def pieces(count=2, **how):
    return [
        hdf5(f"set/p{i:03}.h5", {"d": np.full((2, 3), i), f"own/g{i}/x": i}, **how)
        for i in range(count)
    ]


@pytest.mark.parametrize(
    "job", [["concat"], ["stack"], ["tile", "--grid", "1x2"], ["concat", "--slice", "1=::2"]]
)
def test_a_master_reads_as_the_copy_does_after_a_move(weld, job):
    arguments = [*job, *pieces(), "--exclude", "/own"]
    weld(*arguments, "-o", "out.h5")
    weld(*arguments, "--link", "--verify", "-o", "set/master.h5")
    os.rename("set", "moved%")
    with h5py.File("moved%/master.h5") as file:
        assert file["d"].is_virtual
    assert read("d", "moved%/master.h5") == read("d")


def test_a_merged_master_has_links_below_shared_groups(weld):
    weld("merge", "--link", "-o", "master.h5", *pieces(), "--rule", "/d=last")
    with h5py.File("master.h5") as file:
        assert isinstance(file.get("own", getlink=True), h5py.HardLink)
        assert file.get("own/g1", getlink=True).filename == "set/p001.h5"
    weld("merge", "--follow", "--verify", "-o", "out.h5", "master.h5")
    shutil.rmtree("set")
    assert (read("own/g1/x"), read("d")) == (1, [[1] * 3] * 2)


@pytest.mark.parametrize("job", ["concat", "merge"])
def test_netcdf_reads_a_master(weld, job):
    for i in range(2):
        name = "v" if job == "concat" else f"v{i}"
        netcdf(f"{i}.nc", {"x": ("x", [1, 2]), name: ("time x", [[i, i]])})
    weld(job, "--link", "-o", "out.nc", "0.nc", "1.nc")
    assert variable(name) == ([[0, 0], [1, 1]] if job == "concat" else [[1, 1]])
    assert list(dimensions(name)) == ["time", "x"]


def test_values_that_need_converting_cannot_be_linked(weld):
    names = [hdf5("a.h5", {"d": [1]}), hdf5("b.h5", {"d": [2.5]})]
    weld.refuses("concat", "--link", "-o", "out.h5", *names, naming=["/d", "--link"])


def test_flattening_copies_chunks_and_misses_no_source(weld):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    weld(
        "concat",
        "--link",
        "-o",
        "master.h5",
        *pieces(100, chunks=(2, 3), **GZIP),
        "--exclude",
        "/own",
    )
    assert report(weld, "merge", "-o", "out.h5", "master.h5")["chunks_copied"] == 100
    weld("sum", "-o", "sum.h5", "master.h5", preexec_fn=few_descriptors)
    os.remove("set/p077.h5")
    weld.refuses(
        "merge", "-o", "other.h5", "master.h5", naming=["p077.h5"], preexec_fn=few_descriptors
    )
    assert "p077.h5" in weld("merge", "-o", "other.h5", "master.h5", "--missing", "fill").stderr
    shutil.rmtree("set")
    assert read("d") == read("d", "sum.h5") == [[i // 2] * 3 for i in range(200)]


def test_interleaved_sources_in_the_same_file_survive_a_rename(weld):
    with h5py.File("a.h5", "w") as file:
        layout = h5py.VirtualLayout((7,), "f8")
        for start, name in enumerate(["even", "odd"]):
            file[name] = np.arange(start, 6, 2)
            layout[start:6:2] = h5py.VirtualSource(".", name, (3,))
        file.create_virtual_dataset("all", layout, fillvalue=-1)
    os.rename("a.h5", "b.h5")
    weld("merge", "--verify", "-o", "out.h5", "b.h5")
    assert read("all") == [0, 1, 2, 3, 4, 5, -1]


def test_a_dangling_external_link_cannot_be_followed(weld):
    hdf5("data_1.h5", {"frames": [1, 2]})
    with h5py.File("master.h5", "w") as file:
        for i in (1, 2):
            file[f"entry/data_{i}"] = h5py.ExternalLink(f"data_{i}.h5", "/frames")
    job = ["merge", "--follow", "-o", "out.h5", "master.h5"]
    weld.refuses(*job, naming=["data_2.h5", "--missing"])
    weld(*job, "--missing", "skip")
    with h5py.File("out.h5") as file:
        assert (list(file["entry"]), list(file["entry/data_1"])) == (["data_1"], [1, 2])


def test_circular_external_links_end(weld, corpus):
    weld(
        "merge",
        "--follow",
        "--missing",
        "skip",
        "-o",
        "out.h5",
        corpus / "hdf5-tools/textlinksrc.h5",
    )
    with h5py.File("out.h5") as file:
        assert all(not isinstance(file.get(name, getlink=True), h5py.ExternalLink) for name in file)
        assert len(file) > 0
