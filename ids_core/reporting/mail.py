"""A notice as mail over SMTP, with the digest attached."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate

from ids_core.errors import StorageError
from ids_core.reporting.night import plural
from ids_core.reporting.notice import Mention, Notice
from ids_core.settings.report import NotifySettings

_LARGEST_ATTACHMENT = 5_000_000  # bytes; encoded, it stays under the common limit of 10 MB


def send_mail(settings: NotifySettings, notice: Notice, digest: bytes | None) -> str | None:
    """Returns a remark if the server took the mail for only some of the recipients."""
    host, port, timeout = str(settings.smtp_host), settings.smtp_port, settings.timeout_seconds
    try:
        if settings.smtp_security == "tls":
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, timeout=timeout, context=_tls())
        else:
            server = smtplib.SMTP(host, port, timeout=timeout)
        with closing(server):
            if settings.smtp_security == "starttls":
                server.starttls(context=_tls())
            if settings.smtp_user and settings.smtp_password:
                server.login(settings.smtp_user, settings.smtp_password.get_secret_value())
            refused = server.send_message(_message(settings, notice, digest))
            # The mail is delivered by now; a failed goodbye must not have it sent again.
            with suppress(OSError):
                server.quit()
    except UnicodeError:
        raise StorageError(f"mail through {host}:{port}: the host, user and password must be ASCII") from None
    except OSError as error:
        raise StorageError(f"mail through {host}:{port}: {error}") from error
    return f"the server refused {', '.join(refused)}" if refused else None


def _tls() -> ssl.SSLContext:
    """smtplib's own default checks no certificate."""
    return ssl.create_default_context()


def _message(settings: NotifySettings, notice: Notice, digest: bytes | None) -> EmailMessage:
    message = EmailMessage()
    message["Subject"] = notice.text
    message["From"] = settings.mail_from
    message["To"] = ", ".join(settings.mail_to)
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = f"<{notice.id}@{str(settings.mail_from).partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(_body(notice), cte="quoted-printable")
    if digest and len(digest) <= _LARGEST_ATTACHMENT:
        message.add_attachment(digest, "text", "html", filename=f"nightshift-{notice.date}.html")
    return message


def _body(notice: Notice) -> str:
    paragraphs = [
        [notice.text],
        [f"! {concern}" for concern in notice.concerns],
        *map(_paragraph, notice.incidents),
        [f"The digest has {notice.unlisted:,} more."] * bool(notice.unlisted),
        [f"Sent lately and no worse, so not listed: {plural(notice.held_back, 'incident')}."]
        * bool(notice.held_back),
        [f"Digest: {notice.digest}"],
    ]
    # A line break in a log's text must not start a line of the mail's own.
    return "\n\n".join("\n".join(" ".join(line.split()) for line in lines) for lines in paragraphs if lines)


def _paragraph(incident: Mention) -> list[str]:
    marks = ["SIMULATED" if incident.simulated else "REAL", "recurring" if incident.recurring else "new"]
    marks += ["from the training logs"] * incident.history
    return [
        f"{incident.decision.upper()} {incident.severity:.2f} {incident.label} ({', '.join(marks)})",
        f"{incident.route}; {plural(incident.alerts, 'alert')}; {incident.period}",
        f"ids incidents show {incident.id}",
    ]
