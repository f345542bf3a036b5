"""A night's calls to an LLM: cached, counted against the cap, tried again, and given up when it is down."""

import threading
from datetime import date
from typing import Any, Literal
from uuid import uuid4

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from ids_core.errors import InputError
from ids_core.settings.triage import LlmSettings
from ids_core.storage import keys
from ids_core.storage.objects import ObjectStore
from ids_core.triage.evidence import Record
from ids_core.triage.llm.clients import Client, LlmError
from ids_core.triage.llm.prompt import INSTRUCTIONS

_LONGEST_WAIT = 60
_FAILURES_IN_A_ROW = 3


class _Cached(Record):
    version: Literal[1] = 1
    reply: str


class Caller:
    def __init__(self, client: Client, settings: LlmSettings, store: ObjectStore, day: date) -> None:
        self._client, self._settings, self._store = client, settings, store
        # One object a call, written before it is made, so that a retried task starts from the true count.
        self._calls_folder = keys.night(day, "llm-calls")
        self._calls = len(store.keys(self._calls_folder))
        self._failures: list[LlmError] = []
        self._lock = threading.Lock()

    def ask(self, prompt: str, schema: dict[str, Any]) -> tuple[str, bool]:
        """The reply, and whether it came from the cache."""
        asked = self._settings.model_dump(include={"provider", "base_url", "temperature"})
        key = keys.llm_reply(keys.content_id(asked, self._client.model, INSTRUCTIONS, prompt, schema))
        try:
            return self._store.read_record(key, _Cached).reply, True
        except (FileNotFoundError, InputError):
            reply = self._ask_patiently(prompt, schema)
        self._store.write_record(key, _Cached(reply=reply))
        return reply, False

    def _ask_patiently(self, prompt: str, schema: dict[str, Any]) -> str:
        if len(failures := self._failures) >= _FAILURES_IN_A_ROW:
            raise LlmError(failures[-1].reason, f"not asked, after {_FAILURES_IN_A_ROW} failures in a row")
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, LlmError) and error.passing),
            stop=stop_after_attempt(1 + self._settings.retries),
            wait=self._wait,
            reraise=True,
        )
        try:
            reply = retrying(self._ask_once, prompt, schema)
        except LlmError as error:
            if error.passing or error.reason == "refused":
                self._failures.append(error)
            raise
        self._failures = []
        return reply

    def _wait(self, state: RetryCallState) -> float:
        first = self._settings.backoff_seconds
        backoff = wait_exponential_jitter(first, max=_LONGEST_WAIT, jitter=first)(state)
        asked_for = getattr(state.outcome and state.outcome.exception(), "retry_after", 0)
        return max(backoff, min(asked_for, _LONGEST_WAIT))

    def _ask_once(self, prompt: str, schema: dict[str, Any]) -> str:
        with self._lock:
            if self._calls >= self._settings.nightly_calls:
                raise LlmError("nightly cap reached")
            self._calls += 1
        self._store.write(f"{self._calls_folder}/{uuid4().hex}", b"")
        try:
            # A lone surrogate is valid in JSON, and could not be stored.
            return self._client.ask(prompt, schema).encode(errors="replace").decode()
        except LlmError:
            raise
        except (
            Exception
        ) as error:  # a proxy's HTML page, or a reply of any other shape, must not lose a report
            raise LlmError("unavailable", f"unreadable reply: {type(error).__name__}") from None
