import os
import shutil
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import random_tree
from same_tree import differences
from samples import GZIP, attribute, dimensions, hdf5, netcdf, read, report, variable


def corpus_files(corpus):
    return [path for path in sorted(corpus.glob("*/*")) if h5py.is_hdf5(path)]


def oracle_can_read_copy(weld, path):
    """Only HDF5 1.12 and later read the references of 1.12 as those versions write them."""
    old_oracle = h5py.version.hdf5_version_tuple < (1, 12)
    return not (path.name == "trefer_obj.h5" and old_oracle) or "1.10." in weld("--version").stdout


def test_each_corpus_file_alone_is_the_same(weld, corpus):
    for path in corpus_files(corpus):
        if path.parent.name != "mom-tiles" or path.suffix == ".0000":
            weld("merge", "--force", "--verify", "-o", "out.h5", path)
            if oracle_can_read_copy(weld, path):
                assert differences(path, "out.h5") == [], path


def test_the_whole_corpus_nested_is_the_same(weld, any_launch, corpus):
    paths = [p for p in corpus_files(corpus) if p.parent.name != "mom-tiles" or p.suffix == ".0000"]
    any_launch("merge", "--nest", "--verify", "-o", "out.h5", *paths)
    stems = [path.name if path.suffix[1:].isdigit() else path.stem for path in paths]
    for path, stem in zip(paths, stems):
        group = stem if stems.count(stem) == 1 else f"{path.parent.name}/{stem}"
        if oracle_can_read_copy(weld, path):
            assert differences(path, "out.h5", "/" + group) == [], path


@pytest.mark.parametrize("seed", range(4))
def test_random_trees_are_the_same(any_launch, seed):
    names = [f"in{i}.h5" for i in range(4)]
    for i, name in enumerate(names):
        random_tree.write(
            name, 10 * seed + i, f"shared/top{i}", ballast=10 << 20 if i == seed else 0
        )
    nest = seed % 2
    any_launch("merge", "-o", "out.h5", *names, *["--nest"] * nest)
    for i, name in enumerate(names):
        group = f"/in{i}" if nest else ""
        assert differences(name, "out.h5", group or "/") == []
        with h5py.File(name) as a, h5py.File("out.h5") as b:
            top = f"/shared/top{i}"
            assert random_tree.orders(a[top]) == random_tree.orders(b[group + top])


def test_stored_chunks_are_unchanged(weld):
    data = np.arange(4000).reshape(40, 100)
    for name in "ab":
        hdf5(f"{name}.h5", {name: data}, chunks=(2, 100), **GZIP)
    figures = report(weld, "merge", "-o", "out.h5", "a.h5", "b.h5")
    assert (figures["chunks_copied"], figures["chunks_recoded"], figures["datasets"]) == (40, 0, 2)
    with h5py.File("out.h5") as out, h5py.File("b.h5") as b:
        assert out["b"].id.read_direct_chunk((38, 0)) == b["b"].id.read_direct_chunk((38, 0))


def test_a_scale_is_attached_to_the_outputs_own(weld):
    with h5py.File("a.h5", "w") as file:
        file["g/x"] = [1.0, 2.0]
        file["g/x"].make_scale()
        file.create_dataset("g/d", data=[3, 4]).dims[0].attach_scale(file["g/x"])
    weld("merge", "--nest", "-o", "out.h5", "a.h5")
    with h5py.File("out.h5") as file:
        assert file["a/g/d"].dims[0][0].name == "/a/g/x"


def test_variable_length_data_keeps_its_fill_value(any_launch):
    with h5py.File("a.h5", "w") as file:
        words = file.create_dataset("w", (6,), h5py.string_dtype(), chunks=(2,), fillvalue=b"none")
        words[:2] = ["xx", "yy"]
        file["s"] = h5py.SoftLink("/w")
    any_launch("merge", "-o", "out.h5", "a.h5")
    with h5py.File("out.h5", "a") as file:
        assert list(file["w"]) == [b"xx", b"yy"] + [b"none"] * 4
        assert file.get("s", getlink=True).path == "/w"


