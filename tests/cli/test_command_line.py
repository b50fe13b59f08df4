import os
import pty
import subprocess
import unicodedata
from pathlib import Path

import h5py
import netCDF4
import pytest
from samples import hdf5, read, report

COMMANDS = "merge concat stack tile sum pack verify info recover serve status".split()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(weld, command):
    assert f"example: h5weld {command}" in weld(command, "--help").stdout
    assert command in weld("--help").stdout and f"\\fB{command}" in weld("--man-page").stdout


def test_completion_offers_a_jobs_own_options(weld):
    script = (
        weld("--bash-completion").stdout
        + 'COMP_WORDS=(h5weld tile --gr); COMP_CWORD=2; _h5weld; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True) == "--grid --grid-order\n"


def test_the_version_names_hdf5(weld):
    assert "HDF5 " in weld("--version").stdout


@pytest.mark.parametrize(
    "words, advice",
    [
        ("merg", "merge"),
        ("merge -o o.h5 a.h5 --apend", "--append"),
        ("merge -o o.h5 a.h5 --grid 2", "does not go with merge"),
        ("merge -o o.h5 a.h5 --buffer lots", "256M"),
        ("merge -o o.h5 a.h5 --rule /d=best", "first"),
        ("merge -o o.h5 a.h5 --slice 0=1:2:0", "START:STOP"),
        ("merge -o o.h5 a.h5 --force --append", "together"),
        ("merge -o o.h5 a.h5 -j", "needs a value"),
        ("merge a.h5", "-o"),
        ("merge -o o.h5", "input"),
        ("serve --root .", "--listen"),
    ],
)
def test_wrong_usage_exits_2_with_advice(weld, words, advice):
    weld.refuses(*words.split(), naming=[advice], status=2)


def test_bad_inputs_are_named_with_the_cause(weld):
    Path("text.h5").write_text("not HDF5")
    Path("empty.h5").touch()
    netCDF4.Dataset("old.nc", "w", format="NETCDF3_CLASSIC").close()
    os.mkfifo("pipe.h5")
    for name, cause in [
        ("text.h5", "not an HDF5"),
        ("empty.h5", "empty"),
        ("old.nc", "netCDF-3"),
        ("pipe.h5", "regular"),
        ("none.h5", "No such"),
    ]:
        weld.refuses("merge", "-o", "out.h5", name, naming=[name, cause])
    with h5py.File("open.h5", "w"):
        weld.refuses("merge", "-o", "out.h5", "open.h5", naming=["open for writing"])


def test_an_existing_output_needs_force(weld):
    hdf5("out.h5", {"old": 1})
    os.chmod("out.h5", 0o600)
    weld.refuses("merge", "-o", "out.h5", hdf5("a.h5", {"new": 2}), naming=["--force", "--append"])
    weld.refuses("merge", "-o", "nowhere/out.h5", "a.h5", naming=["nowhere"])
    weld.refuses("merge", "-o", "other.h5", "a.h5", "--report", "a.h5", naming=["--report"])
    assert weld("merge", "-q", "--force", "-o", "out.h5", "a.h5").stderr == ""
    assert (read("new"), os.stat("out.h5").st_mode & 0o777) == (2, 0o600)


def test_a_folder_gives_its_hdf5_files_in_natural_order(weld):
    for i in (10, 2, 1):
        hdf5(f"in/f{i}.h5", {"d": [i]})
    for other in ["README", "run3.log", ".f2.h5.swp", ".out.h5.h5weld-0a1b"]:
        Path("in", other).write_text("other")
    weld("concat", "-o", "out.h5", "in")
    assert read("d") == [1, 2, 10]
    Path("in/f3.h5").touch()
    weld.refuses("concat", "-o", "other.h5", "in", naming=["f3.h5"])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: ("\n" + text.replace("\n", "  \n\n")).encode("cp1252"),
        lambda text: unicodedata.normalize("NFD", text.strip()).encode(),
    ],
)
def test_a_list_works_as_people_save_it(weld, save):
    names = [
        hdf5(name, {"d": [i]}) for i, name in enumerate(["été.h5", "with space.h5", "-dash.h5"])
    ]
    Path("list").write_bytes(save("\n".join(names) + "\n"))
    weld("concat", "-o", "out.h5", "--from", "list")
    assert read("d") == [0, 1, 2]


def test_the_report_has_the_promised_fields(any_launch):
    figures = report(any_launch, "merge", "-o", "out.h5", hdf5("a.h5", {"d": [1, 2]}, chunks=(1,)))
    assert (
        figures["inputs"],
        figures["datasets"],
        figures["chunks_copied"],
        figures["recoded"],
    ) == (1, 1, 2, [])
    assert all(
        figures[key] > 0
        for key in ["seconds", "bytes_read", "bytes_written", "writer_work_seconds"]
    )
    assert (
        sum(size["count"] * size["up_to_bytes"] for size in figures["write_sizes"])
        >= figures["bytes_written"]
    )


def test_a_terminal_gets_a_progress_bar(weld):
    terminal, program = pty.openpty()
    subprocess.run(
        weld.command("merge", "-o", "out.h5", hdf5("a.h5", {"d": 1})), stderr=program, check=True
    )
    assert b"left" in os.read(terminal, 4096)
