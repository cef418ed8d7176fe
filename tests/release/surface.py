"""Lists what users can rely on, as one line for each name, argument, flag, field and route.

It looks only at what a user can see, so that it reads the last release and today's code alike.
tests/data/release/surface.json was made with

    python -m tests.release.surface ../casemill-0.2.0
"""

import inspect
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import httpx

from tests.release.samples import DATA, command
from tests.support.commands import eventually
from tests.support.servers import free_port

SNAPSHOT = DATA / "surface.json"
#: Ends the line of an input that a caller must give.
REQUIRED = " is required"

# Users are given these, and the docs do not show how to make one.
_ONLY_GIVEN = re.compile(r"casemill.Job|solvers.(Batch|Detail|Results|Input\w*Error)")
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def python_names(is_listed=lambda package, name: True):
    import casemill
    import solvers

    problem = solvers.builtin_problem("runaway-robot")
    source = solvers.Source(io.BytesIO(problem.sample()))
    batch = next(problem.read(source))
    picture = problem.picture(batch.case(0))
    values = {
        **{f"casemill.{name}": getattr(casemill, name) for name in casemill.__all__},
        **{f"solvers.{name}": getattr(solvers, name) for name in solvers.__all__},
        "casemill.BadInputError()": casemill.BadInputError(""),
        "solvers.InputError()": solvers.InputError("", file=""),
        "solvers.builtin_problem()": problem,
        "solvers.builtin_problem().picture()": picture,
        "solvers.builtin_problem().picture().legend[]": picture.legend[0],
    }
    yield from (f"problem {name}" for name in solvers.builtin_names())
    for path, value in values.items():
        yield path
        if hasattr(value, "__required_keys__"):
            yield from (f"{path}[{key}]" for key in value.__annotations__)
            continue
        if callable(value) and not _ONLY_GIVEN.fullmatch(path):
            yield from _arguments(path, value)
        for name in dir(value):
            if not name.startswith("_") and is_listed(path.partition(".")[0], name):
                yield f"{path}.{name}"
                if inspect.isroutine(member := getattr(value, name)):
                    yield from _arguments(f"{path}.{name}", member)
        if isinstance(value, type) and issubclass(value, Exception):
            yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1:-3])
            if issubclass(value, casemill.CasemillError):
                yield f"{path} has code {value.code} and exit code {value.exit_code:d}"


def _arguments(path, function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception with no constructor of its own.
        return
    for position, parameter in enumerate(each for each in parameters if each.name != "self"):
        yield f"{path}: {parameter.name}"
        if parameter.kind is parameter.VAR_KEYWORD and parameter.annotation == "Any":
            from casemill_core.options import OPTIONS

            yield from (f"{path}: {name}" for name in OPTIONS)
        if parameter.kind in _POSITIONAL:
            yield f"{path}: {parameter.name} is argument {position}"
        if parameter.default is parameter.empty and not parameter.kind.name.startswith("VAR"):
            yield f"{path}: {parameter.name}{REQUIRED}"


def commands():
    from casemill.cli.commands import casemill

    context = click.Context(casemill)
    for name in casemill.list_commands(context):
        yield f"casemill {name}"
        for parameter in casemill.get_command(context, name).params:
            if isinstance(parameter, click.Option):
                for flag in parameter.opts + parameter.secondary_opts:
                    yield f"casemill {name}: {flag}"
                    if parameter.required:
                        yield f"casemill {name}: {flag}{REQUIRED}"
                for choice in getattr(parameter.type, "choices", ()):
                    yield f"casemill {name}: {parameter.opts[-1]} {choice}"


def variables():
    """Those that the source names in a string of their own; a message only mentions one."""
    import casemill

    root = Path(casemill.__file__).parents[1]
    for package in ("casemill", "worker"):
        for file in (root / package).rglob("*.py"):
            yield from re.findall(r'"(CASEMILL_[A-Z_]+)"', file.read_text())


def printed_fields(folder):
    (folder / "in").write_text("2 2 .. ..\n3 3 .XX .XX ...\n")
    (folder / "bad").write_text("2 2 .. .\n")
    for file in ("in", "bad"):
        _, text = command("validate", "runaway-robot", folder / file, "--json")
        yield from _fields("validate --json", json.loads(text))
    # Right on the first case and wrong on the second, so that every part of the record is filled.
    program = ("--program", "echo 2", "--isolate")
    with _started(folder, "check", "runaway-robot", "in", *program, "--json") as check:
        yield from _fields("check --json", json.load(check.stdout))
    (folder / "t").mkdir()
    for name in ("1.in", "1.ans"):
        (folder / "t" / name).write_text("1\n")
    with _started(folder, "judge", "t", "echo 2", "--json") as judge:
        yield from _fields("judge --json", json.load(judge.stdout))
    for words in ("status", "last"), ("cases", "last"), ("problems",):
        with _started(folder, *words, "--json") as listing:
            yield from _fields(f"{words[0]} --json", json.load(listing.stdout))


def _fields(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}[{key}]"
            yield from _fields(f"{path}[{key}]", inner)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(path, item)


def routes(folder):
    port = free_port()
    with (
        _started(folder, "serve", "--port", str(port), "--concurrency", "1") as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            document = eventually(lambda: _answer(http, "/openapi.json"), "the server").json()
            yield f"PUT /v1/jobs gives {http.put('/v1/jobs').json()['code']}"
            yield from re.findall(r"# TYPE (casemill_.*)", http.get("/metrics").text)
        finally:
            server.terminate()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} gives {status}" for status in operation["responses"])
            for parameter in operation.get("parameters", ()):
                yield f"{route}: {parameter['name']}"
                if parameter.get("required"):
                    yield f"{route}: {parameter['name']}{REQUIRED}"


def _answer(http, path):
    try:
        return http.get(path)
    except httpx.TransportError:
        return None


def _started(folder, *words):
    import casemill

    root = Path(casemill.__file__).parents[1]
    return subprocess.Popen(
        [sys.executable, "-m", "casemill", *words],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(root), "CASEMILL_HOME": str(folder)},
        stdout=subprocess.PIPE,
    )


def main(release):
    sys.path.insert(0, str(release))
    pages = {"casemill": ["client.md"], "solvers": ["library.md", "packs.md"]}
    # Those pages use these words for something else.
    namesakes = ("version", "count", "layout")

    def is_listed(package, name):
        text = "".join((release / "docs" / page).read_text() for page in pages[package])
        return re.search(rf"`(\w*\.)?{name}[`(]", text) and name not in namesakes

    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "python": python_names(is_listed),
            "commands": commands(),
            "variables": variables(),
            "fields": printed_fields(Path(folder)),
            "routes": routes(Path(folder)),
        }
        lines = {
            part: sorted(set(found) - {"solvers.Source: raw"}) for part, found in parts.items()
        }
    SNAPSHOT.write_text(json.dumps(lines, indent=0) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
