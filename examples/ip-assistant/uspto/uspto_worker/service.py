"""One of the USPTO's web services."""

import asyncio
import os
from typing import Any

import httpx2


class LookupFailedError(Exception):
    """Its message goes to the model, and the call is free."""


class Service:
    """Reads its key from `{env_prefix}_KEY`, and another address than `url` from `{env_prefix}_URL`."""

    def __init__(self, env_prefix: str, url: str, key_header: str) -> None:
        self._key_name = f"{env_prefix}_KEY"
        self._key = os.environ.get(self._key_name, "").strip()
        self._http = httpx2.AsyncClient(
            base_url=os.environ.get(f"{env_prefix}_URL") or url,
            headers={key_header: self._key, "accept": "application/json"},
            timeout=20,
        )
        # The USPTO allows a key one request at a time.
        self._one_at_a_time = asyncio.Lock()

    async def get(self, path: str, **query: str | int) -> Any:
        """The reply's JSON, or None when there is no such record."""
        if not self._key:
            raise LookupFailedError(f"this look-up is not set up: the operator must set {self._key_name}")
        try:
            async with self._one_at_a_time:
                response = await self._http.get(path, params=query)
        except httpx2.RequestError as error:
            raise LookupFailedError("the USPTO cannot be reached") from error
        match response.status_code:
            case 200:
                try:
                    return response.json()
                except ValueError as error:
                    raise LookupFailedError("the USPTO's reply is not JSON") from error
            case 404:
                return None
            case 401 | 403:
                raise LookupFailedError(f"the USPTO refused the operator's {self._key_name}")
            case 429:
                raise LookupFailedError("the USPTO is limiting requests; try again in a minute")
            case status:
                raise LookupFailedError(f"the USPTO answered with status {status}")