def test_equal_datasets_are_kept_once_and_unequal_ones_refused(weld):
    hdf5("a.h5", {"config": [1.0, np.nan], "events": [1, 2]})
    hdf5("b.h5", {"config": [1.0, np.nan], "events": [3, 4]})
    weld.refuses("merge", "-o", "out.h5", "a.h5", "b.h5", naming=["/events", "a.h5", "b.h5"])
    for rule, events in [("concat", [1, 2, 3, 4]), ("first", [1, 2]), ("last", [3, 4])]:
        weld("merge", "--force", "-o", "out.h5", "a.h5", "b.h5", "--rule", f"/events={rule}")
        assert (read("events"), len(read("config"))) == (events, 2)


def test_a_group_and_a_dataset_of_one_path_conflict(weld):
    hdf5("a.h5", {"x/y": 1})
    hdf5("b.h5", {"x": 2})
    weld.refuses("merge", "-o", "out.h5", "a.h5", "b.h5", naming=["/x", "group", "dataset"])
    weld("merge", "-o", "out.h5", "a.h5", "b.h5", "--rule", "/x=last")
    assert read("x") == 2


def test_the_first_attribute_stands_and_the_other_is_kept(weld):
    hdf5("a.h5", attrs={"@title": "one"})
    hdf5("b.h5", attrs={"@title": "two"})
    assert "/@title" in weld("merge", "-o", "out.h5", "a.h5", "b.h5").stderr
    assert attribute("@title") == "one"
    assert '"two"' in weld("info", "out.h5").stdout


def test_merged_netcdf_keeps_each_files_dimensions(any_launch):
    netcdf("a.nc", {"u": ("time x", np.ones((2, 3))), "x": ("x", [1, 2, 3])})
    netcdf("b.nc", {"v": ("y z", np.ones((2, 3))), "x": ("x", [1, 2, 3]), "w": ("x", [4, 5, 6])})
    any_launch("merge", "-o", "out.nc", "a.nc", "b.nc")
    assert (dimensions("u"), dimensions("v")) == ({"time": 2, "x": 3}, {"y": 2, "z": 3})
    assert (dimensions("w"), variable("w")) == ({"x": 3}, [4, 5, 6])
    any_launch("merge", "--nest", "-o", "nested.nc", "a.nc", "b.nc")
    assert dimensions("b/v", "nested.nc") == {"y": 2, "z": 3}


def test_corpus_netcdf_files_open_in_netcdf_when_nested(weld, corpus):
    def shapes(group):
        own = {name: (v.dimensions, v.shape) for name, v in group.variables.items()}
        return own, {name: shapes(child) for name, child in group.groups.items()}

    paths = [p for p in corpus.glob("ne[tm]*/*") if p.suffix.startswith(".nc")]
    weld("merge", "--nest", "-o", "out.nc", *paths)
    with netCDF4.Dataset("out.nc", "a") as out:
        for path in paths:
            with netCDF4.Dataset(path) as source:
                assert shapes(out[path.stem]) == shapes(source), path


def test_include_brings_coordinates_and_exclude_drops_groups(weld):
    grid = {"coordinates": "lat"}
    netcdf(
        "a.nc",
        {"x": ("x", [1, 2]), "lat": ("x", [5, 6]), "u": ("x", [3, 4], grid), "v": ("y", [0])},
    )
    weld("merge", "-o", "out.nc", "a.nc", "--include", "/u")
    with netCDF4.Dataset("out.nc") as file:
        assert (set(file.variables), set(file.dimensions)) == ({"x", "lat", "u"}, {"x"})
    hdf5("b.h5", {"keep/a": 1, "keep/b": 2, "drop/c": 3})
    weld("merge", "-o", "out.h5", "b.h5", "--exclude", "/drop", "--exclude", "*/b")
    with h5py.File("out.h5") as file:
        assert (list(file), list(file["keep"])) == (["keep"], ["a"])
    weld.refuses("merge", "-o", "none.h5", "b.h5", "--include", "/nothing", naming=["/nothing"])


