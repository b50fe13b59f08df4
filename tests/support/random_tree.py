"""Seeded HDF5 files that hold a little of everything."""

import h5py
import numpy as np

TYPES = [
    "u1",
    ">i2",
    "i8",
    "f4",
    ">f8",
    "S5",
    "?",
    [("a", "i4"), ("b", "f8", (2,)), ("c", "S3")],
    h5py.enum_dtype({"ON": 0, "OFF": 1}, basetype="i1"),
]


def values(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b" or dtype.metadata:
        return rng.integers(0, 2, shape).astype(dtype)
    if dtype.names:
        data = np.zeros(shape, dtype)
        for name in dtype.names:
            data[name] = values(rng, data[name].shape, data[name].dtype)
        return data
    return np.asarray(rng.integers(0, 100, shape)).astype(dtype)


def storage(rng, shape):
    """Keywords for create_dataset."""
    if not shape or 0 in shape or rng.random() < 0.3:
        return {}
    filters = [
        {},
        dict(compression="gzip"),
        dict(compression="gzip", shuffle=True, fletcher32=True),
    ]
    chunks = tuple(int(rng.integers(1, length + 1)) for length in shape)
    limits = tuple(None if rng.random() < 0.3 else length for length in shape)
    return dict(chunks=chunks, maxshape=limits, **filters[rng.integers(len(filters))])


def add_dataset(rng, group, name, committed):
    shape = tuple(int(n) for n in rng.integers(0, 9, rng.integers(0, 4)))
    kind = rng.random()
    if kind < 0.1:
        words = np.array([f"é{n}" * n for n in range(5)], dtype=h5py.string_dtype())
        return group.create_dataset(name, data=words, **storage(rng, (5,)) | dict(fletcher32=None))
    if kind < 0.2:
        return group.create_dataset(name, data=values(rng, shape, committed.dtype), dtype=committed)
    if kind < 0.3:
        sparse = group.create_dataset(name, (40, 40), "f4", chunks=(4, 4), fillvalue=-1.5)
        sparse[7:9, 30:33] = 3
        return sparse
    data = values(rng, shape, TYPES[rng.integers(len(TYPES))])
    return group.create_dataset(name, data=data, **storage(rng, shape))


def entangle(rng, objects, groups):
    """Links, references and scales that cross between subtrees."""

    def pick(among):
        return among[rng.integers(len(among))]

    for number in range(4):
        pick(groups)[f"hard{number}"] = pick(objects)
        pick(groups)[f"soft{number}"] = h5py.SoftLink(pick(objects).name)
        pick(objects).attrs[f"to{number}"] = pick(objects).ref
    line = pick(groups).create_dataset("line", data=np.arange(6.0))
    line.make_scale("x")
    pick(groups).create_dataset("on_line", data=np.ones((2, 6))).dims[1].attach_scale(line)
    pick(groups).create_dataset("refs", data=[pick(objects).ref, line.ref], dtype=h5py.ref_dtype)
    pick(groups).attrs["region"] = line.regionref[2:4]


def write(name, seed, top, ballast=0):
    """All lies below the group TOP. BALLAST bytes make the file worth splitting among readers."""
    rng = np.random.default_rng(seed)
    with h5py.File(name, "w", libver=["earliest", "latest"][rng.integers(2)]) as file:
        groups = [file.create_group(top, track_order=bool(rng.integers(2)))]
        groups[0]["type"] = np.dtype([("x", "i2"), ("y", "f4")])
        objects = list(groups)
        for number in range(40):
            parent, name = groups[rng.integers(len(groups))], f"n{rng.integers(1000)}_{number}"
            if rng.random() < 0.3:
                groups.append(parent.create_group(name, track_order=bool(rng.integers(2))))
                objects.append(groups[-1])
            else:
                objects.append(add_dataset(rng, parent, name, groups[0]["type"]))
            for index in range(rng.choice([0, 0, 1, 12])):
                own = "text" if index % 3 == 2 else values(rng, (2,), TYPES[rng.integers(5)])
                objects[-1].attrs[f"a{rng.integers(100)}_{index}"] = own
        if rng.random() < 0.8:
            entangle(rng, objects, groups)
        if ballast:
            noise = rng.integers(0, 256, (2, 8, ballast // 16), dtype="u1")
            groups[0].create_dataset("chunked", data=noise[0], chunks=(1, 50000))
            groups[-1]["contiguous"] = noise[1]


def orders(group, seen=None):
    """The names in each group that records their order."""
    seen = set() if seen is None else seen
    if group.id in seen:
        return []
    seen.add(group.id)
    tracked = group.id.get_create_plist().get_link_creation_order()
    found = [list(group)] if tracked else []
    for name in sorted(group):
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            if isinstance(group[name], h5py.Group):
                found += orders(group[name], seen)
    return found
