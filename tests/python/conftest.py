"""Fixtures and settings that the tests share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import Outcome
from hypothesis import HealthCheck, settings
from nearz.cli import main
from oracle import ENGINES

settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# Dask's local clusters leave thread limits in os.environ.
STARTING_ENVIRONMENT = dict(os.environ)


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX")


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(params=["zcurve", "kdtree"])
def tree(request):
    return request.param


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[0, 500], ids=["bare", "padded"])
def pad(request):
    """Appends far points, without which a tiny input never leaves one leaf."""

    def with_far_points(points):
        points = np.asarray(points)
        offsets = np.random.default_rng(1).uniform(1e3, 2e3, (request.param, points.shape[1]))
        offsets[::2] *= -1
        return np.r_[points, (points[0] + offsets).astype(points.dtype)]

    return with_far_points


@pytest.fixture
def run_python():
    """Runs code in a new interpreter, and returns what it printed."""

    def run(code, *, prefix=(), **variables):
        done = subprocess.run(
            [*prefix, sys.executable, "-c", code],
            cwd=Path(__file__).parent,
            env=STARTING_ENVIRONMENT | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(name="nearz")
def nearz_command(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, after writing a=text to a.csv and b=array to b.npy."""
    monkeypatch.chdir(tmp_path)

    def run(command, **files):
        for name, content in files.items():
            if isinstance(content, str):
                Path(f"{name}.csv").write_text(content, "utf-8")
            else:
                np.save(name, content)
        return Outcome(main(command.split()), *capsys.readouterr())

    return run
