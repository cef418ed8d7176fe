"""`token create`, `token list` and `token revoke`."""

import click

from casemill.cli import flags
from casemill.cli.backend import backend
from casemill.cli.text import note, print_json_array, print_table


@click.group()
def token() -> None:
    """Manage the named tokens with which a team shares a server."""


@token.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="May see all jobs, publish, and manage tokens.")
def create(name: str, admin: bool) -> None:
    """Make a token and print it. It is stored as a hash, and cannot be shown again."""
    with backend() as store:
        created = store.tokens.create(name, admin=admin)
        print(created["token"])
        if store.settings.token is None:
            note("note: named tokens count only on a server that is started with CASEMILL_TOKEN")


@token.command("list")
@flags.as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens' names."""
    with backend() as store:
        records = store.tokens.listed()
    if as_json:
        print_json_array(records)
    elif records:
        rows = ((r["name"], "admin" if r["admin"] else "member", r["created_at"]) for r in records)
        print_table(("NAME", "ROLE", "CREATED"), rows)
    else:
        note("There is no named token. Make one with `casemill token create NAME`.")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token at once, on every server and in signed-in browsers. Its jobs stay."""
    with backend() as store:
        store.tokens.revoke(name)
    note(f"the token {name} is revoked")
