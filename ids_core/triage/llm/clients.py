"""One request to Gemini or to an OpenAI-compatible endpoint. Neither client tries again by itself."""

import os
from typing import Any, Protocol

import httpx

from ids_core.settings.triage import LlmSettings
from ids_core.triage.llm.prompt import INSTRUCTIONS
from ids_core.triage.report import Fallback

_GEMINI_MODEL = "gemini-4-hydrogen"


class LlmError(Exception):
    """`detail` never quotes the service, whose messages may repeat the key."""

    def __init__(self, reason: Fallback, detail: str = "", retry_after: float = 0) -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason, self.retry_after = reason, retry_after

    @property
    def passing(self) -> bool:
        return self.reason in ("rate limited", "unavailable", "timed out")


class Client(Protocol):
    model: str

    def ask(self, prompt: str, schema: dict[str, Any]) -> str: ...

    def close(self) -> None: ...


def open_client(settings: LlmSettings) -> Client:
    return Gemini(settings) if settings.provider == "gemini" else OpenAiCompatible(settings)


def _http_failure(status: int, headers: Any) -> LlmError:
    wait = headers.get("retry-after", "")
    reason: Fallback = "unavailable" if status >= 500 or status == 408 else "refused"
    return LlmError(
        "rate limited" if status == 429 else reason, f"HTTP {status}", float(wait) if wait.isdecimal() else 0
    )


def _transport_failure(error: httpx.TransportError) -> LlmError:
    return (
        LlmError("timed out")
        if isinstance(error, httpx.TimeoutException)
        else LlmError("unavailable", type(error).__name__)
    )


def _whole(text: str | None) -> str:
    if not (text and text.strip()):
        raise LlmError("empty reply")
    return text


class Gemini:
    """Through `generate_content`: the Interactions API keeps state, and has deprecated temperature."""

    def __init__(self, settings: LlmSettings) -> None:
        from google import genai

        key = settings.api_key.get_secret_value() if settings.api_key else os.environ.get("GEMINI_API_KEY")
        if not key:
            raise LlmError("refused", "no key: set IDS_LLM__API_KEY or GEMINI_API_KEY")
        self.model, self._settings = settings.model or _GEMINI_MODEL, settings
        self._http = httpx.Client()
        options = genai.types.HttpOptions(
            base_url=str(settings.base_url) if settings.base_url else None,
            timeout=max(1, round(1000 * settings.timeout_seconds)),
            httpx_client=self._http,
        )
        self._client = genai.Client(vertexai=False, api_key=key, http_options=options)

    def ask(self, prompt: str, schema: dict[str, Any]) -> str:
        from google.genai import errors, types

        config = types.GenerateContentConfig(
            system_instruction=INSTRUCTIONS,
            temperature=self._settings.temperature,
            max_output_tokens=self._settings.max_output_tokens,
            response_mime_type="application/json",
            response_json_schema=schema,
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
        )
        try:
            reply = self._client.models.generate_content(model=self.model, contents=prompt, config=config)
        except errors.APIError as error:
            raise _http_failure(error.code, getattr(error.response, "headers", {})) from None
        except httpx.TransportError as error:
            raise _transport_failure(error) from None
        if reply.prompt_feedback and reply.prompt_feedback.block_reason:
            raise LlmError("blocked", reply.prompt_feedback.block_reason.name)
        finish = reply.candidates[0].finish_reason if reply.candidates else None
        if finish == types.FinishReason.MAX_TOKENS:
            raise LlmError("cut off", "raise llm.max_output_tokens")
        if finish and finish != types.FinishReason.STOP:
            raise LlmError("blocked", finish.name)
        return _whole(reply.text)

    def close(self) -> None:
        self._http.close()


class OpenAiCompatible:
    def __init__(self, settings: LlmSettings) -> None:
        self.model, self._settings = settings.model or "", settings
        key = settings.api_key
        self._http = httpx.Client(
            base_url=str(settings.base_url),
            headers={"Authorization": f"Bearer {key.get_secret_value()}"} if key else {},
            timeout=settings.timeout_seconds,
        )

    def ask(self, prompt: str, schema: dict[str, Any]) -> str:
        request = {
            "model": self.model,
            "messages": [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}],
            "temperature": self._settings.temperature,
            "max_tokens": self._settings.max_output_tokens,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "incident_report", "strict": True, "schema": schema},
            },
        }
        try:
            response = self._http.post("chat/completions", json=request)
        except httpx.TransportError as error:
            raise _transport_failure(error) from None
        if not response.is_success:
            raise _http_failure(response.status_code, response.headers)
        choice = (response.json()["choices"] or [{}])[0]
        message = choice.get("message") or {}
        if choice.get("finish_reason") == "length":
            raise LlmError("cut off", "raise llm.max_output_tokens")
        if choice.get("finish_reason") == "content_filter" or message.get("refusal"):
            raise LlmError("blocked")
        return _whole(message.get("content"))

    def close(self) -> None:
        self._http.close()
