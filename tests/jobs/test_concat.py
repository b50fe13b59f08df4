import h5py
import netCDF4
import numpy as np
import pytest
import tables
from samples import GZIP, attribute, dimensions, hdf5, netcdf, read, report, variable

PAIR = ["concat", "-o", "out.nc", "a.nc", "b.nc"]
PLAIN = ["concat", "-o", "out.h5", "a.h5", "b.h5"]
DAYS = {"units": "days since 2000-01-01"}


def two(first, second):
    """Files a.nc and b.nc, whose v(time) is (values, attributes)."""
    for name, (values, own) in zip("ab", [first, second]):
        netcdf(f"{name}.nc", {"v": ("time", values, own)})


@pytest.mark.parametrize(
    "first, second, joined",
    [
        (
            (np.int16([100]), {"scale_factor": 0.1}),
            (np.int16([100]), {"scale_factor": 0.5, "add_offset": 1.0}),
            [10, 51],
        ),
        (
            ([1.0, -999], {"_FillValue": -999.0}),
            ([-1.0, -999], {"_FillValue": -1.0}),
            [1, None, None, -999],
        ),
        (
            (np.int16([-1, -999]), {"_FillValue": -999}),
            (np.int16([-1, -999]), {"_FillValue": -1}),
            [-1, None, None, -999],
        ),
        ((np.int32([1]), {}), ([2.7], {}), [1, 2.7]),
        ((np.int32([1, -2147483647]), {}), (np.int64([2**40]), {}), [1, None, 2**40]),
        ((np.int8([-1]), {"_Unsigned": "true"}), (np.int8([-1]), {}), [255, -1]),
        (([1.0, 9], {"valid_max": 5.0}), ([9.0], {"valid_max": 10.0}), [1, None, 9]),
        (([1.0], {"units": "K"}), ([2.0], {"units": "kelvin"}), [1, 2]),
        (([0], DAYS), ([0], {"units": "days since 2000-01-02"}), [0, 1]),
        (
            ([0], DAYS | {"calendar": "noleap"}),
            ([0], {"units": "day since 2001-1-1 12:00", "calendar": "365_day"}),
            [0, 365.5],
        ),
        (
            (np.array(["xx", "yy"], object), {}),
            (np.array(["aa", "bb"], object), {}),
            ["xx", "yy", "aa", "bb"],
        ),
    ],
)
def test_values_keep_their_meaning(weld, first, second, joined):
    two(first, second)
    weld(*PAIR, "--verify")
    assert variable("v") == joined


@pytest.mark.parametrize(
    "name, first, second", [("units", "K", "degC"), ("calendar", "noleap", "360_day")]
)
def test_other_meanings_are_refused(weld, name, first, second):
    two(([280.0], {name: first}), ([7.0], {name: second}))
    weld.refuses(*PAIR, naming=[name, "/v", "b.nc"])
    weld(*PAIR, "--rule", f"/v@{name}=first")


def test_flags_are_matched_by_meaning(weld):
    def flags(words):
        return np.int8([0, 1]), {"flag_values": np.int8([0, 1]), "flag_meanings": words}

    two(flags("sea land"), flags("land ice"))
    weld(*PAIR)
    assert (variable("v"), attribute("v@flag_meanings", "out.nc")) == (
        [0, 1, 1, 2],
        b"sea land ice",
    )


def test_bounds_follow_their_coordinates_epoch(weld):
    for name, day in [("a", 1), ("b", 2)]:
        own = {"units": f"days since 2000-01-0{day}", "bounds": "edges"}
        netcdf(f"{name}.nc", {"time": ("time", [0.5], own), "edges": ("time two", [[0.0, 1.0]])})
    weld(*PAIR)
    assert (variable("time"), variable("edges")) == ([0.5, 1.5], [[0, 1], [1, 2]])


