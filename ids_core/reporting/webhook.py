"""A notice as a JSON POST. The address is a secret, so no message or log line holds more than its host."""

import hmac
import logging

import httpx

from ids_core.errors import StorageError
from ids_core.reporting.notice import Notice
from ids_core.settings.report import NotifySettings


def post_notice(settings: NotifySettings, notice: Notice) -> None:
    assert settings.webhook_url
    url, body = httpx.URL(settings.webhook_url.get_secret_value()), notice.model_dump_json().encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": notice.id}
    if secret := settings.webhook_secret:
        signature = hmac.new(secret.get_secret_value().encode(), body, "sha256").hexdigest()
        headers["X-Nightshift-Signature"] = f"sha256={signature}"

    def hide(_: logging.LogRecord) -> bool:
        return False

    # httpx logs each request's whole address at INFO, which Airflow keeps.
    logger = logging.getLogger("httpx")
    logger.addFilter(hide)
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=settings.timeout_seconds
        ) as reply:
            if not reply.is_success:
                raise StorageError(f"the webhook at {url.host} answered {reply.status_code}")
    except httpx.HTTPError as error:
        raise StorageError(f"the webhook at {url.host} was not reached ({type(error).__name__})") from None
    finally:
        logger.removeFilter(hide)
