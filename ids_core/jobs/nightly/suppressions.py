"""Adding and removing suppression rules."""

from datetime import UTC, date, datetime

from ids_core.errors import NightshiftError
from ids_core.jobs.audit import audited
from ids_core.jobs.intake.sources import choose_source
from ids_core.jobs.workspace import Workspace
from ids_core.storage import audit, suppressions
from ids_core.storage.suppressions import Match, Rule
from ids_core.triage.suppression import check_match


def add_rule(ws: Workspace, match: Match, owner: str, reason: str, expires: date) -> Rule:
    """It applies to the batches reported from now until the end of `expires`."""
    now = datetime.now(UTC)
    check_match(match)
    if not (owner.strip() and reason.strip()):
        raise NightshiftError("a rule needs an owner and a reason")
    if expires < now.date():
        raise NightshiftError(f"the rule would have expired on {expires}; give a day from {now.date()} on")
    if match.source:
        choose_source(ws, match.source)
    with audited(ws) as connection:
        rule = suppressions.add(
            connection, **vars(match), owner=owner, reason=reason, expires=expires, created_at=now
        )
        audit.append(connection, [audit.Event(owner, "suppress", f"rule {rule.id}", vars(rule))])
    return rule


def remove_rule(ws: Workspace, number: int, analyst: str) -> None:
    with audited(ws) as connection:
        if not any(rule.id == number and not rule.removed_at for rule in suppressions.rules(connection)):
            raise NightshiftError(f"there is no rule {number} to remove; `ids suppress list` shows them")
        suppressions.remove(connection, number, datetime.now(UTC))
        audit.append(connection, [audit.Event(analyst, "unsuppress", f"rule {number}", {})])


def list_rules(ws: Workspace) -> list[Rule]:
    """Expired and removed ones too."""
    with ws.database.connect() as connection:
        return suppressions.rules(connection)