def test_strings_widen_and_enums_go_by_name(weld):
    for name, text, members in [
        ("a", b"abc", {"ON": 0, "OFF": 1}),
        ("b", b"abcdef", {"OFF": 0, "ON": 1, "NEW": 2}),
    ]:
        state = np.array([0, 1], h5py.enum_dtype(members, "i1"))
        hdf5(
            f"{name}.h5",
            {
                "text": np.array([text]),
                "state": state,
                "order": np.array([1], "<>"[name == "b"] + "i4"),
            },
        )
    weld(*PLAIN)
    assert (read("text"), read("state"), read("order")) == (
        [b"abc", b"abcdef"],
        [0, 1, 1, 0],
        [1, 1],
    )


def test_coordinates_are_kept_once_and_must_be_equal(weld):
    def month(name, x):
        netcdf(
            name,
            {"x": ("x", x), "dz": ("x", [5, 6]), "u": ("time x", np.ones((2, 2)))},
            unlimited=(),
        )

    month("a.nc", [1.0, 2.0])
    month("b.nc", [2.0, 1.0])
    weld.refuses(*PAIR, naming=["/x", "a.nc", "b.nc"])
    month("b.nc", [1 + 1e-14, 2.0])
    weld.refuses(*PAIR, naming=["/x", "1.00000000000001", "--tolerance"])
    weld(*PAIR, "--tolerance", "1e-12")
    assert (dimensions("u"), variable("x"), variable("dz")) == ({"time": 4, "x": 2}, [1, 2], [5, 6])
    with netCDF4.Dataset("out.nc") as file:
        assert file["u"].ncattrs() == []


@pytest.mark.parametrize(
    "overlap, values", [("last", [1, 1, 2, 2]), ("first", [1, 1, 1, 2]), ("keep", [1, 1, 1, 2, 2])]
)
def test_overlapping_records_need_a_choice(weld, overlap, values):
    netcdf("a.nc", {"time": ("time", [0, 1, 2], DAYS), "v": ("time", [1, 1, 1])})
    netcdf("b.nc", {"time": ("time", [2, 3], DAYS), "v": ("time", [2, 2])})
    weld.refuses(*PAIR, naming=["/time", "--overlap", "--sort"])
    weld(*PAIR, "--overlap", overlap)
    assert variable("v") == values


def test_inputs_can_be_sorted_by_a_coordinate(weld):
    netcdf("a.nc", {"time": ("time", [0], {"units": "days since 2001-01-01"})})
    netcdf("b.nc", {"time": ("time", [5], DAYS)})
    weld.refuses(*PAIR, naming=["--sort"])
    weld(*PAIR, "--sort", "/time")
    assert variable("time") == [5, 366]


def test_names_in_a_shells_order_are_refused(weld):
    names = [hdf5(f"f{i}.h5", {"d": [i]}) for i in (1, 10, 2)]
    weld.refuses("concat", "-o", "out.h5", *names, naming=["--sort name", "--sort given"])
    for sort, values in [("name", [1, 2, 10]), ("given", [1, 10, 2])]:
        weld("concat", "--force", "-o", "out.h5", *names, "--sort", sort)
        assert read("d") == values


def test_a_missing_variable_is_refused_filled_or_skipped(weld):
    netcdf("a.nc", {"u": ("time", [1.0]), "v": ("time", [2.0])})
    netcdf("b.nc", {"u": ("time", [3.0, 4.0])})
    weld.refuses(*PAIR, naming=["/v", "b.nc", "--missing"])
    assert "filled /v" in weld(*PAIR, "--missing", "fill").stderr
    assert variable("v") == [2, None, None]
    weld(*PAIR, "--force", "--missing", "fill", "--fill", "/v=-1")
    assert variable("v") == [2, -1, -1]
    weld(*PAIR, "--force", "--missing", "skip")
    with netCDF4.Dataset("out.nc") as file:
        assert list(file.variables) == ["u"]