def test_nest_names_come_from_files_and_then_folders(weld):
    for name in ["r1/out.h5", "r2/out.h5", "r2/o.nc.0001", "r2/x.tar.h5"]:
        hdf5(name, {"d": 1})
    weld("merge", "--nest", "-o", "out.h5", "r1", "r2")
    assert [read(f"{group}/d") for group in ["r1/out", "r2/out", "o.nc.0001", "x.tar"]] == [1] * 4


def test_external_links_reach_their_targets_from_another_folder(weld):
    hdf5("in/target.h5", {"d": 7})
    with h5py.File("in/a.h5", "w") as file:
        file["far"] = h5py.ExternalLink("target.h5", "/d")
    os.mkdir("elsewhere")
    weld("merge", "-o", "elsewhere/out.h5", "in/a.h5")
    assert read("far", "elsewhere/out.h5") == 7


def test_external_storage_becomes_real_and_must_be_whole(weld):
    os.mkdir("in")
    Path("in/raw").write_bytes(np.arange(4, dtype="i4").tobytes())
    with h5py.File("in/a.h5", "w") as file:
        file.create_dataset("d", (4,), "i4", external=[("raw", 0, 16)])
    weld("merge", "-o", "out.h5", "in/a.h5")
    os.truncate("in/raw", 8)
    weld.refuses("merge", "-o", "other.h5", "in/a.h5", naming=["raw", "truncated"])
    shutil.rmtree("in")
    assert read("d") == [0, 1, 2, 3]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_huge_sparse_dataset_costs_only_its_chunks(weld, libver):
    places = [tuple(p) for p in np.random.default_rng(1).integers(0, 10**6, (300, 2))]
    with h5py.File("a.h5", "w", libver=libver) as file:
        sparse = file.create_dataset("d", (10**6,) * 2, "i4", chunks=(4, 4), maxshape=(None, None))
        for place in places:
            sparse[place] = 5
    assert report(weld, "merge", "--verify", "-o", "out.h5", "a.h5")["chunks_copied"] == 300
    with h5py.File("out.h5") as file:
        assert [file["d"][place] for place in places] == [5] * 300


def test_many_writers_leave_a_file_that_hdf5_can_change(weld):
    for i in range(6):
        random_tree.write(f"in{i}.h5", i, f"top{i}")
    weld("merge", "-j", 4, "-o", "out.h5", *sorted(Path().glob("in*")))
    with h5py.File("out.h5", "a") as file:
        del file["top0"]
        for i in range(200):
            file[f"top1/new{i}"] = np.arange(i)
    for i in range(1, 6):
        assert differences(f"in{i}.h5", "out.h5") == []


def test_large_chunks_start_on_the_boundary(weld):
    hdf5("a.h5", {"d": np.ones((20, 50000))}, chunks=(1, 50000))
    weld("merge", "--align", "64K", "-j", 2, "-o", "out.h5", "a.h5")
    with h5py.File("out.h5") as file:
        assert {file["d"].id.get_chunk_info(i).byte_offset % 65536 for i in range(20)} == {0}


@pytest.mark.parametrize("compress", ["none", "gzip:6", "zstd:3"])
def test_layout_can_be_chosen(weld, compress):
    data = np.arange(6000.0).reshape(60, 100)
    hdf5("a.h5", {"d": data, "scalar": 1})
    weld("merge", "--verify", "-o", "mid.h5", "a.h5", "--chunks", "7,30", "--compress", compress)
    weld("merge", "-o", "out.h5", "mid.h5", "--chunks", "7,30", "--compress", "gzip:1")
    with h5py.File("out.h5") as file:
        assert (file["d"].chunks, file["d"].compression) == ((7, 30), "gzip")
        assert (file["d"][()] == data).all()


def test_strings_survive_beside_a_dataset_that_writers_share(weld):
    """HDF5 writes its heap of strings as raw data: here, while it enters the others' chunks."""
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=np.arange(1 << 21), chunks=(128,))
        for i in range(8):
            file.create_dataset(f"z{i}", data=i).attrs["text"] = str(i)
    # Which writer gets which task is a matter of timing.
    for _ in range(20):
        weld("merge", "--force", "-j", 2, "--include", "/", "-o", "out.h5", "a.h5")
        with h5py.File("out.h5") as file:
            assert [file[f"z{i}"].attrs["text"] for i in range(8)] == list("01234567")
