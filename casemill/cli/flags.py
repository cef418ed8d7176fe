"""Options that several commands share."""

from pathlib import Path

import click

_POSITIVE = click.FloatRange(min=0, min_open=True)

output = click.option(
    "-o", "--output", "out", metavar="OUT", help="Write here, whole or not at all."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
name = click.option("--name", metavar="TEXT", help="The job's name; by default the file's.")
cases_per_task = click.option(
    "--cases-per-task",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cases in each task; by default one in a small file, and by cost in a large one.",
)
time_limit = click.option(
    "--time-limit", type=_POSITIVE, metavar="SECONDS", help="Wall time allowed for each case."
)
memory_limit = click.option(
    "--memory-limit", type=_POSITIVE, metavar="MB", help="Memory allowed for each case."
)
concurrency = click.option(
    "--concurrency",
    type=click.IntRange(min=1, max=1024),
    metavar="N",
    help="Processes that solve at once, where this command starts workers; by default one a core.",
)
pack = click.option(
    "--pack",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The folder of the job's problem pack, or its solution's source file.",
)
language = click.option(
    "--language", metavar="NAME", help="Of a source file, where its ending does not tell."
)
local = click.option(
    "--local", is_flag=True, help="Use this machine's own workers, even with a broker or server."
)
isolate = click.option("--isolate", is_flag=True, help="Start a process for every case.")
accept_changed = click.option(
    "--accept-changed",
    is_flag=True,
    help="Let a changed solver finish the cases that are left.",
)
log_format = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="CASEMILL_LOG_FORMAT",
    show_envvar=True,
    help="How log lines are written to standard error.",
)
