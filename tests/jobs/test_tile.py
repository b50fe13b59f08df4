import itertools

import h5py
import netCDF4
import numpy as np
import pytest
import random_tree
from samples import GZIP, attribute, dimensions, hdf5, netcdf, read, variable


def fms_tiles(places, files_in_set):
    names = []
    for row, column in places:

        def axis(name, index):
            return (
                name,
                [2 * index, 2 * index + 1],
                {"domain_decomposition": np.int32([1, 4, 2 * index + 1, 2 * index + 2])},
            )

        field = "y x", np.full((2, 2), 1.0 + 2 * row + column)
        variables = {
            "y": axis("y", row),
            "x": axis("x", column),
            "nav_lon": field,
            "v": (*field, {"coordinates": "nav_lon"}),
        }
        names.append(
            netcdf(
                f"o.nc.{len(names):04}", variables, attrs={"NumFilesInSet": files_in_set}, zlib=True
            )
        )
    return names


def test_a_hole_in_a_complete_set_is_fill(any_launch):
    names = fms_tiles([(0, 0), (0, 1), (1, 1)], 3)
    assert (
        "/nav_lon"
        in any_launch("tile", "--verify", "-o", "out.nc", *names, "--fill", "/v=-7").stderr
    )
    assert (variable("v")[3], variable("nav_lon")[3], variable("x")) == (
        [-7, -7, 4, 4],
        [None, None, 4, 4],
        [0, 1, 2, 3],
    )
    assert (
        attribute("@NumFilesInSet", "out.nc")
        is attribute("x@domain_decomposition", "out.nc")
        is None
    )


def test_a_missing_file_is_refused(weld):
    names = fms_tiles([(0, 0), (0, 1), (1, 1)], 4)
    weld.refuses("tile", "-o", "out.nc", *names, naming=["NumFilesInSet", "missing"])
    weld("tile", "-o", "out.nc", *names, "--missing", "fill")


def test_tiles_can_be_appended_one_by_one(weld):
    for name in fms_tiles([(0, 0), (1, 1), (0, 1), (1, 0)], 4):
        weld("tile", "--append", "-o", "out.nc", name)
    assert variable("v") == [[1, 1, 2, 2]] * 2 + [[3, 3, 4, 4]] * 2


def test_records_without_a_split_axis_are_for_concat(weld):
    names = [netcdf(f"{rows}.nc", {"v": ("time", np.ones(rows))}) for rows in (2, 3)]
    weld.refuses("tile", "-o", "out.nc", *names, naming=["(2)", "(3)", "concat"])
    weld("concat", "-o", "out.nc", *names)
    assert dimensions("v") == {"time": 5}


def test_staggered_fields_add_up_their_own_lengths(weld):
    netcdf("a.nc", {"rho": ("x", [1, 2]), "u": ("face", [5])})
    netcdf("b.nc", {"rho": ("x", [3, 4]), "u": ("face", [6, 7])})
    hdf5("a.h5", {"rho": [1, 2], "u": [5]})
    hdf5("b.h5", {"rho": [3, 4], "u": [6, 7]})
    weld("tile", "-o", "out.h5", "a.h5", "b.h5", "--grid", 2)
    assert (read("rho"), read("u")) == ([1, 2, 3, 4], [5, 6, 7])


def test_a_netcdf_grid_splits_others_on_the_dimensions_that_they_have(weld):
    for i, (column, row) in enumerate(itertools.product(range(2), range(2))):
        netcdf(
            f"{i}.nc",
            {
                "y": ("y", [row]),
                "x": ("x", [column]),
                "z": ("z", [9]),
                "v": ("y x", [[10 * row + column]]),
            },
        )
    weld(
        "tile", "-o", "out.nc", *(f"{i}.nc" for i in range(4)), "--grid", "2x2", "--grid-order", "F"
    )
    assert (variable("v"), variable("x"), variable("z")) == ([[0, 1], [10, 11]], [0, 1], [9])


def test_nemo_halos_are_dropped(weld):
    for i, (values, first, start, end) in enumerate([([1, 2, 9], 1, 0, 1), ([9, 3, 4], 2, 1, 0)]):
        pairs = dict(
            dimensions_ids=[2, 1],
            size_global=[4, 1],
            size_local=[3, 1],
            position_first=[first, 1],
            halo_size_start=[start, 0],
            halo_size_end=[end, 0],
        )
        attrs = {f"DOMAIN_{key}": np.int32(value) for key, value in pairs.items()}
        netcdf(f"r_{i}.nc", {"v": ("j i", [values])}, attrs=attrs | {"DOMAIN_number_total": 2})
    weld("tile", "-o", "out.nc", "r_0.nc", "r_1.nc")
    assert (variable("v"), dimensions("v")) == ([[1, 2, 3, 4]], {"j": 1, "i": 4})


def test_cholla_shares_faces_and_adds_projections(weld):
    density, faces = np.arange(16.0).reshape(4, 2, 2), np.arange(20.0).reshape(5, 2, 2)
    for rank in range(2):
        own = density[2 * rank : 2 * rank + 2]
        data = {
            "density": own,
            "magnetic_x": faces[2 * rank : 2 * rank + 3],
            "d_yz": own.sum(0),
            "mass": [rank] * 3,
        }
        hdf5(
            f"0.h5.{rank}",
            data,
            {
                "@dims": [4, 2, 2],
                "@dims_local": [2, 2, 2],
                "@offset": [2 * rank, 0, 0],
                "@n_particles_local": [3],
            },
        )
    weld("tile", "-o", "out.h5", "0.h5.1", "0.h5.0")
    assert (read("density"), read("magnetic_x"), read("d_yz")) == (
        density.tolist(),
        faces.tolist(),
        density.sum(0).tolist(),
    )
    assert (attribute("@dims_local"), attribute("@offset"), attribute("@n_particles_local")) == (
        [4, 2, 2],
        [0, 0, 0],
        [6],
    )


