"""`ids suppress`: rules for activity that is known and accepted."""

import getpass
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from ids_core.cli.output import AsJson, print_json, print_table, say

app = typer.Typer(help="Keep known activity out of the queue and the mail.", no_args_is_help=True)

_DEFAULT_LIFE = timedelta(days=30)


@app.command()
def add(
    reason: Annotated[str, typer.Option(help="Why this activity is accepted.")],
    label: Annotated[str | None, typer.Option(help="The alerts' label.")] = None,
    actor: Annotated[str | None, typer.Option(help="An address, a CIDR range or a command.")] = None,
    target: Annotated[str | None, typer.Option(help="An address, a CIDR range or a host.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The target's port.")] = None,
    source: Annotated[str | None, typer.Option(help="Only this source; all if left out.")] = None,
    expires: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Its last day; in 30 days if left out.")
    ] = None,
    owner: Annotated[
        str | None, typer.Option(help="Who answers for it; your login name if left out.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add a rule. An alert must match all that it names. Suppressed incidents stay in the digest."""
    from ids_core.jobs.nightly.suppressions import add_rule
    from ids_core.jobs.workspace import Workspace
    from ids_core.storage.suppressions import Match

    last_day = (expires or datetime.now(UTC) + _DEFAULT_LIFE).date()
    match = Match(source, label, actor, target, port)
    rule = add_rule(Workspace(), match, getpass.getuser() if owner is None else owner, reason, last_day)
    if as_json:
        print_json(rule)
    else:
        say(f"Rule {rule.id} suppresses {rule.terms}, from the next report until {rule.expires}.")


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the rules, with the alerts that each has suppressed."""
    from ids_core.jobs.nightly.suppressions import list_rules
    from ids_core.jobs.workspace import Workspace

    rules, today = list_rules(Workspace()), datetime.now(UTC).date()
    if as_json:
        print_json([{**vars(rule), "state": rule.state(today)} for rule in rules])
    elif rules:
        print_table(
            ("id", "state", "matches", "expires", "hits", "owner", "reason"),
            ((r.id, r.state(today), r.terms, r.expires, f"{r.hits:,}", r.owner, r.reason) for r in rules),
        )
    else:
        say("No rules.")


@app.command()
def remove(
    rule: Annotated[int, typer.Argument(help="The rule's id.")],
    by: Annotated[str | None, typer.Option(help="Who removes it; your login name if left out.")] = None,
    as_json: AsJson = False,
) -> None:
    """End a rule before it expires."""
    from ids_core.jobs.nightly.suppressions import remove_rule
    from ids_core.jobs.workspace import Workspace

    remove_rule(Workspace(), rule, by or getpass.getuser())
    if as_json:
        print_json({"id": rule, "state": "removed"})
    else:
        say(f"Rule {rule} no longer applies.")
