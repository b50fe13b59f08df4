import h5py
import numpy as np
from samples import attribute, dimensions, hdf5, netcdf, read, variable


def test_layers_get_their_attributes_and_a_coordinate(any_launch):
    for t in (6, 12):
        hdf5(f"t{t:02}.h5", {"v": (np.full((2, 3), t), {"peak": t, "name": "v"})}, {"@t": t})
    any_launch("stack", "--verify", "-o", "out.h5", "t06.h5", "t12.h5", "--coordinate", "@t")
    assert (attribute("@t"), attribute("v@peak"), attribute("v@name")) == ([6, 12], [6, 12], "v")
    with h5py.File("out.h5") as file:
        assert (file["v"].shape, list(file["v"][:, 0, 0])) == ((2, 2, 3), [6, 12])
        assert list(file["v"].dims[0][0]) == [6, 12]


def test_netcdf_gains_a_dimension_and_keeps_coordinates_once(weld):
    names = [
        netcdf(f"{i}.nc", {"x": ("x", [1, 2]), "v": ("x", [i, i]), "s": ("", i)}, attrs={"n": i})
        for i in range(3)
    ]
    weld("stack", "-o", "out.nc", *names)
    assert (dimensions("v"), variable("x"), variable("s")) == (
        {"record": 3, "x": 2},
        [1, 2],
        [0, 1, 2],
    )
    for name in names:
        weld("stack", "--append", "-o", "grown.nc", name, "--dim", "member", "--coordinate", "@n")
    assert (dimensions("v", "grown.nc"), variable("member", "grown.nc")) == (
        {"member": 3, "x": 2},
        [0, 1, 2],
    )


def test_appending_extends_the_stacked_attributes(weld):
    for i, gain in enumerate([1, 1, 2, 3]):
        weld("stack", "--append", "-o", "out.h5", hdf5(f"{i}.h5", {"v": [i, i]}, {"@gain": gain}))
    assert (read("v"), attribute("@gain")) == ([[0, 0], [1, 1], [2, 2], [3, 3]], [1, 1, 2, 3])


def test_unequal_shapes_are_refused(weld):
    hdf5("a.h5", {"v": [1, 2]})
    hdf5("b.h5", {"v": [1, 2, 3]})
    weld.refuses("stack", "-o", "out.h5", "a.h5", "b.h5", naming=["/v", "(2)", "(3)"])


def test_radar(weld, corpus):
    inputs = sorted(corpus.glob("radar/*"))
    weld("stack", "--verify", "-o", "out.h5", *inputs)
    assert read("dataset7/data1/data") == [read("dataset7/data1/data", path) for path in inputs]
    assert attribute("dataset1/data1/what@quantity") == [b"DBZH", b"RHOHV", b"VRAD", b"WRAD"] * 2