def test_dedalus_ranks_may_be_empty(weld):
    whole = np.arange(10.0).reshape(2, 5)
    for rank, (start, count) in enumerate([(0, 3), (3, 2), (5, 0)]):
        own = {"global_shape": [5], "start": [start], "count": [count]}
        hdf5(
            f"s1_p{rank}.h5",
            {"tasks/u": (whole[:, start : start + count], own), "scales/t": [0, 1]},
        )
    weld("tile", "-o", "out.h5", ".")
    assert (read("tasks/u"), attribute("tasks/u@count"), read("scales/t")) == (
        whole.tolist(),
        [5],
        [0, 1],
    )


def test_small_tiles_stay_compressed_in_chunks_of_choice(weld):
    names = [
        hdf5(f"{i:02}.h5", {"d": np.full((2, 2), i)}, chunks=(2, 2), **GZIP) for i in range(16)
    ]
    weld("tile", "-o", "out.h5", *names, "--grid", "4x4", "--chunks", "4,8")
    with h5py.File("out.h5") as file:
        assert (file["d"].compression, file["d"].chunks, file["d"][7, 7]) == ("gzip", (4, 8), 15)


def test_overlapping_tiles_must_agree_or_have_a_winner(weld):
    hdf5("a.h5", {"y": ([1, 2], {"at": [0]})})
    hdf5("b.h5", {"y": ([9, 9, 3], {"at": [0]})})
    job = ["tile", "--force", "-o", "out.h5", "a.h5", "b.h5", "--offset-attr", "at"]
    weld.refuses(*job, naming=["a.h5", "b.h5", "--overlap"])
    for winner, values in [("first", [1, 2, 3]), ("last", [9, 9, 3])]:
        weld(*job, "--overlap", winner)
        assert read("y") == values
    weld.refuses(*job, "--overlap", "last", "--shape", 5, naming=["(3)", "--missing"])


def test_mom_tiles(any_launch, corpus):
    any_launch("tile", "--verify", "-o", "out.nc", *sorted(corpus.glob("mom-tiles/ocean*")))
    with netCDF4.Dataset(corpus / "mom-tiles/expected.nc") as expected:
        for name, wanted in expected.variables.items():
            assert (variable(name), tuple(dimensions(name))) == (
                wanted[...].tolist(),
                wanted.dimensions,
            )


@pytest.mark.parametrize("seed", range(40))
def test_random_arrays_cut_into_pieces_come_back(weld, seed):
    rng = np.random.default_rng(seed)
    rank, ghost = int(rng.integers(1, 4)), int(rng.integers(0, 3))
    job = ["concat", "stack", "tile", "tile"][seed % 4]
    cuts = [np.cumsum([0, *rng.integers(1, 9, rng.integers(1, 4))]) for _ in range(rank)]
    axis = int(rng.integers(rank)) if job == "concat" else 0
    if job != "tile":
        cuts, ghost = [c if i == axis else c[[0, -1]] for i, c in enumerate(cuts)], 0
        cuts[0] = np.arange(cuts[0][-1] + 1) if job == "stack" else cuts[0]
    whole = random_tree.values(
        rng, tuple(c[-1] + 2 * ghost for c in cuts), random_tree.TYPES[seed % 9]
    )
    names, how = [], None
    for place in itertools.product(*(range(len(c) - 1) for c in cuts)):
        part = whole[tuple(slice(c[i], c[i + 1] + 2 * ghost) for c, i in zip(cuts, place))]
        part = part[0, ...] if job == "stack" else part
        how = how if job == "stack" and how is not None else random_tree.storage(rng, part.shape)
        names.append(
            hdf5(
                f"{len(names):03}.h5",
                {"d": (part, {"at": [c[i] for c, i in zip(cuts, place)]})},
                **how,
            )
        )
    placing = [
        ["--axis", axis],
        [],
        ["--offset-attr", "at"],
        ["--grid", "x".join(str(len(c) - 1) for c in cuts)],
    ][seed % 4]
    weld(
        job,
        "--verify",
        "-j",
        1 + seed % 3,
        "-o",
        "out.h5",
        *names,
        *placing,
        *["--ghost", ghost] * (job == "tile"),
    )
    with h5py.File("out.h5") as file:
        assert np.array_equal(
            file["d"][()], whole[tuple(slice(ghost, ghost + c[-1]) for c in cuts)]
        )


@pytest.mark.parametrize(
    "how", [{}, dict(chunks=(1, 300, 400), **GZIP), dict(chunks=(3, 70, 90), **GZIP)]
)
def test_one_large_dataset_is_shared_among_readers_and_writers(any_launch, how):
    whole = np.random.default_rng(0).random((6, 600, 800), "f4")
    names = [
        hdf5(f"{i}{k}.h5", {"d": whole[:, 300 * i :, 400 * k :][:, :300, :400]}, **how)
        for i in (0, 1)
        for k in (0, 1)
    ]
    any_launch("tile", "-o", "out.h5", *names, "--grid", "1x2x2", "--buffer", "1M")
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["d"][()], whole)
