"""Reads a trademark's status from the USPTO's TSDR service, which finds marks by number only."""

import re
from typing import Any

from .service import LookupFailedError, Service

# The prefix in TSDR's paths, and the digits that follow it.
_NUMBERS = {"serial": ("sn", "[0-9]{8}"), "registration": ("rn", "[0-9]{1,8}")}
_FIELDS = {
    "mark": "markElement",
    "serialNumber": "serialNumber",
    "registrationNumber": "usRegistrationNumber",
    "status": "extStatusDesc",
    "statusDate": "statusDate",
    "filed": "filingDate",
}


class Trademarks:
    def __init__(self) -> None:
        self._tsdr = Service("USPTO_TSDR", "https://tsdrapi.uspto.gov", "uspto-api-key")

    async def status(self, arguments: dict[str, Any]) -> dict[str, Any]:
        kind = arguments.get("kind", "serial")
        prefix, pattern = _NUMBERS[kind]
        digits = re.sub(r"[\s,/-]", "", arguments["number"])  # as printed: 97/123,456
        if not re.fullmatch(pattern, digits):
            raise LookupFailedError(f"{arguments['number']!r} is not a {kind} number; marks cannot be found by name")
        case = await self._tsdr.get(f"/ts/cd/casestatus/{prefix}{digits}/info")
        if case is None or not case["trademarks"]:
            return {"found": False}
        status = case["trademarks"][0]["status"]
        return {"found": True} | {name: str(status[field]) for name, field in _FIELDS.items() if status.get(field)}
