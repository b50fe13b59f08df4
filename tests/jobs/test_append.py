import json
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import random_tree
from same_tree import differences
from samples import GZIP, dimensions, hdf5, netcdf, read, variable

FORMATS = [
    dict(libver="earliest"),
    dict(libver="latest"),
    dict(userblock_size=512, track_order=True),
    dict(fs_strategy="page", fs_persist=True),
]


@pytest.mark.parametrize("format", FORMATS)
def test_any_programs_file_grows_in_place(any_launch, format):
    with h5py.File("out.h5", "w", **format) as file:
        file.create_dataset("d", data=np.arange(5), maxshape=(None,), chunks=(3,), **GZIP)
        file["mine"] = [7]
    inode = os.stat("out.h5").st_ino
    random_tree.write("tree.h5", 3, "top")
    any_launch("concat", "--append", "--verify", "-o", "out.h5", hdf5("a.h5", {"d": [5, 6]}))
    any_launch("merge", "--append", "-o", "out.h5", "tree.h5")
    assert (read("d"), read("mine"), os.stat("out.h5").st_ino) == (list(range(7)), [7], inode)
    assert differences("tree.h5", "out.h5") == []


def test_what_cannot_grow_is_rebuilt_once(weld):
    weld("concat", "-o", "out.h5", hdf5("0.h5", {"d": [0]}))
    said = [
        weld("concat", "--append", "-o", "out.h5", hdf5(f"{i}.h5", {"d": [i]})).stderr
        for i in (1, 2)
    ]
    assert ["rebuilt" in text for text in said] == [True, False]
    assert (
        "rebuilt" in weld("concat", "--append", "-o", "out.h5", hdf5("3.h5", {"d": [3.5]})).stderr
    )
    assert read("d") == [0, 1, 2, 3.5]
    assert len(json.loads(weld("info", "--json", "out.h5").stdout)["jobs"]) == 4


def test_netcdf_records_are_appended_in_order(weld):
    names = [
        netcdf(f"{i}.nc", {"time": ("time", [i]), "v": ("time x", [[i, i]])}, unlimited=())
        for i in range(1, 5)
    ]
    for name in [names[0], names[1], names[3]]:
        assert "rebuilt" not in weld("concat", "--append", "-o", "out.nc", name).stderr
    weld.refuses("concat", "--append", "-o", "out.nc", names[2], naming=["/time"])
    weld("concat", "--append", "-o", "out.nc", names[2], "--overlap", "last")
    assert (variable("v"), dimensions("v")) == ([[i, i] for i in range(1, 5)], {"time": 4, "x": 2})
    weld("verify", "concat", "-o", "out.nc", *names)


def test_repeats_are_skipped_or_refused(weld):
    job = ["concat", "--append", "-o", "out.h5"]
    weld(*job, hdf5("a.h5", {"d": [1]}))
    before = Path("out.h5").read_bytes()
    assert "skipped a.h5" in weld(*job, "a.h5", "out.h5").stderr
    assert Path("out.h5").read_bytes() == before
    weld.refuses(*job, hdf5("b.h5", {"d": [2]}), "./b.h5", naming=["twice", "--allow-repeats"])
    weld.refuses(*job, hdf5("a.h5", {"d": [3]}), naming=["a.h5", "--allow-repeats"])
    weld(*job, "a.h5", "--allow-repeats")
    assert read("d") == [1, 3]


def test_an_output_caught_by_a_glob_is_left_out_only_if_nothing_is_lost(weld):
    names = [hdf5(f"{name}.h5", {"d": [i]}) for i, name in enumerate("abc")]
    weld("concat", "-o", "out.h5", *names[:2])
    weld("concat", "--force", "-o", "out.h5", *names, "out.h5")
    assert read("d") == [0, 1, 2]
    weld.refuses("concat", "--force", "-o", "out.h5", "a.h5", "out.h5", naming=["--append"])
    weld.refuses("merge", "--force", "-o", "a.h5", "a.h5", "b.h5", naming=["--append"])


def test_repacking_loses_the_provenance(weld):
    weld("concat", "--append", "-o", "first.h5", hdf5("a.h5", {"d": [1]}))
    subprocess.run(["h5repack", "first.h5", "out.h5"], check=True)
    job = ["concat", "--append", "-o", "out.h5", hdf5("b.h5", {"d": [2]})]
    weld.refuses(*job, naming=["provenance", "--allow-repeats"])
    weld(*job, "--allow-repeats")
    assert read("d") == [1, 2]


def test_appenders_take_turns(weld):
    names = [hdf5(f"{i}.h5", {"d": [2**i]}) for i in range(8)]
    jobs = [
        subprocess.Popen(weld.command("sum", "-q", "--append", "-o", "out.h5", name))
        for name in names
    ]
    assert [job.wait(60) for job in jobs] == [0] * 8
    assert (read("d"), len(os.listdir())) == ([255], 9)


def test_a_reader_sees_the_old_contents_until_it_lets_go(weld):
    weld("concat", "--append", "-o", "out.h5", hdf5("a.h5", {"d": [1]}))
    command = weld.command("concat", "--append", "-o", "out.h5", hdf5("b.h5", {"d": [2]}))
    size = os.path.getsize("out.h5")
    with h5py.File("out.h5") as file:
        job = subprocess.Popen(command)
        while os.path.getsize("out.h5") == size and job.poll() is None:
            time.sleep(0.01)
        assert list(file["d"]) == [1]
    assert (job.wait(30), read("d")) == (0, [1, 2])
