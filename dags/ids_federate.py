"""
### Federate

Every Sunday at 03:00, trains one model across the sites in `federation.sites`, with differential privacy.
In each stage, a site's task runs on that site's queue (`site-NAME`), reads its own store, and writes a noised
update to the exchange; `merge` then checks the updates and averages them. The model goes through the gate
into MLflow as `SOURCE-federated`. With no sites configured, the run is skipped.

| What you see | What to do |
|---|---|
| The run is skipped | Nothing, or list the sites in `ids.toml`: see docs/federation.md |
| A site's task stays queued, then fails | Start a worker on its queue. The others go on, given a quorum |
| A site's task failed | Its log names a file in the site's own store that holds the cause |
| `merge` logs a skipped site | Its rows' lifetime budget is spent, or the run asks for more than it allows |
| `merge` logs a rejected update | The stage went on without it. Check that site's version and declared size |
| `merge` failed for want of a quorum | Mend the sites and trigger again: the run resumes at that stage |
| A resumed run keeps failing | Trigger with Restart. What the old run spent stays spent |
"""

import logging
from datetime import timedelta

from airflow.sdk import Param, TaskGroup, TriggerRule, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from ids_airflow.defaults import dag_defaults, workspace
from ids_core.federated.stages import stages
from ids_core.settings import load_settings
from ids_core.settings.federation import MOST_ROUNDS

log = logging.getLogger(__name__)

Key = dict[str, str]  # a source and a run id


@dag(
    schedule="0 3 * * 0",
    params={
        "source": Param(
            None, type=["null", "string"], title="Source", description="Leave empty for `federation.source`."
        ),
        "restart": Param(
            False, type="boolean", title="Restart", description="Give up an unfinished run, and begin anew."
        ),
    },
    **dag_defaults(__doc__, task_timeout=timedelta(hours=2), run_timeout=timedelta(days=2)),
)
def ids_federate() -> None:
    # Read while parsing, since a task's queue cannot be chosen at run time.
    federation = load_settings().federation
    queues = {name: site.queue or f"site-{name}" for name, site in federation.sites.items()}
    rounds = federation.rounds
    if federation.site and not queues:
        # A site's worker parses this file with its own settings, and must find whichever task it is sent.
        queues, rounds = {federation.site: f"site-{federation.site}"}, MOST_ROUNDS

    @task
    def start() -> Key:
        if not federation.sites:
            raise AirflowSkipException("No sites are configured in federation.sites.")
        from ids_core.jobs.federating.federation import start_run

        context = get_current_context()
        source, restart = context["params"]["source"], context["params"]["restart"]
        run = start_run(workspace(), source, restart=restart, started_by=context["run_id"])
        return {"source": run.source, "run": run.id}

    @task
    def site_step(key: Key, stage: str, site: str) -> None:
        from ids_core.jobs.federating.site import site_step

        for notice in site_step(workspace(), key["source"], key["run"], stage, site):
            log.warning("%s: %s", site, notice)

    @task(trigger_rule=TriggerRule.ALL_DONE_MIN_ONE_SUCCESS)
    def merge(key: Key, stage: str) -> Key:
        from ids_core.jobs.federating.federation import merge_stage

        for site, why in merge_stage(workspace(), key["source"], key["run"], stage).absent.items():
            log.warning("%s: %s", site, why)
        return key

    @task
    def register(key: Key) -> None:
        from ids_core.jobs.federating.federation import finish_run

        result = finish_run(workspace(), key["source"], key["run"])
        standing = "the champion" if result.promoted else "not the champion"
        log.info("Version %d is %s: %s", result.version, standing, "; ".join(result.reasons))

    key = started = start()
    for stage in stages(rounds) if queues else ():
        with TaskGroup(stage):
            steps = [
                site_step.override(task_id=f"site-{site}", queue=queue)(started, stage, site)
                for site, queue in queues.items()
            ]
            key = key >> steps >> merge(key, stage)
    register(key)


ids_federate()
