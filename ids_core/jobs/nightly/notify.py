"""Deciding what to announce, and sending it until it has been taken."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection

from ids_core.errors import StorageError
from ids_core.jobs.audit import SYSTEM, audited
from ids_core.jobs.workspace import Workspace
from ids_core.reporting.mail import send_mail
from ids_core.reporting.night import DIGEST, Night
from ids_core.reporting.notice import Notice
from ids_core.storage import audit, incidents, keys, outbox
from ids_core.storage.database import exclusive
from ids_core.triage.case import Case
from ids_core.triage.cooldown import due


def channels(ws: Workspace) -> list[str]:
    settings = ws.settings.notify
    return [
        name for name, given in (("mail", settings.smtp_host), ("webhook", settings.webhook_url)) if given
    ]


def announce(ws: Workspace, connection: Connection, night: Night, added: Sequence[Case]) -> None:
    """Puts an edition's notice in the outbox, if it has news. `added` are the incidents that it brought."""
    if not channels(ws):
        return
    settings = ws.settings.notify
    since = night.date - timedelta(days=max(settings.cooldown_days.model_dump().values()))
    sent = incidents.notified_since(connection, (case.incident.fingerprint for case in added), since)
    lately = [(row.night, Case.model_validate(row.record)) for row in sent]
    cases = due(added, lately, night.date, settings.cooldown_days)

    earlier = [Notice.model_validate(notice) for notice in outbox.of_night(connection, night.date)]
    told = {concern for notice in earlier for concern in notice.concerns}
    newly_blind = any(concern.blind and concern not in told for concern in night.concerns)
    if not (cases or newly_blind or (settings.quiet_nights and not earlier)):
        return
    held_back = sum(case.needs_analyst for case in added) - len(cases)
    notice = Notice.of(night, cases, held_back, ws.store.url(keys.night(night.date, DIGEST)))
    for channel in channels(ws):
        outbox.add(connection, night.date, night.edition, channel, notice.model_dump(mode="json"))
    incidents.update(connection, (case.incident.id for case in cases), notified=True)


def notify(ws: Workspace) -> dict[str, int]:
    """Sends what waits in the outbox. If a channel fails, the other is still served, and then it raises."""
    sent = dict.fromkeys(channels(ws), 0)
    failures: dict[str, str] = {}
    with exclusive(ws.database, "notify"):
        with ws.database.connect() as connection:
            waiting = outbox.unsent(connection, channels(ws))
        for message in waiting:
            if message.channel in failures:
                continue
            try:
                remark = _send(ws, message.channel, Notice.model_validate(message.notice))
                sent[message.channel] += 1
            except StorageError as error:
                remark = failures[message.channel] = str(error)
            delivered = message.channel not in failures
            with audited(ws) as connection:
                outbox.note_attempt(connection, message.id, delivered, remark)
                detail = {"sent": delivered, "remark": remark}
                audit.append(connection, [audit.Event(SYSTEM, "notify", message.id, detail)])
    if failures:
        raise StorageError(
            f"{'; '.join(failures.values())}. The notice is kept, and the next report sends it"
        )
    return sent


def _send(ws: Workspace, channel: str, notice: Notice) -> str | None:
    if channel == "webhook":
        from ids_core.reporting.webhook import post_notice

        post_notice(ws.settings.notify, notice)
        return None
    key = keys.night(notice.date, DIGEST)
    return send_mail(ws.settings.notify, notice, ws.store.read(key) if ws.store.exists(key) else None)
