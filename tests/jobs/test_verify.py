import json
import os

import h5py
import numpy as np
import pytest
from samples import GZIP, hdf5

JOBS = {
    "merge": (["--nest"], "b/g/d"),
    "concat": ([], "g/d"),
    "stack": ([], "g/d"),
    "tile": (["--grid", "1x2"], "g/d"),
    "sum": ([], "g/d"),
    "pack": (["--nest"], "data/d"),
}


def change_value(file, path):
    file[path][(1,) * file[path].ndim] += 1


def change_attribute(file, path):
    file[path].attrs["gain"] = 3


def remove_dataset(file, path):
    del file[path]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("damage", [change_value, change_attribute, remove_dataset])
def test_each_change_is_found_and_named(weld, job, damage):
    options, path = JOBS[job]
    names = [
        hdf5(f"{n}.h5", {"g/d": (np.ones((4, 6)), {"gain": 2})}, chunks=(2, 3), **GZIP)
        for n in "ab"
    ]
    command = [job, "-o", "out.h5", *names, *options]
    weld(*command)
    weld("verify", *command)
    with h5py.File("out.h5", "a") as file:
        damage(file, path)
    weld.refuses("verify", *command, naming=["/" + path])


def test_a_changed_link_is_found(any_launch):
    with h5py.File("a.h5", "w") as file:
        file["d"], file["e"], file["s"] = 1, 1, h5py.SoftLink("/d")
    any_launch("merge", "-o", "out.h5", "a.h5")
    with h5py.File("out.h5", "a") as file:
        del file["s"]
        file["s"] = h5py.SoftLink("/e")
    any_launch.refuses("verify", "merge", "-o", "out.h5", "a.h5", naming=["/s"])


def test_a_dry_run_shows_the_plan_and_every_conflict(weld):
    hdf5("a.h5", {"d": np.ones(5), "x": 1, "y": 1}, chunks=(2,))
    hdf5("b.h5", {"d": np.ones(5), "x": 2, "y": 2}, chunks=(2,))
    job = ["concat", "--dry-run", "-o", "out.h5", "a.h5", "b.h5"]
    plan = weld.refuses(*job, naming=["/x"]).stdout
    assert [line.split()[1] for line in plan.splitlines() if "--rule" in line] == ["/x", "/y"]
    plan = weld(*job, "--rule", "/[xy]=first").stdout
    assert all(
        words in plan for words in ["(10)", "free space", "recoded, as chunks do not line up"]
    )
    assert sorted(os.listdir()) == ["a.h5", "b.h5"]


def test_info_tells_where_an_output_came_from(weld):
    names = [hdf5(f'"é\n{i}.h5', {"d": [i]}, {"@gain": [i, 0.5]}) for i in range(2)]
    weld("concat", "-o", "out.h5", *names)
    (job,) = json.loads(weld("info", "out.h5", "--json").stdout)["jobs"]
    assert [entry["path"] for entry in job["inputs"]] == [os.path.realpath(name) for name in names]
    assert (job["job"], job["set_aside"][0]["value"]) == ("concat", [1, 0.5])
    weld.refuses("info", names[0], naming=["no provenance"])


def test_verbose_ends_with_what_limited_the_job(weld):
    lines = weld("concat", "-v", "-o", "out.h5", hdf5("a.h5", {"d": [1]})).stderr.splitlines()
    assert lines[-1].startswith("limited by ")
    assert any(line.startswith("write sizes") for line in lines)
