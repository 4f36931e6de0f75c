"""How a call fails."""

from typing import Any, Literal

from .http_json import to_json
from .types import BillingBlockEnvelope

Phase = Literal["authorizing", "uploading", "running"]


class EarmarkError(Exception):
    """A refused or failed call. `phase`, `turn_id` and `billing_authorized` are set when it concerns a turn."""

    def __init__(
        self,
        code: str,
        message: str,
        phase: Phase | None = None,
        turn_id: str | None = None,
        billing_authorized: bool | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.phase = phase
        self.turn_id = turn_id
        self.billing_authorized = billing_authorized

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class BillingBlockError(EarmarkError):
    """Money stands in the way. The envelope has the reason and the remedy."""

    def __init__(self, envelope: BillingBlockEnvelope) -> None:
        phase, turn_id = to_json(envelope, defaults=False).get("phase"), envelope.turn_id or None
        super().__init__("billing_required", envelope.message, phase, turn_id, envelope.billing_authorized)
        self.envelope = envelope
        self.args = (envelope,)  # what pickle and copy call the constructor with


class TransientError(EarmarkError):
    """A failure that another attempt may get past."""

    retry_after: float = 0
    # False when the server is known not to have acted on the request.
    in_doubt: bool = True


def from_detail(detail: dict[str, Any], kind: type[EarmarkError] = EarmarkError) -> EarmarkError:
    """From the `error` of a reply, or an `error` event."""
    context = (detail.get(key) for key in ("phase", "turnId", "billingAuthorized"))
    return kind(detail["code"], detail["message"], *context)
