"""`ids verify` and `ids attack`."""

from pathlib import Path
from typing import Annotated

import typer

from ids_core.cli.output import AsJson, print_json, print_table, say

app = typer.Typer()
attack = typer.Typer(help="The ATT&CK knowledge base.", no_args_is_help=True)
app.add_typer(attack, name="attack")


@app.command()
def verify(
    report: Annotated[Path, typer.Argument(help="An incident's report, as JSON.")],
    evidence: Annotated[Path, typer.Option(help="The evidence that was published with it.")],
    as_json: AsJson = False,
) -> None:
    """Check every claim in a report against its evidence. Exits with 1 if any fails."""
    from ids_core.triage.verify.files import verify_files

    violations = verify_files(report, evidence)
    if as_json:
        print_json(violations)
    else:
        say("\n".join(map(str, violations)) or "Verified: no violations.")
    raise typer.Exit(1 if violations else 0)


@attack.command("import")
def import_bundle(
    bundle: Annotated[Path, typer.Argument(help="MITRE's enterprise-attack.json, plain or gzipped.")],
    as_json: AsJson = False,
) -> None:
    """Load all of ATT&CK from its STIX bundle, without revoked and deprecated techniques."""
    from ids_core.jobs.nightly.knowledge import import_attack
    from ids_core.jobs.workspace import Workspace

    imported = import_attack(Workspace(), bundle)
    count = len(imported.techniques)
    if as_json:
        print_json({"techniques": count, "left_out": imported.left_out})
    else:
        say(f"Imported {count:,} techniques; left out {imported.left_out:,} revoked or deprecated.")


@attack.command("list")
def list_techniques(as_json: AsJson = False) -> None:
    """List the techniques in the knowledge base."""
    from ids_core.jobs.nightly.knowledge import load_knowledge
    from ids_core.jobs.workspace import Workspace

    techniques = [technique for _, technique in sorted(load_knowledge(Workspace()).techniques.items())]
    if as_json:
        print_json(techniques)
    else:
        rows = ((t.id, t.name, t.severity, ", ".join(t.tactics)) for t in techniques)
        print_table(("Id", "Name", "Severity", "Tactics"), rows)


@attack.command()
def match(label: Annotated[str, typer.Argument(help="A class label.")], as_json: AsJson = False) -> None:
    """Show the technique that a label's incidents will get."""
    from ids_core.jobs.nightly.knowledge import load_knowledge
    from ids_core.jobs.workspace import Workspace

    found = load_knowledge(Workspace()).retrieve(label)
    if as_json:
        print_json(found)
    elif technique := found.technique:
        say(f"{technique.id} {technique.name} ({found.match} match, severity {technique.severity:g})")
        say(technique.summary)
    else:
        say("no match; name its technique under [triage.labels] in ids.toml")
