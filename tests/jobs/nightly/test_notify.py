import email
import email.policy
import hmac
import json
import logging
import socket
import ssl
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from pathlib import Path
from threading import Thread

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from ids_core.errors import NightshiftError
from ids_core.jobs.audit import list_entries
from ids_core.jobs.nightly.report import report
from ids_core.jobs.workspace import Workspace
from tests.nights import few, land, reporting_home

TOMORROW = datetime.now(UTC).date() + timedelta(days=1)


class Mailbox:
    def __init__(self):
        self.messages, self.reply = [], "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.reply


@contextmanager
def mail_server(monkeypatch, **options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    controller = Controller(
        Mailbox(), hostname="127.0.0.1", port=port, server_hostname="localhost", **options
    )
    controller.start()
    settings = {"smtp_host": "127.0.0.1", "smtp_port": port, "smtp_security": "none"}
    settings |= {"mail_from": "ids@example.org", "mail_to": '["soc@example.org"]'}
    for name, value in settings.items():
        monkeypatch.setenv(f"IDS_NOTIFY__{name.upper()}", str(value))
    try:
        yield controller.handler
    finally:
        controller.stop()


@pytest.fixture
def mailbox(monkeypatch):
    with mail_server(monkeypatch) as box:
        yield box


def self_signed(file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=mail")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    file.write_bytes(private + builder.sign(key, SHA256()).public_bytes(Encoding.PEM))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(file)
    return context


@pytest.fixture
def hook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 204
        Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("IDS_NOTIFY__WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/hunter2")
        monkeypatch.setenv("IDS_NOTIFY__WEBHOOK_SECRET", "shared")
        yield server
        server.shutdown()


def test_one_mail_lists_the_incidents_and_a_rerun_sends_nothing(mailbox, home, monkeypatch):
    ws = reporting_home(home, monkeypatch)
    land(ws, "night.csv", change=few)
    night = report(ws)
    report(ws)
    (mail,) = mailbox.messages
    assert mail["Subject"] == f"Nightshift [SIMULATED] {night.date}: {night.headline}"
    body = mail.get_body(["plain"]).get_content()
    assert all(one.id in body for one in night.incidents if one.decision != "auto-close")
    assert next(mail.iter_attachments()).get_payload(decode=True) == Path(night.digest).read_bytes()


def test_the_same_attack_is_held_back_until_it_grows(mailbox, home, monkeypatch):
    monkeypatch.setenv("IDS_NOTIFY__COOLDOWN_DAYS__HIGH", "5")
    ws = reporting_home(home, monkeypatch)

    def mails_after(name, day, rows):
        def scan(flows):
            return flows.filter(flows["Src IP"] == "203.0.113.7").head(rows)

        land(ws, name, rows=1200, change=scan)
        assert report(ws, day).incidents
        return len(mailbox.messages)

    assert mails_after("first.csv", None, 30) == 1
    assert mails_after("same.csv", TOMORROW, 29) == 1
    assert mails_after("worse.csv", TOMORROW + timedelta(days=1), 90) == 2


def test_a_failed_mail_is_sent_by_the_next_run_and_the_webhook_only_once(mailbox, hook, ids):
    mailbox.reply = "451 Try again later"
    outcome = ids("report", "--json")
    assert (outcome.status, len(hook.posts)) == (1, 1)
    assert "Try again later" in outcome.err
    assert Path(outcome.json["digest"]).is_file()

    mailbox.reply = "250 OK"
    assert [ids("report").status for _ in range(2)] == [0, 0]
    assert (len(mailbox.messages), len(hook.posts)) == (1, 1)
    assert "Blind night" in mailbox.messages[0]["Subject"]


def test_mail_is_not_sent_in_the_clear_unless_the_settings_say_so(mailbox, monkeypatch):
    monkeypatch.delenv("IDS_NOTIFY__SMTP_SECURITY")
    (failure,) = report(Workspace()).failures
    assert ("STARTTLS" in failure, mailbox.messages) == (True, [])


@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_the_password_goes_only_to_a_server_whose_certificate_is_trusted(
    monkeypatch, tmp_path, security, option
):
    passwords = []

    def log_in(server, session, envelope, mechanism, login):
        passwords.append(login.password)
        return AuthResult(success=True)

    tls = {option: self_signed(tmp_path / "mail.pem"), "auth_require_tls": security == "starttls"}
    with mail_server(monkeypatch, authenticator=log_in, **tls) as box:
        for name, value in (("SECURITY", security), ("USER", "ids"), ("PASSWORD", "hunter2")):
            monkeypatch.setenv(f"IDS_NOTIFY__SMTP_{name}", value)
        assert "certificate verify failed" in report(Workspace()).failures[0]
        assert passwords == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
        assert report(Workspace()).failures == []
    assert (passwords, len(box.messages)) == ([b"hunter2"], 1)


@pytest.mark.parametrize("status", [302, 503])
def test_a_webhook_is_signed_retried_under_one_key_and_never_logged(hook, caplog, status):
    caplog.set_level(logging.INFO)
    ws, hook.status = Workspace(), status
    failed = report(ws)
    assert str(status) in failed.failures[0]
    hook.status = 200
    assert "unsent" in [concern.kind for concern in report(ws, TOMORROW).concerns]

    sent = [(headers, body) for headers, body in hook.posts if json.loads(body)["date"] == str(failed.date)]
    (first, _), (second, body) = sent
    assert first["Idempotency-Key"] == second["Idempotency-Key"]
    assert second["X-Nightshift-Signature"] == "sha256=" + hmac.new(b"shared", body, "sha256").hexdigest()
    stored = b"".join(ws.store.read(key) for key in ws.store.keys("reports"))
    assert "hunter2" not in f"{caplog.text} {failed} {list_entries(ws)} {stored}"


@pytest.mark.parametrize(
    "settings",
    [
        'smtp_host = "localhost"',
        'webhook_url = "hunter2"',
        'smtp_user = "ids"\nsmtp_password = "hunter2"\nsmtp_security = "none"',
        'smtp_host = "localhost"\nmail_from = "a@d.test\\nBcc: b@d.test"\nmail_to = ["c@d.test"]',
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(home, settings):
    (home / "ids.toml").write_text(f"[notify]\n{settings}")
    with pytest.raises(NightshiftError, match="notify") as raised:
        Workspace()
    assert "hunter2" not in str(raised.value)
