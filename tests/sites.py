"""Sites for tests: SIMULATED flows in stores of their own, and short runs."""

from functools import cache

from ids_core.demo.simulate import simulate_flows
from ids_core.federated import aggregation
from ids_core.federated.declarations import declare_classes, declare_features
from ids_core.federated.enrolment import draw_lots, enrol
from ids_core.federated.plan import Plan
from ids_core.federated.site import answer
from ids_core.federated.stages import SURVEY
from ids_core.federated.state import State
from ids_core.jobs.intake.ingest import ingest
from ids_core.jobs.workspace import Workspace
from ids_core.settings import Settings
from ids_core.settings.federation import FederationSettings
from ids_core.sources.formats import builtin_schema
from tests.trained import simulated_rows

CLASSES = ("DDoS", "DoS Slowloris", "Portscan", "SSH-Patator")
FEATURES = declare_features(builtin_schema("cicflow"), {}, ())
SHORT = {"rounds": 2, "local_steps": 2}


def site_home(home, seed, rows=1500):
    """Ingests a day of flows into a home, and returns the file."""
    ws = Workspace(Settings.model_construct(home=home, threads=1))
    file = home / f"capture-{seed}.csv"
    simulate_flows(rows, seed).write_csv(file)
    assert ingest(ws, [file])[0].status == "accepted"
    return file


@cache
def site_rows(seed=0):
    return draw_lots(simulated_rows(2000, seed))


@cache
def surveyed():
    """The state after the survey of a large site and a small one, which here hold the same rows."""
    settings = FederationSettings(**SHORT)
    plan = Plan.draw_up(FEATURES, declare_classes(CLASSES), {"large": 3000, "small": 1000}, settings, 10**6)
    state, rows = State(plan, {}), enrol([site_rows()], FEATURES.columns, 1)
    return aggregation.merge(state, SURVEY, {site: answer(state, SURVEY, site, rows) for site in plan.sites})
