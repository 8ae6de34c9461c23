"""Sends requests, sends them again while the server is busy, and turns replies into types or errors."""

import json
import logging
import random
import time
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from passerby.errors import PasserbyError, UnreachableError
from passerby.notebook import Thumbnails
from passerby.replies import Page, Problem, Reply

AnyReply = TypeVar("AnyReply", bound=Reply)
AnyPage = TypeVar("AnyPage", bound=Page)
PAGE_SIZE = 1000
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 10
log = logging.getLogger("passerby")


class Connection:
    def __init__(self, http: httpx.Client, retry_seconds: float) -> None:
        self.http, self.retry_seconds = http, retry_seconds
        self._thumbnails = Thumbnails(self._thumbnail)

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        form: Mapping[str, Any] | None = None,
        files: Any = None,
        check: bool = True,
        patient: bool = False,
    ) -> httpx.Response:
        """A None in `query` or `form` is left out. In `body` it is sent as null. A `patient` request has no timeout."""
        parts: dict[str, Any] = {"params": _as_texts(query or {}), "data": form and _as_texts(form), "files": files}
        if body is not None:
            parts |= {"content": to_json(body), "headers": {"content-type": "application/json"}}
        if patient:
            parts["timeout"] = httpx.Timeout(None, connect=self.http.timeout.connect)
        deadline, pause = time.monotonic() + self.retry_seconds, _FIRST_PAUSE_SECONDS
        while True:
            try:
                response = self.http.request(method, path, **parts)
            except httpx.TransportError as error:
                raise UnreachableError(f"The server did not answer {method} {path}: {error}", "unreachable") from error
            # The spread keeps clients that were refused together from coming back together.
            wait = max(_retry_after(response), pause) * random.uniform(1, 1.25)
            if response.status_code != httpx.codes.SERVICE_UNAVAILABLE or time.monotonic() + wait > deadline:
                break
            time.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        if check and not response.is_success:
            raise error_of(response)
        return response

    def ask(self, kind: type[AnyReply], method: str, path: str, **parts: Any) -> AnyReply:
        return self.read(kind, self.send(method, path, **parts))

    def read(self, kind: type[AnyReply], response: httpx.Response) -> AnyReply:
        try:
            return kind.model_validate_json(response.content, context=self._thumbnails)
        except ValidationError as error:
            raise error_of(response) from error

    def pages(self, kind: type[AnyPage], path: str, query: Mapping[str, Any]) -> Iterator[AnyPage]:
        page = self.ask(kind, "GET", path, query={"limit": PAGE_SIZE, **query})
        # The caller gets the entries alone, and would take a misspelt camera for an empty one.
        if unknown := getattr(page, "unknown_cameras", None):
            log.warning("There is no camera called %s.", ", ".join(map(repr, unknown)))
        yield page
        while page.next_cursor:
            page = self.ask(kind, "GET", path, query={"limit": PAGE_SIZE, **query, "cursor": page.next_cursor})
            yield page

    def _thumbnail(self, item_id: int) -> bytes | None:
        try:
            return self.send("GET", f"/gallery/{item_id}/thumbnail").content
        except PasserbyError as error:
            if error.code == "not_found":
                return None
            raise


class Resource:
    """A group of the client's methods."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection


def error_of(response: httpx.Response) -> PasserbyError:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        detail = f"The reply, of status {response.status_code}, is not Passerby's. Check the URL and any proxy."
        return PasserbyError(detail, "unexpected_reply", response.status_code)
    return PasserbyError(problem.detail, problem.code, response.status_code, problem.fields)


def segment(name: object) -> str:
    """A name as one step of a path. Dots are escaped too, or `..` would lead to another route."""
    return quote(str(name), safe="").replace(".", "%2E")


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, allow_nan=False)


def _plain(value: Any) -> Any:
    """Times, sets, and the arrays and numbers of NumPy or PyTorch."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _as_texts(values: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """For a query string or a form, in which a list is a repeated field and an object is its JSON."""

    def text(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value)

    plain = json.loads(to_json(given(**values)))
    for name in ("ids", "cameras"):
        # An empty list would vanish from the request, and a deletion would then reach further than was asked.
        if plain.get(name) == []:
            raise ValueError(f"{name} is empty. Leave it out to mean any.")
    return {name: [*map(text, value)] if isinstance(value, list) else text(value) for name, value in plain.items()}


def _retry_after(response: httpx.Response) -> int:
    seconds = response.headers.get("retry-after", "")
    return int(seconds) if seconds.isdecimal() else 0
