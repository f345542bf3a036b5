"""
### Report

Runs when `ids_retrain` ends, whatever its outcome, and at 06:00 in case the retrain is paused or stuck.
Scores the batches that no report has dealt with, groups their alerts into incidents, explains, drafts,
verifies and decides each, publishes the night's digest, and sends the notices. `publish` logs where the
digest is. Running a night again adds only the batches that came since, and sends nothing twice.

| What you see | What to do |
|---|---|
| The digest says that a source is blind | It names the cause: no model yet, no logs, or quarantined files |
| `score` or `triage` failed | The digest is published and says so. The batches wait for the next run |
| `publish` failed | Its log names a source that is missing from the digest, or the store that was away |
| `notify` failed | The notice is kept, and the next run sends it. Check `[notify]` in `ids.toml` |
"""

import logging
from datetime import timedelta
from typing import Any

from airflow.sdk import AssetOrTimeSchedule, CronTriggerTimetable, Param, TriggerRule, conf, dag, task
from airflow.sdk.exceptions import AirflowFailException

from ids_airflow.defaults import RETRAIN_FINISHED, dag_defaults, fail_run, night_of_run, workspace

log = logging.getLogger(__name__)


@dag(
    schedule=AssetOrTimeSchedule(
        assets=RETRAIN_FINISHED,
        timetable=CronTriggerTimetable("0 6 * * *", timezone=conf.get("core", "default_timezone")),
    ),
    params={
        "date": Param(
            None,
            type=["null", "string"],
            format="date",
            title="Night",
            description="The digest's date. Leave empty for the run's own.",
        )
    },
    **dag_defaults(__doc__, task_timeout=timedelta(hours=2), run_timeout=timedelta(hours=8)),
)
def ids_report() -> None:
    @task
    def find_sources() -> list[str]:
        from ids_core.jobs.nightly.report import sources_to_report

        return sources_to_report(workspace(), night_of_run())

    @task(map_index_template="{{ task.op_kwargs.source }}")
    def score(source: str) -> dict[str, Any]:
        from ids_core.jobs.nightly.report import score_source

        return score_source(workspace(), source)

    @task(trigger_rule=TriggerRule.ALL_DONE)
    def triage() -> dict[str, int]:
        from ids_core.jobs.nightly import report

        return report.triage(workspace(), night_of_run())

    @task(trigger_rule=TriggerRule.ALL_DONE)
    def publish() -> dict[str, Any]:
        from ids_core.jobs.nightly import report

        night = report.publish(workspace(), night_of_run())
        log.info("The digest is at %s", night["digest"])
        if night["troubles"]:
            raise AirflowFailException(f"Published, but without {'; '.join(night['troubles'])}")
        return night

    @task(trigger_rule=TriggerRule.ALL_DONE)
    def notify() -> dict[str, int]:
        from ids_core.jobs.nightly import report

        return report.notify(workspace())

    triaged, published = triage(), publish()
    score.expand(source=find_sources()) >> triaged >> published >> notify()
    [triaged, published] >> fail_run()


ids_report()
