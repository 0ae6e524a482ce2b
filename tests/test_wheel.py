"""The wheel carries all that a job needs, and is only read."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.commands import kwsdev


def test_a_job_runs_from_the_wheel_under_odd_paths_and_writes_nothing_there(tmp_path, small_run):
    if not shutil.which("uv"):
        pytest.skip("uv builds the wheel")
    build = ["uv", "build", "--wheel", "--offline", "--no-build-isolation", "--python", sys.executable]
    subprocess.run([*build, "--out-dir", tmp_path, Path(__file__).parents[1]], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "mes paquets é")
    (scratch := tmp_path / "à jeter").mkdir()
    settings = {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(scratch)}
    installed = {"env": os.environ | settings}
    before = {path: path.stat().st_mtime_ns for path in site.rglob("*")}

    assert str(site) in kwsdev("build", small_run.folder, "--board", ".", status=1, **installed).stderr
    shutil.copytree(small_run.folder, "run", ignore=shutil.ignore_patterns("build"))
    assert (
        "0 clips have device scores" in kwsdev("hil-eval", "run", "--board", "nano33", "--renode", **installed).stdout
    )
    kwsdev("export", "run", "--format", "arduino", "--out", "Keywords", **installed)
    kwsdev("sweep", small_run.corpus.root, "--out", "sweep", "--dry-run", **installed)
    assert {path: path.stat().st_mtime_ns for path in site.rglob("*")} == before
    assert not list(scratch.iterdir())
