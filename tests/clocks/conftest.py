import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import clocks, project
from support.clocks import sanitizer_reports  # noqa: F401


@pytest.fixture
def open_folder():
    """A folder that other users can enter, as they must the build."""
    probe = ["test", "-x", project.GPUGAUGE]
    if subprocess.run(probe, check=False, **clocks.as_user(clocks.ALICE)).returncode != 0:
        pytest.skip("other users cannot reach the build")
    earlier = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)
    os.umask(earlier)