def test_only_misaligned_chunks_are_recoded(any_launch):
    hdf5("a.h5", {"d": np.arange(365.0)}, chunks=(61,), **GZIP)
    hdf5("b.h5", {"d": np.arange(365.0, 731)}, chunks=(61,), **GZIP)
    figures = report(any_launch, *PLAIN)
    assert read("d") == list(range(731))
    assert (figures["chunks_copied"], figures["chunks_recoded"]) == (5, 7)
    assert figures["recoded"] == [{"path": "/d", "reason": "chunks do not line up"}]


def test_aligned_columns_must_have_one_length(weld):
    hdf5("a.h5", {"t/x": [1, 2, 3], "t/y": [1, 2]})
    hdf5("b.h5", {"t/x": [4], "t/y": [5]})
    weld.refuses(*PLAIN, "--aligned", "/t", naming=["a.h5", "/t/x", "/t/y"])
    assert "skipped" in weld(*PLAIN, "--aligned", "/t", "--missing", "skip").stderr
    assert (read("t/x"), read("t/y")) == ([4], [5])


def test_index_columns_are_shifted_alike(weld):
    for name in "ab":
        hdf5(f"{name}.h5", {"events/id": [0, 1], "hits/id": [1, 1, 0]})
    weld(*PLAIN, "--rule", "*/id=offset:/events/id")
    assert (read("events/id"), read("hits/id")) == ([0, 1, 2, 3], [1, 1, 0, 3, 3, 2])


def test_no_records_give_a_valid_empty_file(weld):
    two((np.zeros(0), {}), (np.zeros(0), {}))
    weld(*PAIR)
    assert dimensions("v") == {"time": 0}


def test_a_short_variable_is_padded_to_its_dimension(weld):
    for name in "ab":
        netcdf(f"{name}.nc", {"u": ("time", [1.0, 2.0]), "v": ("time", [3.0])})
    weld(*PAIR)
    assert variable("v") == [3, None, 3, None]


def test_region_references_move_with_their_rows(weld):
    for name, rows in [("a", [1, 2, 3]), ("b", [4, 5, 6])]:
        with h5py.File(f"{name}.h5", "w") as file:
            file["d"] = rows
            file.create_dataset("r", data=[file["d"].regionref[1:]], dtype=h5py.regionref_dtype)
    weld(*PLAIN)
    with h5py.File("out.h5") as file:
        assert [list(file["d"][region]) for region in file["r"]] == [[2, 3], [5, 6]]


def test_a_pytables_index_is_dropped(weld):
    for name, keys in [("a", [1, 2]), ("b", [3, 1])]:
        with tables.open_file(f"{name}.h5", "w") as file:
            table = file.create_table("/", "t", np.array([(k,) for k in keys], [("k", "i4")]))
            table.cols.k.create_index()
    weld(*PLAIN)
    assert attribute("t@NROWS") == 4
    with tables.open_file("out.h5") as file:
        assert len(file.root.t.read_where("k == 3")) == 1


def snapshot(name, number, gas, stars, **changes):
    header = dict(
        NumPart_ThisFile=np.int32([gas, 0, 0, 0, stars]), NumPart_Total=np.uint32([4, 0, 0, 0, 1])
    )
    header |= dict(NumFilesPerSnapshot=2, ThisFile=number, Time=1.0) | changes
    data = {
        "PartType0/ID": np.arange(gas),
        "Cells/Files/PartType0": [0, 1],
        "Cells/OffsetsInFile/PartType0": [0, 0],
    }
    data |= {"Cells/Counts/PartType0": [2, 2]} | (
        {"PartType4/ID": np.arange(stars)} if stars else {}
    )
    hdf5(name, data, {f"Header@{key}": value for key, value in header.items()})


