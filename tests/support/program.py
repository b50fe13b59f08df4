"""Runs the built program as a user would."""

import os
import subprocess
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
        """Runs a command that must fail with one line, holding each of NAMING, and change nothing."""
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
