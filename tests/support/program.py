"""Runs the built program as a user would."""

import os
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("H5WELD_BUILD", SOURCE / "build")).resolve()
PROGRAM = BUILD / "h5weld"


class Weld:
    def __init__(self, prefix=(), options=()):
        self.prefix, self.options = list(prefix), list(options)

    def command(self, *arguments):
        return [str(word) for word in (*self.prefix, PROGRAM, *arguments, *self.options)]

    def run(self, *arguments, **how):
        how.setdefault("timeout", 120)
        command = self.command(*arguments)
        return subprocess.run(command, capture_output=True, text=True, errors="replace", **how)

    def __call__(self, *arguments, **how):
        """Runs a command that must succeed."""
        result = self.run(*arguments, **how)
        assert result.returncode == 0, result.stderr
        return result

    def refuses(self, *arguments, naming, status=1, **how):
        """Runs a command that must change nothing, and fail with one line that has all NAMING."""
        before = snapshot()
        result = self.run(*arguments, **how)
        assert result.returncode == status, result.stderr
        assert len(result.stderr.splitlines()) == 1, result.stderr
        for word in naming:
            assert word in result.stderr, result.stderr
        assert snapshot() == before
        return result


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def faulty(**settings):
    """An environment in which tests/server/faults.c stands between h5weld and the disk."""
    own = {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return (
        os.environ
        | own
        | {"LD_PRELOAD": str(BUILD / "tests/libfaults.so"), "ASAN_OPTIONS": sanitizer}
    )


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def peak_memory(command, **how):
    """Runs a command that must succeed, and gives the most bytes that any of its processes held."""
    measure = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, usage.ru_maxrss)
"""
    result = subprocess.run(
        [sys.executable, "-S", "-c", measure, *command], capture_output=True, text=True, **how
    )
    status, kibibytes = map(int, result.stdout.split())
    assert status == 0, result.stderr
    return kibibytes << 10


SANITIZED = "H5WELD_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
