import h5py
import numpy as np
import pytest
from samples import GZIP, dimensions, hdf5, netcdf, read, report, variable


@pytest.mark.parametrize("how", [{}, dict(chunks=(4, 3), **GZIP)])
@pytest.mark.parametrize("text", ["2:9", ":-3", "-4:", "1::3", "::-1", "8:1:-2", "5:5", "0:99"])
def test_slices_are_as_in_python(weld, text, how):
    data = np.arange(70).reshape(10, 7)
    cut = slice(*(int(word) if word else None for word in text.split(":")))
    names = [hdf5(f"{name}.h5", {"d": data}, **how) for name in "ab"]
    weld("concat", "--verify", "-o", "out.h5", *names, "--slice", f"0={text}", "--slice", "1=1:6:2")
    assert read("d") == data[cut, 1:6:2].tolist() * 2


def test_chunks_inside_a_slice_are_copied_and_others_not_read(weld):
    hdf5("a.h5", {"d": np.random.default_rng(0).random((100, 10000))}, chunks=(2, 10000))
    figures = report(weld, "merge", "-o", "out.h5", "a.h5", "--slice", "0=10:17")
    assert (figures["chunks_copied"], figures["chunks_recoded"]) == (3, 1)
    assert figures["bytes_read"] < 1 << 20


@pytest.mark.parametrize("axis", ["x", "1"])
def test_coordinates_are_sliced_with_their_variables(weld, axis):
    netcdf(
        "a.nc", {"x": ("x", [1, 2, 3]), "v": ("y x", [[4, 5, 6], [7, 8, 9]]), "y": ("y", [0, 1])}
    )
    weld("merge", "-o", "out.nc", "a.nc", "--slice", f"{axis}=1:")
    assert (variable("x"), variable("v"), dimensions("v")) == (
        [2, 3],
        [[5, 6], [8, 9]],
        {"y": 2, "x": 2},
    )
    weld.refuses("merge", "-o", "other.nc", "a.nc", "--slice", "z=1:", naming=["dimension z"])


@pytest.mark.parametrize("job", ["merge", "concat", "stack", "sum", "pack"])
def test_fields_keep_some_members(weld, job):
    rows = np.zeros(6, [("a", "i4"), ("b", "i8"), ("c", "i4"), ("d", "f4", (5,))])
    rows["b"], rows["d"] = np.arange(6), np.arange(30).reshape(6, 5)
    hdf5("a.h5", {"t": rows}, chunks=(4,), **GZIP)
    weld(job, "--verify", "-o", "out.h5", "a.h5", "--fields", "b,d")
    with h5py.File("out.h5") as file:
        kept = file["data/t" if job == "pack" else "t"][()].reshape(6)
    assert kept.dtype.names == ("b", "d")
    assert np.array_equal(kept["b"], rows["b"]) and np.array_equal(kept["d"], rows["d"])
    weld.refuses(job, "-o", "other.h5", "a.h5", "--fields", "b,z", naming=["member z"])
