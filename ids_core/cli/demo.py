"""`ids demo`."""

import typer

from ids_core.cli.output import AsJson, print_json, print_table, progress, say, warn

app = typer.Typer()


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Run one night's DAGs over SIMULATED logs, in a home of their own. Needs no server or key."""
    warn("Running ids_ingest, ids_retrain and ids_report over SIMULATED logs. It takes a couple of minutes.")
    with progress("Starting Airflow") as step:
        from ids_core.demo.night import run_demo

        shown = run_demo(step)
    if as_json:
        night = {
            "headline": shown.night.headline,
            "incidents": len(shown.night.cases),
            "digest": shown.digest,
        }
        print_json({"simulated": True, "home": shown.home, "models": shown.models, **night})
        return
    say("\nThe champions, on SIMULATED rows that they did not learn from:\n")
    print_table(
        ("Model", "Version", "Rows", "Macro-F1", "Missed attacks", "False alarms"),
        (
            (
                result.model,
                result.version,
                f"{result.metrics['rows']:,}",
                f"{result.metrics['macro_f1']:.3f}",
                result.metrics["missed_attacks"],
                result.metrics["false_alarms"],
            )
            for result in shown.models
            if result.model != "anomaly"
        ),
    )
    rows = sum(batch.rows_scored for batch in shown.night.batches)
    alerts = sum(batch.alerts for batch in shown.night.batches)
    say(f"\nThe night: {rows:,} flows, {alerts:,} alerts. {shown.night.headline}.")
    say(f"Model card: {shown.models[0].card}")
    say(f"Digest: {shown.digest}")
