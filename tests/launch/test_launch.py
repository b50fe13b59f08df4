import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import random_tree
from program import SANITIZED, Weld, faulty, peak_memory, wait_until
from samples import GZIP, hdf5, read, report


def big_inputs(count, mebibytes):
    rows = np.random.default_rng(0).random((mebibytes, 1 << 17))
    return [hdf5(f"in{i}.h5", {f"d{i}": rows}, chunks=(1, 1 << 17)) for i in range(count)]


def start_slow_job(weld, *options):
    command = weld.command("merge", "-o", "out.h5", *big_inputs(2, 20), *options)
    job = subprocess.Popen(
        command, env=faulty(kind="slow", at=100000), stderr=subprocess.PIPE, text=True
    )
    wait_until(lambda: len(list(Path().glob(".out.h5*"))) == 2)
    return job


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_any_number_of_ranks_is_one_job(ranks):
    names = [hdf5(f"{i}.h5", {"d": [i]}) for i in range(5)]
    mpi = Weld(prefix=["mpiexec", "-n", ranks])
    result = mpi("concat", "-o", "out.h5", "--from", "-", input="\n".join(names))
    assert (read("d"), len(result.stderr.splitlines()), result.stdout) == (list(range(5)), 1, "")
    mpi("concat", "--append", "-o", "out.h5", hdf5("5.h5", {"d": [5]}))
    assert read("d") == list(range(6))


def test_a_failure_anywhere_is_one_message(any_launch):
    names = [hdf5(f"{i}.h5", {f"d{i}": [i]}) for i in range(6)]
    os.truncate(names[4], 1000)
    any_launch.refuses("merge", "-o", "out.h5", *names, naming=["4.h5", "truncated"])
    any_launch.refuses("merge", "-o", "out.h5", "absent.h5", naming=["absent.h5"])
    any_launch.refuses("merge", "-o", "out.h5", "--frce", naming=["--force"], status=2)
    assert "skipped 4.h5" in any_launch("merge", "-o", "out.h5", *names, "--missing", "skip").stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_file(weld, number):
    job = start_slow_job(weld)
    job.send_signal(number)
    assert (job.wait(20), len(job.stderr.read().splitlines())) == (128 + number, 1)
    assert sorted(os.listdir()) == ["in0.h5", "in1.h5"]


def test_a_signal_to_mpiexec_leaves_no_file():
    job = start_slow_job(Weld(prefix=["mpiexec", "-n", 3]), "--writers", 1)
    job.send_signal(signal.SIGINT)
    job.wait(20)
    assert "interrupted" in job.stderr.read()
    assert sorted(os.listdir()) == ["in0.h5", "in1.h5"]


def test_a_killed_worker_ends_the_job(weld):
    job = start_slow_job(weld, "-j", 3)
    os.kill(children(job.pid)[0], signal.SIGKILL)
    assert (job.wait(20), "killed" in job.stderr.read()) == (1, True)
    assert sorted(os.listdir()) == ["in0.h5", "in1.h5"]


def test_an_input_that_crashes_hdf5_is_named(weld):
    job = start_slow_job(weld, "-j", 1)
    time.sleep(0.3)
    os.kill(children(job.pid)[0], signal.SIGSEGV)
    assert job.wait(20) == 1
    assert "in0.h5: HDF5 crashed" in job.stderr.read()


def test_waiting_ranks_do_not_spin():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    started = time.monotonic()
    Weld(prefix=["mpiexec", "-n", 4])(
        "merge",
        "-o",
        "out.h5",
        *big_inputs(1, 20),
        "--writers",
        1,
        env=faulty(kind="slow", at=150000),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert (
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        < time.monotonic() - started
    )


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would be counted")
@pytest.mark.parametrize("prefix", [[], ["mpiexec", "-n", 4]])
def test_memory_is_bounded_under_a_slow_disk(prefix):
    weld = Weld(prefix=prefix)
    command = weld.command(
        "merge", "-o", "out.h5", *big_inputs(3, 60), "-j", 4, "--writers", 1, "--buffer", "8M"
    )
    assert peak_memory(command, env=faulty(kind="slow", at=3000)) < (8 + 64) << 20


def test_the_buffer_bounds_what_is_being_assembled(weld):
    rows = np.random.default_rng(0).random((40, 301, 101))
    names = [hdf5(f"{i}.h5", {"d": rows}, chunks=(40, 50, 30), **GZIP) for i in range(3)]
    figures = report(
        weld,
        "concat",
        "--axis",
        1,
        "-j",
        2,
        "-o",
        "out.h5",
        *names,
        "--buffer",
        "3M",
        "--chunks",
        "1,903,101",
    )
    assert 0 < figures["buffer_peak_bytes"] <= 3 << 20
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["d"], np.concatenate([rows] * 3, 1))


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))