def test_a_snapshots_header_and_cells_are_brought_up_to_date(weld):
    snapshot("a.h5", 0, 2, 0)
    weld.refuses("concat", "-o", "out.h5", "a.h5", naming=["NumFilesPerSnapshot"])
    snapshot("b.h5", 1, 2, 1, Time=2.0)
    weld.refuses(*PLAIN, naming=["Time"])
    snapshot("b.h5", 1, 2, 1)
    weld(*PLAIN)
    assert (attribute("Header@NumPart_ThisFile"), attribute("Header@NumFilesPerSnapshot")) == (
        [4, 0, 0, 0, 1],
        1,
    )
    assert (read("Cells/OffsetsInFile/PartType0"), read("Cells/Files/PartType0")) == (
        [0, 2],
        [0, 0],
    )
    assert (read("PartType4/ID"), read("Cells/Counts/PartType0")) == ([0], [2, 2])


def test_partition_keys_number_the_rows_of_spill(weld):
    hdf5("a.h5", {"spill/evt": [[5], [7]], "g/evt": [[7], [7]]})
    hdf5("b.h5", {"spill/evt": [[5], [9]], "g/evt": [[5]]})
    for name in ["a.h5", "b.h5"]:
        weld("concat", "--append", "-o", "out.h5", name, "--partition-key", "evt")
    assert (read("spill/evt.seq"), read("g/evt.seq")) == ([[0], [1], [2], [3]], [[1], [1], [2]])


def test_a_filter_that_is_not_installed_matters_only_for_recoding(weld):
    for name, rows in [("a", 4), ("b", 4), ("c", 3)]:
        with h5py.File(f"{name}.h5", "w") as file:
            unknown = file.create_dataset(
                "d", (rows,), "i4", chunks=(2,), compression=32123, allow_unknown_filter=True
            )
            for start in (0, 2):
                unknown.id.write_direct_chunk((start,), name.encode() * 3)
    weld(*PLAIN, "--verify")
    with h5py.File("out.h5") as file:
        assert file["d"].id.read_direct_chunk((6,)) == (0, b"bbb")
    weld.refuses(
        "concat", "-o", "other.h5", "c.h5", "a.h5", naming=["/d", "32123", "not installed"]
    )


@pytest.mark.parametrize(
    "how", [dict(compression="lzf"), dict(compression="szip"), dict(scaleoffset=0)]
)
def test_other_filters_are_recoded_through_hdf5(weld, how):
    hdf5("a.h5", {"d": np.arange(100) // 9}, chunks=(64,), **how)
    hdf5("b.h5", {"d": np.arange(100, 300) // 9}, chunks=(64,), **how)
    weld(*PLAIN)
    assert read("d") == [i // 9 for i in range(300)]


def test_nova(any_launch, corpus):
    inputs = sorted(corpus.glob("nova/sample*"))
    any_launch("concat", "--verify", "-o", "out.h5", *inputs, "--partition-key", "evt")
    files = [h5py.File(path) for path in inputs]
    with h5py.File("out.h5") as out:
        for name, group in files[0].items():
            for column in group:
                assert np.array_equal(
                    out[name][column], np.concatenate([f[name][column] for f in files])
                )
            keys, before = [], 0
            for file in files:
                rows = {event: before + row for row, event in enumerate(file["spill/evt"][:, 0])}
                keys += [rows[event] for event in file[name]["evt"][:, 0]]
                before += len(file["spill/evt"])
            assert list(out[name]["evt.seq"][:, 0]) == keys


def test_nemo_months(weld, corpus):
    inputs = sorted(corpus.glob("nemo-months/*"))
    weld.refuses("concat", "-o", "out.nc", *inputs[::-1], naming=["time_centered"])
    assert report(weld, "concat", "-o", "out.nc", *inputs)["chunks_recoded"] <= 3
    for name in ["tos", "time_centered", "time_centered_bounds"]:
        assert read(name, "out.nc") == [read(name, path)[0] for path in inputs]
    assert dimensions("tos") == {"time_counter": 3, "y": 330, "x": 360}
    assert read("nav_lat", "out.nc") == read("nav_lat", inputs[0])


def test_vds_sources(weld, corpus):
    weld("concat", "--axis", 1, "-o", "out.h5", *sorted(corpus.glob("vds/1_?.h5")))
    assert read("source_dset") == read("vds_dset", corpus / "vds/1_vds.h5")
