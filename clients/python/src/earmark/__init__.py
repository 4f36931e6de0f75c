"""The client for Earmark. Its messages and enums are in `earmark.types`."""

from .client import Client
from .errors import BillingBlockError, EarmarkError
from .http_json import to_json
from .routing import pages
from .stream import Answer, Event, TurnStream
from .uploads import File

__all__ = ["Answer", "BillingBlockError", "Client", "EarmarkError", "Event", "File", "TurnStream", "pages", "to_json"]
