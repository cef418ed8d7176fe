"""The tests' own tools must not hide a dependency that a plain installation would lack."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.commands import ROOT

LOADED_AT_RUN_TIME = (
    "casemill.server, casemill.client, casemill.service.doctor, worker.node, db.postgres, "
    "kombu.transport.redis, alembic.command"
)


def installed_with(lines, extras=("",), seen=None):
    seen = {} if seen is None else seen
    for needed in map(Requirement, lines):
        wanted = not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in extras)
        name, its_extras = canonicalize_name(needed.name), {"", *needed.extras}
        if wanted and not its_extras <= seen.setdefault(name, set()):
            seen[name] |= its_extras
            installed_with(requires(name) or [], its_extras, seen)
    return set(seen)


def test_the_service_loads_with_only_its_declared_dependencies():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {"casemill", *installed_with(project["dependencies"])}
    absent = [
        module
        for module, owners in packages_distributions().items()
        if declared.isdisjoint(map(canonicalize_name, owners))
    ]
    assert "pytest" in absent
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import {LOADED_AT_RUN_TIME}"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
