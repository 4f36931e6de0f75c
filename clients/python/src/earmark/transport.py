"""Requests, the errors that their replies stand for, and retries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypedDict, Unpack

import httpx2
import tenacity

from .errors import BillingBlockError, EarmarkError, TransientError, from_detail
from .http_json import M, from_json
from .types import BillingBlockEnvelope

BlockHandler = Callable[[BillingBlockEnvelope], object]

_BACKOFF = tenacity.wait_exponential(multiplier=0.25, max=4) + tenacity.wait_random(0, 0.1)
_LONGEST_RETRY_AFTER = 60
_TRANSIENT_STATUSES = (429, 503)
_PROXY_STATUSES = (502, 504)


class Options(TypedDict, total=False):
    json: dict[str, Any]
    params: dict[str, Any]
    headers: dict[str, str]
    content: Iterator[bytes]


class Transport:
    def __init__(self, http: httpx2.Client, attempts: int, on_billing_block: BlockHandler | None) -> None:
        self.http = http
        self._attempts = attempts
        self._on_billing_block = on_billing_block

    def retrying(self, *, repeatable: bool = True) -> tenacity.Retrying:
        """A request that is not `repeatable` goes out again only if the server cannot have acted on it."""
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, TransientError) and (repeatable or not error.in_doubt)
            ),
            stop=tenacity.stop_after_attempt(self._attempts),
            wait=_pause,
            reraise=True,
        )

    @contextmanager
    def open(self, method: str, path: str, **options: Unpack[Options]) -> Iterator[httpx2.Response]:
        """One attempt, whose reply is a success and still unread."""
        try:
            with self.http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx2.RequestError as cause:
            error = TransientError("unavailable", f"no answer from Earmark at {self.http.base_url}: {cause}")
            error.in_doubt = not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
            raise error from cause

    def fetch(self, method: str, path: str, reply: type[M], **options: Unpack[Options]) -> M:
        """One attempt at a call that answers with a message."""
        with self.open(method, path, **options) as response:
            if (body := _json_object(response)) is None:
                raise self.stranger(response)
            return from_json(reply, body)

    @contextmanager
    def reporting_blocks(self) -> Iterator[None]:
        try:
            yield
        except BillingBlockError as error:
            if self._on_billing_block:
                self._on_billing_block(error.envelope)
            raise

    def stranger(self, response: httpx2.Response, kind: type[EarmarkError] = EarmarkError) -> EarmarkError:
        """The error for a reply that Earmark did not write."""
        message = f"{self.http.base_url} answered {response.status_code}, and not as Earmark does; check the URL"
        return kind("unavailable", message)

    def _refusal(self, response: httpx2.Response) -> EarmarkError:
        status = response.status_code
        match _json_object(response):
            case {"requiredAction": _} as envelope if status == 402:
                return BillingBlockError(from_json(BillingBlockEnvelope, envelope))
            case {"error": {"code": str(), "message": str()} as detail}:
                error = from_detail(detail, TransientError if status in _TRANSIENT_STATUSES else EarmarkError)
            case _:
                transient = status in _TRANSIENT_STATUSES + _PROXY_STATUSES
                error = self.stranger(response, TransientError if transient else EarmarkError)
        if isinstance(error, TransientError):
            seconds = response.headers.get("retry-after", "")
            error.retry_after = min(int(seconds), _LONGEST_RETRY_AFTER) if seconds.isdecimal() else 0
            error.in_doubt = status != 429
        return error


def _json_object(response: httpx2.Response) -> dict[str, Any] | None:
    response.read()
    try:
        body = response.json()
    except ValueError:
        return None
    return body if isinstance(body, dict) else None


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(_BACKOFF(state), error.retry_after if isinstance(error, TransientError) else 0)
