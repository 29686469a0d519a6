import os

import pytest

from support import project


def pytest_configure():
    project.let_children_heed_signals()


@pytest.fixture(autouse=True)
def hermetic(monkeypatch, tmp_path_factory):
    """No test sees this machine's GPUs, or the settings of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("GPUGAUGE_", "SLURM_", "DCGM_")) or name.endswith("_VISIBLE_DEVICES"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("GPUGAUGE_ROOT", str(tmp_path_factory.mktemp("root")))


@pytest.fixture(scope="session")
def captures():
    """The folder of data from real hardware, which is not part of the project."""
    if not project.CAPTURES:
        pytest.skip("GPUGAUGE_CAPTURES does not name a folder of captures")
    return project.CAPTURES
