"""Fixtures for the end-to-end tests, which run the built program in a temporary folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "support"))

from program import PROGRAM, Weld  # noqa: E402


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def weld():
    """The plain, local launch."""
    return Weld()


@pytest.fixture
def daemon(tmp_path, tmp_path_factory):
    """The address of a daemon whose root is the test's folder."""
    address = str(tmp_path_factory.mktemp("d") / "s")
    command = [PROGRAM, "serve", "--root", tmp_path, "--listen", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("listening on ")
        yield address
        process.terminate()


@pytest.fixture(params=["alone", "writers", "streamed", "mpi", "daemon"])
def any_launch(request):
    """Runs the test once for each way of joining readers to writers."""
    if request.param == "daemon":
        return Weld(options=["-j", 2, "--to", request.getfixturevalue("daemon")])
    if request.param == "mpi":
        return Weld(prefix=["mpiexec", "-n", 4], options=["--writers", 2])
    options = {"alone": ["-j", 1], "writers": ["-j", 3], "streamed": ["-j", 3, "--writers", 1]}
    return Weld(options=options[request.param])


@pytest.fixture
def corpus():
    if "H5WELD_CORPUS" not in os.environ:
        pytest.skip("H5WELD_CORPUS does not name the folder of real files")
    return Path(os.environ["H5WELD_CORPUS"])
