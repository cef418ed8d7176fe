"""The command with closed streams, a narrow encoding, or on another system."""

import sys

import pytest

from casemill.cli.commands import casemill
from casemill.errors import UsageError
from tests.api.serving import SAMPLE, SAMPLE_OUTPUT
from tests.support.doctor import diagnosis


def redirected(cli, redirection, *words, **how):
    cli.prefix = ("sh", "-c", f'exec "$@" {redirection}', "sh")
    return cli(*words, **how)


def test_a_closed_stream_is_named_by_the_command_that_needs_it(cli):
    assert "output is closed" in redirected(cli, ">&-", "solve", "auto", SAMPLE, code=5).stderr
    assert "input is closed" in redirected(cli, "<&-", "solve", "auto", "-", code=5).stderr
    for no_errors in ("2>&-", "2>/dev/full"):
        assert redirected(cli, no_errors, "solve", "auto", "absent.in", code=2).stdout == ""


def test_a_job_runs_with_every_stream_closed(cli):
    redirected(cli, "<&- >&- 2>&-", "run", "auto", SAMPLE, "-o", "out")
    assert (cli.folder / "out").read_text() == SAMPLE_OUTPUT


def test_a_name_that_the_terminal_cannot_show_is_escaped(cli):
    cli.env |= {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    cli("submit", "auto", SAMPLE, "--name", "日本", env={"PYTHONUTF8": "1"})
    assert r"\u65e5\u672c" in cli("jobs").stdout


def test_on_another_system_what_starts_workers_says_that_it_needs_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(UsageError, match="needs Linux"):
        casemill.main(["run", "auto", str(SAMPLE)], standalone_mode=False)
    assert diagnosis("system").state == "failed"


def test_workers_fork_even_where_spawning_is_the_default(cli):
    (cli.folder / "sitecustomize.py").write_text(
        "import billiard, multiprocessing\n"
        "billiard.set_start_method('spawn'); multiprocessing.set_start_method('spawn')\n"
    )
    run = cli("run", "auto", SAMPLE, env={"PYTHONPATH": str(cli.folder)})
    assert run.stdout == SAMPLE_OUTPUT
