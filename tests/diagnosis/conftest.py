import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def hole(tmp_path_factory):
    """A compiled solution of hole-of-black that takes the name of a fault to have."""
    program = tmp_path_factory.mktemp("programs") / "hole"
    subprocess.run(["cc", "-o", program, Path(__file__).with_name("hole.c")], check=True)
    return program
