import h5py
import numpy as np
from samples import GZIP, attribute, contents, hdf5, read


def cells(name, numbers):
    data = {}
    for i in numbers:
        data[f"c{i:04}/points"] = np.full((i % 5, 2), i, "f4"), {"units": "m", "id": i}
        data |= {f"c{i:04}/label": f"cell {i}"} if i % 2 else {}
    return hdf5(name, data, {f"c{i:04}@level": i % 3 for i in numbers} | {"@title": "mesh"})


def test_nested_inputs_get_a_row_each(any_launch):
    names = [hdf5(f"{i}.h5", {"signal": np.arange(rows)}) for i, rows in enumerate([2, 0, 3])]
    any_launch("pack", "--nest", "--verify", "-o", "out.h5", *names)
    assert (read("paths"), read("data/signal")) == ([b"/0", b"/1", b"/2"], [0, 1, 0, 1, 2])
    assert read("index/signal") == [[0, 2], [2, 0], [2, 3]]


def test_items_may_lack_datasets_and_keep_their_attributes(weld):
    weld("pack", "--views", "--verify", "-o", "out.h5", cells("a.h5", range(4)))
    assert (read("data/label"), read("index/label")) == (
        [b"cell 1", b"cell 3"],
        [[0, 0], [0, 1], [1, 0], [1, 1]],
    )
    assert (read("attributes/items/level"), read("attributes/data/points/id")) == (
        [0, 1, 2, 0],
        [0, 1, 2, 3],
    )
    assert (read("present/data/label"), attribute("data/points@units"), attribute("@title")) == (
        [0, 1, 0, 1],
        "m",
        "mesh",
    )
    assert (read("items/c0003/points"), read("items/c0003/label")) == ([[3, 3]] * 3, b"cell 3")


def test_appending_gives_what_one_job_gives(any_launch):
    names = [cells("a.h5", [1, 4, 9]), cells("b.h5", [2, 3, 10])]
    any_launch("pack", "-o", "once.h5", *names)
    for name in names + names:
        any_launch("pack", "--append", "-o", "out.h5", name)
    with h5py.File("out.h5") as grown, h5py.File("once.h5") as once:
        paths = []
        once.visititems(
            lambda path, item: paths.append(path) if isinstance(item, h5py.Dataset) else None
        )
        assert all(np.array_equal(grown[path][()], once[path][()]) for path in paths)
    assert contents("out.h5").keys() == contents("once.h5").keys()


def test_one_large_input_is_shared(weld):
    rng = np.random.default_rng(0)
    data = {f"{i % 7}/c{i}/d": rng.random((int(rng.integers(1, 3000)), 3)) for i in range(300)}
    for how in [{}, GZIP]:
        weld("pack", "--force", "-j", 3, "-o", "out.h5", hdf5("a.h5", data, **how))
        assert read("data/d") == np.concatenate([data[path] for path in sorted(data)]).tolist()


def test_rows_of_other_widths_are_refused(weld):
    hdf5("a.h5", {"x/d": np.ones((2, 3)), "y/d": np.ones((2, 4))})
    weld.refuses("pack", "-o", "out.h5", "a.h5", naming=["/y/d", "(2, 4)"])
