"""The manual's examples, and the scripts in deploy/, work as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from program import BUILD, SOURCE, wait_until

PAGES = [SOURCE / "README.md", SOURCE / "ARCHITECTURE.md", *sorted(SOURCE.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.M | re.S)


@pytest.fixture(autouse=True)
def samples(in_temporary_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    subprocess.run([sys.executable, SOURCE / "examples/make_samples.py", "."], check=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page):
    for language, code in EXAMPLE.findall(page.read_text()):
        interpreter = ["bash", "-e"] if language == "sh" else [sys.executable]
        result = subprocess.run([*interpreter, "-c", code], capture_output=True, timeout=120)
        assert result.returncode == 0, (code, result.stderr)


def test_links_and_paths_lead_somewhere():
    for page in PAGES:
        text = page.read_text()
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], page
        folders = "bench|cli|client|deploy|examples|launch|proto|server|tests"
        for name in re.findall(rf"`((?:{folders})/[\w./-]*)", text):
            assert (SOURCE / name).exists(), (page, name)


def test_a_job_array_feeds_a_daemon(tmp_path):
    home = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "H5WELD_HOST": "127.0.0.1"}
    environment = os.environ | home | {"SLURM_ARRAY_JOB_ID": "7"}
    Path("root").mkdir()
    address = Path("root/.address")
    command = ["sh", SOURCE / "deploy/daemon.sbatch", "root"]
    with subprocess.Popen(command, env=environment) as daemon:
        try:
            wait_until(lambda: address.exists() and address.read_text())
            for task in "123":
                command = ["sh", SOURCE / "deploy/array.sbatch", "root", "cp", f"runs/run{task}.h5"]
                subprocess.run(command, env=environment | {"SLURM_ARRAY_TASK_ID": task}, check=True)
        finally:
            daemon.terminate()
    flux = [h5py.File(f"runs/run{task}.h5")["flux"][()] for task in "123"]
    assert (h5py.File("root/total.h5")["flux"][()] == sum(flux)).all()
