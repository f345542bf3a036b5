"""
### Ingest

Every 15 minutes, takes the new files in the landing area and in the sensors' own folders. Each is validated
by its source's Great Expectations suite and stored as a Parquet batch, or quarantined whole with its
findings. Content that arrives twice is stored once. No file of yours is changed or removed.

| What you see | What to do |
|---|---|
| The run's tasks are skipped | Nothing: there was no new file. One that is still being written waits |
| `validate` logs `quarantined` | `ids quarantine list` says why; mend, then `ids quarantine retry` |
| `find_files` warns of a folder | Check that source's `path` in `ids.toml`; the other sources went ahead |
| `validate` failed | The store was away. The next run takes the same files, and stores nothing twice |
"""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from airflow.sdk import TriggerRule, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from ids_airflow.defaults import BATCHES, dag_defaults, fail_run, source_param, workspace

log = logging.getLogger(__name__)


@dag(
    schedule="*/15 * * * *",
    params={"source": source_param()},
    **dag_defaults(__doc__, task_timeout=timedelta(hours=1), run_timeout=timedelta(hours=4)),
)
def ids_ingest() -> None:
    @task
    def find_files() -> list[list[list[str]]]:
        from ids_core.jobs.intake.landing import find_arrivals

        return find_arrivals(workspace(), get_current_context()["params"]["source"], log.warning)

    @task
    def validate(files: list[list[str]]) -> dict[str, int]:
        from ids_core.jobs.intake.landing import ingest_arrivals

        results = ingest_arrivals(workspace(), files)
        for result in results:
            log.info(
                "%r: %s, %d of %d rows", result.file, result.status, result.rows_accepted, result.rows_read
            )
        return dict(Counter(result.status for result in results))

    @task(trigger_rule=TriggerRule.ALL_DONE, outlets=[BATCHES])
    def announce(counts: Sequence[dict[str, int]] | None) -> None:
        accepted = sum(group.get("accepted", 0) for group in counts or () if group)
        if not accepted:
            raise AirflowSkipException("No new batch.")
        get_current_context()["outlet_events"][BATCHES].extra = {"batches": accepted}

    counts = validate.expand(files=find_files())
    announce(counts)
    counts >> fail_run()


ids_ingest()
