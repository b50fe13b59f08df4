#!/usr/bin/python3
"""Times each job through each launch beside its fastest peer and cat, as Markdown tables."""

import argparse
import contextlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from measure import OUT, race

HERE = Path(__file__).resolve().parent
# Each job, its workload, and its peers besides those on the PATH.
JOBS = [
    ("merge", "small", "ocopy_loop"),
    ("merge", "groups", "ocopy_loop"),
    ("merge", "big", "ocopy_loop"),
    ("merge", "huge", "ocopy_loop"),
    ("merge", "flat", "ocopy_loop"),
    ("merge", "small cold", "ocopy_loop"),
    ("concat", "records", "ncrcat"),
    ("concat", "events", "script ph5concat"),
    ("concat", "strings", "script"),
    ("concat", "dense", "script"),
    ("concat", "tiny", "script"),
    ("stack", "runs", "script"),
    ("tile", "tiles", "script mppnccombine-fast"),
    ("tile", "ragged_tiles", "script mppnccombine-fast"),
    ("sum", "runs", "script"),
    ("sum", "dense", "script"),
    ("pack", "cells", "script"),
]
LAUNCHES = ["local", "MPI", "socket", "TLS"]


@dataclass
class Bench:
    build: Path
    scale: float
    seed: int
    rounds: int
    only: list[str]
    cores: int = len(os.sched_getaffinity(0))

    @property
    def program(self) -> Path:
        return self.build / "h5weld"

    def inputs(self, name: str, scale: float | None = None) -> list[Path]:
        scale = scale or self.scale
        folder = Path(f"{name}-{scale:g}")
        if not folder.exists():
            options = ["--scale", str(scale), "--seed", str(self.seed)]
            subprocess.run(
                [sys.executable, HERE / "workloads.py", name, folder, *options], check=True
            )
        return sorted(folder.iterdir())

    def peer(self, name: str, job: str, files: Sequence[Path]) -> Sequence[object] | None:
        ranks = ["mpiexec", "-n", self.cores]
        if name == "ocopy_loop":
            return [self.build / "bench/ocopy_loop", OUT, *files]
        if name == "script":
            return [sys.executable, HERE / "scripts.py", job, OUT, *files]
        if name == "ph5concat" and shutil.which("ph5_concat"):
            Path("list").write_text("".join(f"{path}\n" for path in files))
            return [*ranks, "ph5_concat", "-q", "-i", "list", "-o", OUT]
        if shutil.which(name):
            return [name, *files, OUT] if name == "ncrcat" else [*ranks, name, "-o", OUT, *files]
        return None

    @contextlib.contextmanager
    def daemon(self, address: str) -> Iterator[list[str]]:
        command = [
            str(self.program),
            "serve",
            "--root",
            ".",
            "--listen",
            address,
            "--key-file",
            "key",
        ]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            assert process.stdout
            try:
                yield ["--to", process.stdout.readline().split()[-1], "--key-file", "key"]
            finally:
                process.terminate()


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def time_jobs(bench: Bench) -> dict[str, list[float]]:
    heading(
        "Jobs",
        "job",
        "workload",
        "local",
        "fastest peer",
        *LAUNCHES,
        "local / cat",
        "size / peer's",
        "MiB",
    )
    ratios = {}
    with bench.daemon("./socket") as socket, bench.daemon("127.0.0.1:0") as tls:
        for job, workload, peer_names in JOBS:
            name, *cold = workload.split()
            if bench.only and name not in bench.only:
                continue
            files = bench.inputs(name)
            own = [bench.program, job, "-q", "-o", OUT, files[0].parent]
            commands: dict[str, Sequence[object]] = {
                "local": own,
                "MPI": ["mpiexec", "-n", bench.cores, *own],
            }
            commands |= {
                "socket": own + socket,
                "TLS": own + tls,
                "cat": ["sh", "-c", f'cat "$@" > {OUT}', "sh", *files],
            }
            peers = {
                peer: found
                for peer in peer_names.split()
                if (found := bench.peer(peer, job, files))
            }
            times = race(commands | peers, bench.rounds, files, bool(cold))
            best = min(peers or ["cat"], key=lambda peer: times[peer].seconds)  # noqa: B023
            local, peer = times["local"], times[best]
            gains = ratios[f"{job} {workload}"] = [
                peer.seconds / times[launch].seconds for launch in LAUNCHES
            ]
            row(
                job,
                workload,
                f"{local.seconds:.3f} s",
                best,
                *(f"{gain:.2f}x" for gain in gains),
                f"{times['cat'].seconds / local.seconds:.2f}x",
                f"{local.output_bytes / peer.output_bytes:.4f}",
                round(local.peak_mib),
            )
    return ratios


def compare(
    bench: Bench,
    what: str,
    own: Sequence[object],
    name: str,
    peer: Sequence[object],
    inputs: Sequence[Path] = (),
    cold: bool = False,
    self_timed: bool = True,
) -> None:
    times = race({"own": own, "peer": peer}, bench.rounds, inputs, cold, self_timed)
    if self_timed and times["own"].printed[:-1] != times["peer"].printed[:-1]:
        raise RuntimeError(f"{what}: the results differ")
    row(
        what,
        f"{times['own'].seconds:.3f} s",
        name,
        f"{times['peer'].seconds / times['own'].seconds:.2f}x",
        round(times["own"].peak_mib),
    )


