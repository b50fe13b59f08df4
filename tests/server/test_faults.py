"""The Nth write or sync goes wrong, for every N."""

import itertools
import os
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import faulty
from samples import GZIP, contents, hdf5, read


@pytest.fixture
def counter(tmp_path_factory):
    return tmp_path_factory.mktemp("count") / "calls"


def strike(weld, job, counter, **settings):
    """The result, or None once the job ends before the fault."""
    counter.write_bytes(bytes(8))
    result = weld.run(*job, env=faulty(counter=counter, **settings), start_new_session=True)
    return result if struct.unpack("l", counter.read_bytes())[0] >= settings["at"] else None


def appendable(weld, job, libver="earliest"):
    rng = np.random.default_rng(0)
    with h5py.File("out.h5", "w", libver=libver) as file:
        file.create_dataset(
            "d",
            data=rng.integers(0, 9999, (50, 900)),
            chunks=(20, 900),
            maxshape=(None, 900),
            **GZIP,
        )
    hdf5("run.h5", {"d": rng.integers(0, 9999, (50, 900))}, {"@note": "new"})
    command = [job, "--append", "-j", 1, "-o", "out.h5", "run.h5"]
    old_bytes, old = Path("out.h5").read_bytes(), contents("out.h5")
    weld(*command)
    return command, old_bytes, old, contents("out.h5")


@pytest.mark.parametrize("job, libver", [("concat", "latest"), ("sum", "earliest")])
@pytest.mark.parametrize(
    "kind, seed", [("fail", 0), ("full", 0), ("kill", 0), ("power", 0), ("power", 1)]
)
def test_an_append_leaves_the_old_file_or_the_new(weld, counter, job, libver, kind, seed):
    command, old_bytes, old, new = appendable(weld, job, libver)
    outcomes = set()
    for at in itertools.count(1):
        Path("out.h5").write_bytes(old_bytes)
        result = strike(weld, command, counter, kind=kind, at=at, seed=seed)
        if not result:
            break
        if at % 2:
            weld("recover", "out.h5")
            found = contents("out.h5")
            assert found == new or (found == old and result.returncode != 0), at
            assert found == new or Path("out.h5").read_bytes() == old_bytes, at
            outcomes.add(found == new)
        weld(*command)
        assert contents("out.h5") == new, at
        assert sorted(os.listdir()) == ["out.h5", "run.h5"]
    assert outcomes == {False, True}


@pytest.mark.parametrize("processes", [1, 3])
def test_a_full_disk_leaves_one_line_and_no_file(weld, counter, processes):
    names = [hdf5(f"{i}.h5", {f"d{i}": np.ones((4, 20000))}, chunks=(1, 20000)) for i in range(3)]
    for at in itertools.count(1):
        result = strike(
            weld, ["merge", "-j", processes, "-o", "out.h5", *names], counter, kind="full", at=at
        )
        if not result:
            break
        assert (result.returncode, len(result.stderr.splitlines())) == (1, 1), result.stderr
        assert "out.h5" in result.stderr and "No space left" in result.stderr
        assert sorted(os.listdir()) == names
    assert at > 10


def test_recovery_refuses_a_file_that_another_program_has_changed(weld, counter):
    command, old_bytes, _, _ = appendable(weld, "concat")
    for at in itertools.count(1):
        Path("out.h5").write_bytes(old_bytes)
        assert strike(weld, command, counter, kind="kill", at=at)
        with h5py.File("out.h5", "a", locking=False) as file:
            file["theirs"] = np.arange(1000)
        result = weld.run("recover", "out.h5")
        assert read("theirs") == list(range(1000))
        if result.returncode:
            break
    assert "another program" in result.stderr


def test_without_locks_only_appending_is_refused(weld):
    hdf5("a.h5", {"d": [1]})
    weld("concat", "-o", "out.h5", "a.h5", env=faulty(no_locks=1))
    weld.refuses(
        "concat", "--append", "-o", "out.h5", "a.h5", naming=["--to"], env=faulty(no_locks=1)
    )


def test_a_job_that_cannot_fit_is_refused_before_it_writes(weld):
    hdf5("a.h5", {"d": np.ones(1 << 18)})
    os.mkdir("small")
    script = 'mount -t tmpfs -o size=1m none small || exit 77; "$@"; echo $? $(ls -A small)'
    command = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        script,
        "sh",
        *weld.command("sum", "-o", "small/out.h5", "a.h5"),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        pytest.skip("this system lets the tests mount no small file system")
    assert result.stdout == "1\n" and "is free" in result.stderr


def test_without_locks_a_job_leaves_a_daemons_log_alone(weld, tmp_path_factory):
    counter = tmp_path_factory.mktemp("counter") / "n"
    weld("sum", "--append", "-o", "out.h5", hdf5("a.h5", {"d": [1]}))
    command = ["sum", "--append", "-o", "out.h5", hdf5("b.h5", {"d": [2]})]
    assert strike(weld, command, counter, kind="kill", at=3)
    weld.refuses(*command, naming=["--to"], env=faulty(no_locks=1))


def test_a_failed_sync_in_the_background_fails_the_job(weld):
    hdf5("a.h5", {"d": np.ones(4 << 20)})
    weld.refuses(
        "merge", "-o", "out.h5", "a.h5", naming=["Input/output"], env=faulty(kind="background")
    )
