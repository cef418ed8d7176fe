"""`doctor`: what works, and how to mend what does not."""

from dataclasses import replace

import click

from casemill.cli import flags
from casemill.cli.text import print_json_array
from casemill.errors import ExitCode
from casemill.settings import Settings
from solvers.errors import printable


@click.command()
@click.option("--allow-code", is_flag=True, help="Also test the sandbox, and each language in it.")
@flags.as_json
def doctor(allow_code: bool, as_json: bool) -> ExitCode:
    """Check the solvers, database, schema, broker and workers, and say how to mend each."""
    from casemill.service.doctor import findings

    settings, found = Settings.from_env(), []
    for finding in findings(replace(settings, allow_code=allow_code or settings.allow_code)):
        found.append(finding)
        if not as_json:
            first, *more = [*finding.detail.split("\n"), *filter(None, [finding.remedy])]
            print(f"{finding.state:<8}{finding.check:<10}{printable(first)}", flush=True)
            for line in more:
                print(f"{'':<18}{printable(line.strip())}")
    if as_json:
        print_json_array(finding.record() for finding in found)
    # The first failure is the likeliest cause of the others.
    return next((finding.exit_code for finding in found if finding.exit_code), ExitCode.OK)
