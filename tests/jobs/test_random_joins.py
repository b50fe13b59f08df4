"""Seeded concats, stacks and sums of unlike inputs, at once or by appends, against numpy."""

import h5py
import numpy as np
import pytest
import random_tree

JOINS = {
    "concat": np.concatenate,
    "stack": np.stack,
    "sum": lambda parts: sum(part.astype("f8") for part in parts),
}


def write_input(rng, name, forms, ragged):
    """Returns each dataset's values. Some have unwritten rows, and some were cut down."""
    values = {}
    formats = dict(libver=rng.choice(["earliest", "latest"]), userblock_size=rng.choice([0, 512]))
    with h5py.File(name, "w", **formats) as file:
        for path, (shape, dtype) in forms.items():
            rows = int(rng.integers(1, 20)) if ragged else shape[0]
            larger = (rows + 5, *shape[1:])
            how = random_tree.storage(rng, larger)
            data = random_tree.values(rng, larger if how else (rows, *shape[1:]), dtype)
            dataset = file.create_dataset(path, data.shape, dtype, **how)
            first = int(rng.integers(rows)) if how else 0
            data[:first] = 0
            dataset[first:] = data[first:]
            if how:
                dataset.resize(rows, axis=0)
            values[path] = data[:rows]
    return values


@pytest.mark.parametrize("job", JOINS)
@pytest.mark.parametrize("seed", range(2))
def test_unlike_inputs_join_as_in_numpy(any_launch, job, seed):
    rng = np.random.default_rng(seed)
    forms = {
        f"g{i % 3}/d{i}": (rng.integers(1, 9, rng.integers(1, 4)), rng.choice(["i4", ">i2", "f8"]))
        for i in range(20)
    }
    names = [f"{i}.h5" for i in range(4)]
    inputs = [write_input(rng, name, forms, job == "concat") for name in names]
    for some in [names[:1], names[1:]] if seed % 2 else [names]:
        any_launch(job, "-o", "out.h5", *some, *["--append"] * (seed % 2))
    with h5py.File("out.h5") as file:
        for path in forms:
            assert np.array_equal(file[path], JOINS[job]([each[path] for each in inputs])), path
