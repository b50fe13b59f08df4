"""Times commands, final sync included, and takes their peak memory."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# A fresh, small interpreter starts the command: a child inherits its parent's peak memory.
STOPWATCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
if os.path.exists(sys.argv[1]):
    os.fsync(os.open(sys.argv[1], os.O_RDONLY))
print(status, time.perf_counter() - started, usage.ru_maxrss)
"""
OUT = Path("out.h5")
SLOW_SECONDS = 15


@dataclass
class Timing:
    seconds: float
    peak_mib: float
    output_bytes: int
    printed: list[str]


def set_cache(paths: Sequence[Path], cold: bool) -> None:
    """Warm files are read anew each time: the system may have dropped them since the last run."""
    for path in paths:
        with path.open("rb") as file:
            if cold:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            while not cold and file.read(1 << 20):
                pass


def run_once(command: Sequence[object]) -> Timing:
    OUT.unlink(missing_ok=True)
    os.sync()
    words = [sys.executable, "-S", "-c", STOPWATCH, str(OUT), *map(str, command)]
    *printed, status, seconds, kibibytes = subprocess.check_output(words, text=True).split()
    if int(status):
        raise RuntimeError(f"{command[:6]} failed")
    size = OUT.stat().st_size if OUT.exists() else 0
    return Timing(float(seconds), int(kibibytes) / 1024, size, printed)


def race(
    commands: dict[str, Sequence[object]],
    rounds: int,
    inputs: Sequence[Path],
    cold: bool = False,
    self_timed: bool = False,
) -> dict[str, Timing]:
    """The median run of each. They take turns, so all meet the same disk; slow ones run once."""
    runs: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if not runs[name] or runs[name][0].seconds < SLOW_SECONDS:
                set_cache(inputs, cold)
                runs[name].append(run_once(command))
                if self_timed:
                    runs[name][-1].seconds = float(runs[name][-1].printed[-1])
    return {
        name: sorted(all, key=lambda run: run.seconds)[len(all) // 2] for name, all in runs.items()
    }
