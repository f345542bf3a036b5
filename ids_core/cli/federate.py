"""`ids federate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ids_core.cli.output import AsJson, Source, print_json, print_table, progress, say, warn

if TYPE_CHECKING:
    from ids_core.jobs.federating.federation import FederateResult

app = typer.Typer()


@app.command()
def federate(
    source: Source = None,
    simulate_sites: Annotated[
        int | None, typer.Option(min=1, max=100, help="Deal this machine's rows out to so many unlike sites.")
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Give up an unfinished run, and begin anew.")
    ] = False,
    ledger: Annotated[
        bool, typer.Option("--ledger", help="Train nothing: list runs and privacy spent.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Train one model across sites with differential privacy. No row leaves its site."""
    if ledger:
        _show_ledger(source, as_json)
        return
    with progress("Drawing up the plan") as step:
        from ids_core.jobs.federating import federation
        from ids_core.jobs.workspace import Workspace

        result = federation.federate(Workspace(), source, simulate_sites, restart, step)
    for notice in result.notices:
        warn(f"notice: {notice}")
    (print_json if as_json else _print_result)(result)


def _print_result(result: "FederateResult") -> None:
    standing = "is the champion" if result.promoted else "is not the champion"
    say(f"{result.source}-federated version {result.version}{' (SIMULATED)' * result.simulated} {standing}.")
    for reason in result.reasons:
        say(f"  - {reason}")
    sites = f"{len(result.sites)} {'simulated ' * result.simulated_sites}sites"
    say(f"\nAcross {sites}, at epsilon {result.epsilon:.2f} and delta {result.delta:g} for any one row.")
    titles = {"accuracy": "Accuracy", "attack_recall": "Attack recall", "false_positive_rate": "False alarms"}
    for name, title in titles.items():
        points = 200 * result.metrics[f"{name}_doubt"]
        say(f"{title:<15}{result.metrics[name]:>6.1%}, give or take {points:.1f} points")
    say(f"\nCard: {result.card}")


def _show_ledger(source: str | None, as_json: bool) -> None:
    from ids_core.jobs.federating.federation_runs import list_runs
    from ids_core.jobs.federating.site_ledger import list_spending
    from ids_core.jobs.intake.sources import check_name
    from ids_core.jobs.workspace import Workspace

    ws = Workspace()
    runs = list_runs(ws, source and check_name(source))
    batches = [batch for batch in list_spending(ws) if source in (None, batch.source)]
    if as_json:
        print_json({"runs": runs, "batches": batches})
        return
    if not runs and not batches:
        say("No federated run has been started.")
    if runs:
        rows = (
            (
                r.id,
                r.source,
                r.status,
                f"{r.stages_done} of {r.stages}",
                f"{r.epsilon:.2f}",
                r.model_version or "-",
            )
            for r in runs
        )
        print_table(("Run", "Source", "Status", "Stages", "Epsilon", "Version"), rows)
    if ledgers := {site: reply for run in reversed(runs) for site, reply in run.ledgers.items()}:
        say()
        sites = (
            (site, f"{of.highest_epsilon:.2f}", f"{of.lifetime_epsilon:g}") for site, of in ledgers.items()
        )
        print_table(("Site", "Most spent on a row", "Lifetime limit"), sites)
    if batches:
        say()
        spent = ((b.source, b.file, b.runs, f"{b.epsilon:.2f} of {b.lifetime_epsilon:g}") for b in batches)
        print_table(("Source", "Batch held here", "Runs", "Epsilon spent"), spent)
