"""`publish` and `unpublish`: problems that every worker can use, by name."""

from pathlib import Path

import click

from casemill.cli import flags
from casemill.cli.files import is_zip
from casemill.cli.text import note, print_json
from casemill.cli.waiting import patiently
from casemill.errors import UsageError
from casemill.service.jobs import Service
from casemill.settings import Settings
from solvers.bundles import Bundle, BundleLimits
from solvers.plurals import counted

_KINDS = {"pack": "a pack", "tests": "a test set", "package": "a Kattis package"}


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--name", metavar="NAME", help="By default a pack's own, or else the folder's.")
@flags.as_json
def publish(folder: str, name: str | None, as_json: bool) -> None:
    """Store a pack, test set or Kattis package for all workers.

    DIR may be a zip. Hidden files are left out. Publishing a name again replaces it, and jobs keep
    the version that they were submitted with.
    """
    settings = Settings.from_env()
    bundle = _read(folder, BundleLimits(settings.max_bytes))
    label = folder if Path(folder).name not in ("", "..") else str(Path(folder).resolve())
    with _service(settings) as store:
        patiently(store.ping)
        record, remarks = store.publish(bundle, name, label)
    for remark in remarks:
        note(remark)
    if as_json:
        print_json(record)
        return
    tests = f" with {counted(record['tests'], 'test')}" if record["tests"] else ""
    kind = _KINDS.get(record["kind"], record["kind"])
    note(f"published {record['name']}, version {record['version']}: {kind}{tests}")


@click.command()
@click.argument("name")
def unpublish(name: str) -> None:
    """Withdraw a published name. Jobs that use it keep their files."""
    with _service(Settings.from_env()) as store:
        patiently(store.ping)
        store.unpublish(name)
    note(f"unpublished {name}")


def _service(settings: Settings) -> Service:
    if settings.server_url:
        raise UsageError("publishing needs the database: unset CASEMILL_URL, and set the server's")
    return Service(settings)


def _read(folder: str, limits: BundleLimits) -> Bundle:
    path = Path(folder)
    if path.is_dir():
        return Bundle.from_folder(path, limits, ignore=_is_private)
    if is_zip(path):
        return Bundle.from_zip(path, folder, limits)
    reason = "is neither a folder nor a zip" if path.exists() else "No such file or directory"
    raise UsageError(f"{folder}: {reason}")


def _is_private(path: str) -> bool:
    """Such as .git and .env. A package keeps its time limit in a hidden file."""
    name = path.rpartition("/")[2]
    return name == "__pycache__" or (name.startswith(".") and path != ".timelimit")
