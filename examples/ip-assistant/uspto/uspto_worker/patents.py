"""Searches the applications and grants in the USPTO's Open Data Portal."""

import re
from typing import Any

from .service import LookupFailedError, Service

_FIELDS = {
    "title": "inventionTitle",
    "status": "applicationStatusDescriptionText",
    "patentNumber": "patentNumber",
    "filed": "filingDate",
    "granted": "grantDate",
    "applicant": "firstApplicantName",
    "inventor": "firstInventorName",
}


class Patents:
    def __init__(self) -> None:
        self._portal = Service("USPTO_API", "https://api.uspto.gov", "x-api-key")

    async def search(self, arguments: dict[str, Any]) -> dict[str, Any]:
        terms = _terms(_FIELDS["title"], arguments.get("keywords", ""))
        terms += _terms(_FIELDS["applicant"], arguments.get("applicant", ""))
        if not terms:
            raise LookupFailedError("give at least one word in keywords or applicant")
        query, limit = " AND ".join(terms), int(arguments.get("limit", 10))
        found = await self._portal.get("/api/v1/patent/applications/search", q=query, limit=limit)
        if found is None:
            return {"total": 0, "patents": []}
        return {"total": found["count"], "patents": [_summary(each) for each in found["patentFileWrapperDataBag"]]}


def _terms(field: str, text: str) -> list[str]:
    """Each word is quoted, so that none is read as an operator of the query language."""
    words = re.sub(r'["\\]', " ", text).split()
    return [f'applicationMetaData.{field}:"{word}"' for word in words if any(map(str.isalnum, word))]


def _summary(record: dict[str, Any]) -> dict[str, Any]:
    metadata = record.get("applicationMetaData", {})
    known = {name: metadata[field] for name, field in _FIELDS.items() if metadata.get(field)}
    return {"applicationNumber": record["applicationNumberText"]} | known
