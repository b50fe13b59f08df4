#!/usr/bin/python3
"""Writes the small files that the manual's examples use: make_samples.py FOLDER"""

import os
import sys

import h5py
import netCDF4
import numpy as np

RANDOM = np.random.default_rng(0)


def runs() -> None:
    """The same arrays from independent runs."""
    for i in (1, 2, 3):
        with h5py.File(f"runs/run{i}.h5", "w") as file:
            file.attrs.update(time=6.0 * i, n_events=1000 * i)
            file["edges"] = np.linspace(0, 1, 65)
            file.create_dataset("flux", data=RANDOM.random((8, 64)), compression="gzip")


def write_model_output(name: str, axes: dict[str, range]) -> netCDF4.Dataset:
    file = netCDF4.Dataset(name, "w")
    for axis, values in axes.items():
        file.createDimension(axis, None if axis == "time" else len(values))
        file.createVariable(axis, "f8", (axis,))[:] = values
    file["time"].units = "days since 2000-01-01"
    shape = [len(values) for values in axes.values()]
    for variable in ("temp", "salt"):
        file.createVariable(variable, "f4", tuple(axes), zlib=True)[:] = RANDOM.random(shape)
    return file


def months() -> None:
    """netCDF files that follow one another in time."""
    for i in range(3):
        axes = {"time": range(30 * i, 30 * i + 30), "y": range(4), "x": range(8)}
        write_model_output(f"months/month{i + 1}.nc", axes).close()


def tiles() -> None:
    """One netCDF file for each rank of an FMS model."""
    for rank in range(4):
        xs = range(8 * rank, 8 * rank + 8)
        axes = {"time": range(2), "y": range(4), "x": xs}
        with write_model_output(f"tiles/ocean.nc.{rank:04}", axes) as file:
            file.NumFilesInSet = np.int32(4)
            file["x"].domain_decomposition = np.array([1, 32, xs[0] + 1, xs[-1] + 1], "int32")


def blocks() -> None:
    """A 2 x 2 decomposition, with one ghost cell on each side."""
    for rank in range(4):
        with h5py.File(f"blocks/rank{rank}.h5", "w") as file:
            file["rho"] = np.full((6, 6), float(rank))
            file.attrs["corner"] = [4 * (rank // 2), 4 * (rank % 2)]


def events() -> None:
    """A detector's tables, with a group for each table and a dataset for each column."""
    for i in (1, 2, 3):
        with h5py.File(f"events/part{i}.h5", "w") as file:
            file["spill/evt"] = np.array([[5], [7], [9]], "uint32")
            file["spill/first_hit"] = np.array([[0], [2], [3]], "uint32")
            file["hits/evt"] = np.array([[5], [5], [7], [9]], "uint32")
            file["hits/energy"] = RANDOM.random((4, 1))


def meshes() -> None:
    """Many small groups, and a table of records."""
    with h5py.File("meshes/cells.h5", "w") as file:
        for i in range(100):
            file[f"cell{i:03}/points"] = RANDOM.random((1 + i % 7, 3), "f4")
            file[f"cell{i:03}"].attrs["level"] = i % 3
    with h5py.File("meshes/table.h5", "w") as file:
        file["table"] = np.ones(1000, [("a", "i4"), ("b", "i4"), ("c", "i4"), ("d", "f4", (5,))])


if __name__ == "__main__":
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    for write in (runs, months, tiles, blocks, events, meshes):
        os.makedirs(write.__name__, exist_ok=True)
        write()
