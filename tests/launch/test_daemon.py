import contextlib
import http.client
import json
import os
import resource
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import PROGRAM, Weld, faulty, wait_until
from samples import hdf5, read

HELLO, WELCOME, MESSAGES, FAILURE = 1, 2, 3, 14


class Daemon:
    def __init__(self, listen="127.0.0.1:0", prefix=(), **how):
        os.makedirs("root", exist_ok=True)
        command = [
            *prefix,
            PROGRAM,
            "serve",
            "--root",
            "root",
            "--listen",
            listen,
            "--status",
            "./status",
            "--key-file",
            "key",
        ]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **how)
        self.address = self.process.stdout.readline().removeprefix("listening on ").strip()
        self.weld = Weld(options=["--to", self.address, "--key-file", "key"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate(timeout=40)

    def status(self):
        return json.loads(Weld()("status", "--json", "./status").stdout)

    def start(self, *arguments, prefix=()):
        return subprocess.Popen(
            [*prefix, *self.weld.command(*arguments)], stderr=subprocess.PIPE, text=True
        )

    def wait_for(self, state):
        wait_until(lambda: any(job["state"] == state for job in self.status()["jobs"]))


def slow_daemon(**how):
    return Daemon(env=faulty(kind="slow", at=20000), **how)


def part(number, rows=4):
    return hdf5(
        f"{number}.h5", {f"part{number}/d": np.full((rows, 1 << 15), number)}, chunks=(1, 1 << 15)
    )


def parts_in(name="root/out.h5"):
    with h5py.File(name) as file:
        assert all((file[name]["d"][()] == int(name[4:])).all() for name in file)
        return {int(name[4:]) for name in file}


def test_tls_needs_the_key_that_the_daemon_made():
    with Daemon() as daemon:
        assert os.stat("key").st_mode & 0o777 == 0o600
        Path("wrong").write_text("0" * 64)
        Weld().refuses(
            "merge",
            "-o",
            "out.h5",
            part(1),
            "--to",
            daemon.address,
            "--key-file",
            "wrong",
            naming=["key"],
        )
        Weld(["mpiexec", "-n", 3], daemon.weld.options)("merge", "-o", "out.h5", part(1), part(2))
        assert parts_in() == {1, 2}


def test_names_stay_inside_the_root():
    with Daemon("./socket") as daemon:
        assert os.stat("socket").st_mode & 0o777 == 0o600
        os.symlink("..", "root/up")
        os.symlink("../outside.h5", "root/link.h5")
        for name in [os.path.abspath("root/out.h5"), "../out.h5", "up/out.h5", "link.h5"]:
            daemon.weld.refuses("merge", "--force", "-o", name, part(1), naming=[name])
        hdf5("outside.h5", {"part1/other": 1})
        Path("raw").write_bytes(bytes(8))
        with h5py.File("root/out.h5", "w") as file:
            file["part1"] = h5py.ExternalLink("../outside.h5", "/part1")
            file.create_dataset("d", (1,), "i8", external=[("../raw", 0, 8)])
        daemon.weld.refuses("merge", "--append", "-o", "out.h5", "1.h5", naming=["/part1"])
        daemon.weld.refuses(
            "sum", "--append", "-o", "out.h5", hdf5("d.h5", {"d": [1]}), naming=["external storage"]
        )


def test_sixteen_jobs_leave_exactly_those_that_committed():
    with Daemon(env=faulty(kind="slow", at=2000)) as daemon:
        names = [part(i, 12) for i in range(16)]
        jobs = [daemon.start("merge", "--append", "-o", "out.h5", name) for name in names]
        for job in jobs[1::3]:
            time.sleep(0.1)
            job.kill()
        statuses = [job.wait(120) for job in jobs]
        wait_until(lambda: not daemon.status()["jobs"])
        told = {
            Path(job["inputs"][0]["path"]).stem
            for job in json.loads(Weld()("info", "--json", "root/out.h5").stdout)["jobs"]
        }
        assert (
            {i for i, status in enumerate(statuses) if status == 0}
            <= parts_in()
            == set(map(int, told))
        )
        assert [status for i, status in enumerate(statuses) if i % 3 != 1] == [0] * 11
        daemon.weld("merge", "--append", "-o", "out.h5", *names)
        assert (parts_in(), os.listdir("root")) == (set(range(16)), ["out.h5"])


def test_sums_sent_at_once_all_count():
    with Daemon("./socket") as daemon:
        jobs = [
            daemon.start("sum", "--append", "-o", "out.h5", hdf5(f"{i}.h5", {"d": [2**i]}))
            for i in range(8)
        ]
        assert ([job.wait(60) for job in jobs], read("d", "root/out.h5")) == ([0] * 8, [255])


def test_a_stalled_client_costs_only_its_own_job():
    with slow_daemon() as daemon:
        stalled = daemon.start("merge", "--append", "-o", "out.h5", part(1, 400))
        daemon.wait_for("copying")
        subprocess.run(["pkill", "-STOP", "-P", str(stalled.pid)], check=True)
        stalled.send_signal(signal.SIGSTOP)
        waiting = daemon.start("merge", "--append", "-o", "out.h5", part(2))
        daemon.weld("merge", "-o", "other.h5", part(3))
        wait_until(lambda: any("behind" in job for job in daemon.status()["jobs"]))
        assert (waiting.wait(60), parts_in()) == (0, {2})
        stalled.send_signal(signal.SIGCONT)
        assert (stalled.wait(30), "safe to run again" in stalled.stderr.read()) == (1, True)
        assert "stalled" in daemon.status()["recent_failures"][0]


def test_a_restart_cleans_up_after_a_kill():
    with slow_daemon(listen="./socket") as daemon:
        daemon.weld("merge", "--append", "-o", "out.h5", part(1))
        job = daemon.start("merge", "--append", "-o", "out.h5", part(2, 200))
        daemon.wait_for("copying")
        subprocess.run(["pkill", "-KILL", "-P", str(daemon.process.pid)], check=True)
        daemon.process.kill()
        assert (job.wait(30), "safe to run again" in job.stderr.read()) == (1, True)
    with Daemon("./socket") as daemon:
        assert (os.listdir("root"), parts_in()) == (["out.h5"], {1})


def test_sigterm_lets_a_running_job_finish():
    notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    notices.bind("notify")
    with notices, Daemon(env=faulty(kind="slow", at=20000) | {"NOTIFY_SOCKET": "notify"}) as daemon:
        job = daemon.start("merge", "-o", "out.h5", part(1, 150))
        daemon.wait_for("copying")
        daemon.process.terminate()
        assert (job.wait(30), daemon.process.wait(30), parts_in()) == (0, 0, {1})
        assert (notices.recv(99), notices.recv(99)) == (b"READY=1", b"STOPPING=1")


def frame(kind, head=b"", payload_bytes=0):
    return struct.pack("<IIQ", kind, len(head), payload_bytes) + head


def connect(reader, version=1):
    def text(word):
        return b"\xc4" + bytes([len(word) + 1]) + word + b"\0"

    peer = socket.socket(socket.AF_UNIX)
    peer.settimeout(20)
    peer.connect("socket")
    peer.sendall(
        frame(HELLO, bytes([version]) + text(b"job") + text(b"out.h5") + bytes([1, reader + 1, 0]))
    )
    kind, size, _ = struct.unpack("<IIQ", peer.recv(16))
    return peer, kind, peer.recv(size) if size else b""


@pytest.mark.parametrize(
    "nonsense",
    [
        frame(MESSAGES, b"", 1 << 40),
        frame(MESSAGES, b"\xdd\xff\xff\xff\xff"),
        frame(99),
        frame(MESSAGES, b"\x1a\0"),
    ],
)
def test_nonsense_ends_only_its_own_job(nonsense):
    with Daemon("./socket") as daemon:
        _, kind, answer = connect(-1, version=99)
        assert (kind, b"version 99" in answer) == (FAILURE, True)
        (control, _, _), (reader, kind, _) = connect(-1), connect(0)
        assert kind == WELCOME
        reader.sendall(nonsense)
        assert struct.unpack("<I", control.recv(4)) == (FAILURE,)
        daemon.weld("merge", "-o", "out.h5", part(1))
        assert (os.listdir("root"), daemon.status()["jobs_failed"]) == (["out.h5"], 1)


def test_a_thousand_idle_connections_do_no_harm():
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    with Daemon(prefix=["prlimit", "--nofile=256"]) as daemon, contextlib.ExitStack() as idle:
        host, port = daemon.address.split(":")
        for i in range(1000):
            idle.enter_context(socket.create_connection((host, port))).sendall(
                b"\xff" * (i % 3 * 20)
            )
        daemon.weld("merge", "-o", "out.h5", part(1))
        assert parts_in() == {1}


def test_a_job_has_a_status_socket_while_it_runs(weld):
    name = 'a "quoted"\nname.h5'
    command = weld.command("merge", "-o", name, part(1, 60), "--status", "127.0.0.1:0")
    with subprocess.Popen(
        command, env=faulty(kind="slow", at=20000), stderr=subprocess.PIPE, text=True
    ) as job:
        address = job.stderr.readline().split()[-1]

        def get(path):
            peer = http.client.HTTPConnection(address)
            peer.request("GET", path)
            return peer.getresponse().read().decode()

        wait_until(lambda: any(entry["bytes_done"] for entry in json.loads(get("/status"))["jobs"]))
        status = json.loads(get("/status"))
        assert (status["jobs"][0]["output"], status["buffer_limit_bytes"]) == (name, 256 << 20)
        assert all(line.startswith(("h5weld_", "# ")) for line in get("/metrics").splitlines())
        assert "copying" in weld("status", address).stdout
    weld.refuses(
        "merge", "-o", "x.h5", "1.h5", "--status", "0.0.0.0:0", naming=["loopback"], status=2
    )


@pytest.fixture
def namespaces():
    """Two network namespaces, joined by a link named `wire`."""
    names = [f"h5weld{os.getpid()}{side}" for side in "ab"]
    script = f"ip netns add {names[0]}; ip netns add {names[1]}"
    script += f"; ip link add wire netns {names[0]} type veth peer wire netns {names[1]}"
    for host, name in enumerate(names, 1):
        script += f"; ip -n {name} addr add 10.0.0.{host}/24 dev wire"
        script += f"; ip -n {name} link set wire up; ip -n {name} link set lo up"
    try:
        if subprocess.run(["sh", "-ec", script], capture_output=True).returncode:
            pytest.skip("this system lets the tests make no network namespaces")
        yield [["ip", "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run(["sh", "-c", f"ip netns del {name}"], capture_output=True)


def test_a_partition_costs_only_the_jobs_behind_it(namespaces):
    near, far = namespaces
    with slow_daemon(listen="10.0.0.1:0", prefix=near) as daemon:
        assert daemon.start("merge", "--append", "-o", "out.h5", part(0), prefix=far).wait(60) == 0
        cut_off = daemon.start("merge", "--append", "-o", "out.h5", part(1, 400), prefix=far)
        daemon.wait_for("copying")
        subprocess.run([*far, "ip", "link", "set", "wire", "down"], check=True)
        others = [
            daemon.start("merge", "--append", "-o", "out.h5", part(i, 1), prefix=near)
            for i in range(2, 16)
        ]
        assert [job.wait(90) for job in others] == [0] * 14
        assert (cut_off.wait(60), "not committed" in cut_off.stderr.read()) == (1, True)
        assert parts_in() == set(range(16)) - {1}


def test_a_client_hears_why_the_daemon_could_not_write():
    hdf5("a.h5", {"d": [1]})
    Path("counter").write_bytes(bytes(8))
    with Daemon(env=faulty(kind="full", at=4, counter="counter")) as daemon:
        assert "No space left" in daemon.weld.run("concat", "-o", "out.h5", "a.h5").stderr


def test_a_daemon_appends_where_there_are_no_locks():
    names = [hdf5(f"{i}.h5", {"d": np.full(3, i)}) for i in range(5)]
    with Daemon(env=faulty(no_locks=1, kind="slow", at=20000)) as daemon:
        daemon.weld("sum", "--append", "-o", "out.h5", names[0])
        jobs = [daemon.start("sum", "--append", "-o", "out.h5", name) for name in names[1:]]
        assert [job.wait() for job in jobs] == [0] * 4
    assert read("d", "root/out.h5") == [10] * 3