def time_library(bench: Bench) -> None:
    heading("Library", "call", "h5weld", "peer", "speed", "MiB")
    reader, (cells,) = bench.build / "bench/read_pieces", bench.inputs("cells")
    subprocess.run([bench.program, "pack", "-q", "--force", "-o", "packed.h5", cells], check=True)
    count, rows = int(20000 * bench.scale), int(20e6 * bench.scale)
    for cache in ["warm", "cold"]:
        for what, own in {
            "packed": ["packed", "packed.h5"],
            "original": ["batch", str(cells)],
        }.items():
            compare(
                bench,
                f"5,000 items, {what}, {cache}",
                [reader, *own, count],
                "H5Dopen loop",
                [reader, "loop", cells, count],
                [cells, Path("packed.h5")],
                cache == "cold",
            )
    for table in bench.inputs("table"):
        compare(
            bench,
            f"two members, {table.stem}",
            [reader, "members", table, rows],
            "H5Dread",
            [reader, "plain", table, rows],
            [table],
        )
    side = 2 * round(256 * bench.scale ** (1 / 3))
    for compress in ["none", "gzip:4"] * (bench.build / "bench/dump_parallel_hdf5").exists():
        dump = [OUT, side, compress]
        compare(
            bench,
            f"put, {side}³ float64, {compress}",
            ["mpiexec", "-n", 3, bench.build / "bench/dump_weld", *dump],
            "parallel HDF5",
            ["mpiexec", "-n", 2, bench.build / "bench/dump_parallel_hdf5", *dump],
        )


def time_checks(bench: Bench) -> None:
    heading("Verifying and linking", "command", "h5weld", "peer", "speed", "MiB")
    for job, workload in [
        ("merge", "small"),
        ("merge", "big"),
        ("merge --nest", "events"),
        ("concat", "records"),
        ("concat", "events"),
        ("tile", "ragged_tiles"),
    ]:
        files = bench.inputs(workload)
        # h5diff cannot join inputs, so it compares two outputs. One keeps the inputs' small chunks,
        # which gives it as many to decode as verify has.
        as_inputs = ["--chunks", "128,1"] * ((job, workload) == ("concat", "events"))
        for output in [["a.h5"], ["b.h5", *as_inputs]]:
            subprocess.run(
                [bench.program, *job.split(), "-q", "--force", "-o", *output, *files], check=True
            )
        diff = ["h5diff", "--exclude-attribute", "/", "a.h5", "b.h5"]
        compare(
            bench,
            f"verify {job}, {workload}",
            [bench.program, "verify", *job.split(), "-q", "-o", "a.h5", *files],
            "h5diff",
            diff,
            [Path("a.h5"), Path("b.h5"), *files],
            self_timed=False,
        )
    for count in [1000, 10000]:
        files = bench.inputs("tiny", count / 3 + 0.1)
        script = [sys.executable, HERE / "scripts.py", "link", OUT, *files]
        compare(
            bench,
            f"--link, {count:,} files",
            [bench.program, "concat", "-q", "--link", "-o", OUT, files[0].parent],
            "script",
            script,
            files,
            self_timed=False,
        )


def time_disk(bench: Bench) -> None:
    heading("Beside the disk", "command", "h5weld", "peer", "speed", "MiB")
    files = bench.inputs("dense")
    compare(
        bench,
        f"sum, dense, {sum(path.stat().st_size for path in files) / 1e9:.1f} GB, cold",
        [bench.program, "sum", "-q", "-o", OUT, *files],
        "cat, reading all and writing one",
        ["sh", "-c", f'cat "$@" > /dev/null; cat "$1" > {OUT}', "sh", *files],
        files,
        cold=True,
        self_timed=False,
    )


def time_scale(bench: Bench) -> None:
    heading("Many inputs, with 128 file descriptors", "job", "5,000", "50,000", "ratio", "MiB")
    for job in ["merge --nest", "concat", "stack", "tile --grid {}", "sum", "pack --nest"]:
        commands: dict[str, Sequence[object]] = {}
        files: list[Path] = []
        for count in [5000, 50000]:
            files += bench.inputs("tiny", count / 3 + 0.1)
            commands[str(count)] = [
                "prlimit",
                "--nofile=128",
                bench.program,
                *job.format(count).split(),
                "-q",
                "-o",
                OUT,
                files[-1].parent,
            ]
        few, many = race(commands, min(bench.rounds, 3), files).values()
        row(
            job.split()[0],
            f"{few.seconds:.2f} s",
            f"{many.seconds:.2f} s",
            f"{many.seconds / few.seconds:.1f}",
            round(many.peak_mib),
        )


def plot(ratios: dict[str, list[float]], path: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 0.28 * len(ratios) + 1), layout="constrained")
    for i, launch in enumerate(LAUNCHES):
        axes.plot(
            [gains[i] for gains in ratios.values()],
            list(ratios),
            "os^x"[i],
            label=launch,
            fillstyle="none",
        )
    axes.axvline(1, color="gray")
    axes.set(xscale="log", xlabel="speed over the fastest peer")
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        default=["jobs", "library", "checks", "disk", "scale"],
        help="jobs, library, checks, disk or scale",
    )
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--folder", type=Path, help="keep the workloads here, for later runs")
    parser.add_argument("--scale", type=float, default=1, help="10 is ten times the usual size")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 30))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[], metavar="WORKLOAD")
    parser.add_argument("--plot", type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    bench = Bench(args.build.resolve(), args.scale, args.seed, args.rounds, args.only)
    print(f"{bench.cores} cores, scale {args.scale:g}, seed {args.seed}")
    others = {
        "library": time_library,
        "checks": time_checks,
        "disk": time_disk,
        "scale": time_scale,
    }
    with tempfile.TemporaryDirectory(dir=".") as temporary:
        folder = args.folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        with contextlib.chdir(folder):
            ratios = time_jobs(bench) if "jobs" in args.parts else {}
            for part, measure in others.items():
                if part in args.parts:
                    measure(bench)
    if args.plot:
        plot(ratios, args.plot)


if __name__ == "__main__":
    main()