@pytest.mark.parametrize(
    "job",
    [
        ["merge", "--nest"],
        ["concat"],
        ["stack"],
        ["tile", "--grid", 400],
        ["sum"],
        ["pack", "--nest"],
    ],
)
def test_inputs_may_be_ten_times_the_descriptors(weld, job):
    for i in range(400):
        hdf5(f"in/{i}.h5", {"d": [i, i, i]}, chunks=(2,))
    weld(*job, "--verify", "-o", "out.h5", "in", preexec_fn=few_descriptors)
    path = {"merge": "399/d", "pack": "data/d"}.get(job[0], "d")
    assert np.sum(read(path)) == 3 * (399 if job[0] == "merge" else sum(range(400)))


@pytest.mark.parametrize("chunks", [None, (700,)])
def test_datasets_are_read_again_from_inputs_that_cannot_stay_open(weld, chunks):
    values = np.random.default_rng(1).integers(0, 1 << 30, (6, 60, 3000))
    for i in range(60):
        hdf5(f"in/{i}.h5", {f"d{k}": values[k, i] for k in range(6)}, chunks=chunks)
    weld("concat", "-o", "out.h5", "in", preexec_fn=few_descriptors)
    assert np.array_equal([read(f"d{k}") for k in range(6)], values.reshape(6, -1))


def test_a_huge_group_keeps_every_name(weld):
    with h5py.File("in.h5", "w") as file:
        for i in range(60000):
            if i % 20:
                file.id.links.create_soft(b"n%d" % i, b"/n%d" % (i - i % 20))
            else:
                file[f"n{i}"] = i
    weld("merge", "-j", 2, "-o", "out.h5", "in.h5")
    with h5py.File("out.h5") as file:
        assert set(file) == {f"n{i}" for i in range(60000)}
        assert all(file[f"n{i}"][()] == i - i % 20 for i in range(0, 60000, 17))


@pytest.mark.parametrize("seed", range(6))
def test_damaged_inputs_give_a_result_or_one_line(weld, seed):
    random_tree.write("whole.h5", seed, "top")
    whole, rng = Path("whole.h5").read_bytes(), np.random.default_rng(seed)
    for trial in range(12):
        damaged = bytearray(whole[: rng.integers(len(whole))] if trial == 0 else whole)
        for place in rng.integers(0, len(damaged), 40 * (trial % 3)):
            damaged[place] ^= 1 << rng.integers(8)
        Path("damaged.h5").write_bytes(damaged)
        result = weld.run(["merge", "concat"][trial % 2], "-q", "-o", "out.h5", "damaged.h5")
        if result.returncode == 0:
            with h5py.File("out.h5") as file:
                assert "h5weld_provenance" in file.attrs
            os.remove("out.h5")
        else:
            assert result.returncode == 1 and "damaged.h5" in result.stderr, result.stderr
            assert SANITIZED or len(result.stderr.splitlines()) == 1
        assert sorted(os.listdir()) == ["damaged.h5", "whole.h5"]


@pytest.mark.parametrize("job", ["merge", "concat"])
@pytest.mark.parametrize(
    "landmark, offset, value",
    [
        (b"TREE\x01", 0, 0),
        (b"TREE\x01", 25, 4),
        (b"TREE\x01", 32, 1),
        (b"deflate", 7, 1),
        (b"z1\0", 1, ord("0")),
    ],
    ids=["index", "chunk size", "chunk place", "filter name", "link name"],
)
def test_damage_that_no_checksum_shows_is_refused_or_harmless(weld, job, landmark, offset, value):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("g/c", data=np.arange(24), chunks=(8,))
        for name in ("g/z0", "g/z1"):
            file.create_dataset(name, data=np.arange(24), compression="gzip")
    damaged = bytearray(Path("a.h5").read_bytes())
    damaged[damaged.index(landmark) + offset] = value
    Path("a.h5").write_bytes(damaged)
    result = weld.run(job, "-q", "-o", "out.h5", "a.h5")
    if result.returncode == 0:
        assert [read(f"g/{name}") for name in ("c", "z0", "z1")] == [list(range(24))] * 3
    else:
        assert "a.h5" in result.stderr and "crashed" not in result.stderr, result.stderr
