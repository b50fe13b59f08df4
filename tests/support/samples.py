"""Small input files, and ways to read results back."""

import json
from pathlib import Path

import h5py
import netCDF4
import numpy as np

GZIP = dict(compression="gzip", compression_opts=4, shuffle=True)


def hdf5(name, datasets=None, attrs=None, **how):
    """DATASETS maps paths to values or (values, attributes); ATTRS maps "path@name" to values."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(name, "w") as file:
        for path, value in (datasets or {}).items():
            data, own = value if isinstance(value, tuple) else (value, {})
            dataset = file.create_dataset(path, data=data, **(how if np.ndim(data) else {}))
            dataset.attrs.update(own)
        for key, value in (attrs or {}).items():
            path, attribute = key.split("@")
            owner = file[path] if path in file else file.require_group(path or "/")
            owner.attrs[attribute] = value
    return name


def netcdf(name, variables, unlimited=("time",), attrs=None, **how):
    """VARIABLES maps names to (dimensions, stored values[, attributes])."""
    with netCDF4.Dataset(name, "w") as file:
        file.setncatts(attrs or {})
        for key, (dimensions, values, *own) in variables.items():
            values, own, dimensions = np.asarray(values), dict(*own), dimensions.split()
            for dimension, length in zip(dimensions, values.shape):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, None if dimension in unlimited else length)
            kind = str if values.dtype == object else values.dtype
            fill = own.pop("_FillValue", None)
            variable = file.createVariable(key, kind, dimensions, fill_value=fill, **how)
            variable.set_auto_maskandscale(False)
            variable.setncatts(own)
            if values.size:
                variable[tuple(slice(0, length) for length in values.shape) or ...] = values
    return name


def read(path, name="out.h5"):
    with h5py.File(name) as file:
        return np.asarray(file[path][()]).tolist()


def attribute(key, name="out.h5"):
    path, own = key.split("@")
    with h5py.File(name) as file:
        value = file[path or "/"].attrs.get(own)
        return None if value is None else np.asarray(value).tolist()


def variable(key, name="out.nc"):
    """As netCDF decodes it, with None for what is missing. The file must open for writing."""
    with netCDF4.Dataset(name, "a") as file:
        return np.ma.asarray(file[key][...]).tolist()


def dimensions(key, name="out.nc"):
    with netCDF4.Dataset(name) as file:
        return dict(zip(file[key].dimensions, file[key].shape))


def report(weld, *arguments):
    return json.loads(weld(*arguments, "--report", "-").stdout)


def contents(name):
    """Every dataset's values and every object's attributes, less the provenance."""
    found = {}

    def visit(path, item):
        own = {k: repr(v) for k, v in item.attrs.items() if not k.startswith("h5weld_")}
        found[path] = own, item[()].tobytes() if isinstance(item, h5py.Dataset) else None

    with h5py.File(name) as file:
        visit("/", file)
        file.visititems(visit)
    return found
