"""What is installed, or packaged, works without the checkout."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from program import BUILD, SANITIZED
from samples import hdf5, read

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized library links only to its own kind")

CALLER = """
#include <h5weld/h5weld.h>
int main(void)
{
    struct weld_file *file;
    struct weld_error err;
    struct weld_block block = {"d", WELD_INT32, 1, .shape = {2}, .count = {2}};
    return weld_open("out.h5", WELD_MODE_REPLACE, 0, &file, &err) ||
           weld_put(file, &block, (int32_t[]){4, 2}, &err) || weld_commit(file, &err);
}
"""
FORTRAN_CALLER = """
use h5weld
type(weld_file) :: file
call weld_open(file, "out.h5", weld_replace, i)
call weld_put(file, "d", [4, 2], [2], [1], i)
call weld_commit(file, i)
end
"""
PROJECT = """
cmake_minimum_required(VERSION 4.4)
project(caller C Fortran)
find_package(h5weld 0.1 REQUIRED)
add_executable(from_c caller.c)
target_link_libraries(from_c h5weld::h5weld)
add_executable(from_fortran caller.f90)
target_link_libraries(from_fortran h5weld::fortran)
"""


def shell(script):
    return subprocess.check_output(["bash", "-ec", script], text=True, timeout=120)


@pytest.fixture
def prefix(monkeypatch):
    """Installed, and then moved."""
    shell(f"cmake --install '{BUILD}' --prefix first && mv first prefix")
    folder = next(Path("prefix").resolve().rglob("pkgconfig"))
    monkeypatch.setenv("PKG_CONFIG_PATH", str(folder))
    return Path("prefix").resolve()


def runs_every_launch(prefix):
    hdf5("a.h5", {"d": [1, 2]})
    shell(f"""
        PATH={prefix}/bin:$PATH
        h5weld merge -o local.h5 a.h5
        mpiexec -n 2 h5weld merge -o mpi.h5 a.h5
        coproc h5weld serve --root . --listen ./socket
        trap 'kill $COPROC_PID' EXIT
        read -u ${{COPROC[0]}}
        h5weld merge -o daemon.h5 --to ./socket a.h5""")
    assert [read("d", f"{name}.h5") for name in ("local", "mpi", "daemon")] == [[1, 2]] * 3
    headers = shell(f"readelf -d {prefix}/bin/h5weld $(find {prefix} -name '*.so')")
    assert f"{BUILD}:" not in headers and f"{BUILD}]" not in headers
    assert list(prefix.glob("share/man/man1/h5weld.1*"))


def test_an_installed_program_runs(prefix):
    runs_every_launch(prefix)


def test_the_debian_package_runs():
    if "/usr/" not in shell(f"grep hdf5_LIBRARY_DIRS: '{BUILD}/CMakeCache.txt'").split("=")[1][:5]:
        pytest.skip("this build's HDF5 is not Debian's")
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B . && dpkg -x h5weld_*.deb unpacked")
    assert "libuv1" in shell("dpkg -f h5weld_*.deb Depends")
    runs_every_launch(Path("unpacked/usr").resolve())


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config_finds_the_library(prefix, static):
    Path("caller.c").write_text(CALLER)
    for shared in prefix.rglob("libh5weld.so*") if static else []:
        shared.unlink()
    flags = shell(f"pkg-config --cflags --libs {'--static' * static} h5weld").split()
    folders = [flag[2:] for flag in flags if static and flag.startswith("-L")]
    shell(f"cc -std=c11 caller.c {' '.join(flags)} && LD_LIBRARY_PATH={':'.join(folders)} ./a.out")
    assert read("d") == [4, 2]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no Fortran compiler")
def test_cmake_finds_the_library(prefix):
    Path("caller.c").write_text(CALLER)
    Path("caller.f90").write_text(FORTRAN_CALLER)
    Path("CMakeLists.txt").write_text(PROJECT)
    shell(f"cmake -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build")
    for program in ("from_c", "from_fortran"):
        shell(f"build/{program}")
        assert read("d") == [4, 2]
        os.remove("out.h5")
