"""Checks a request's key and role. It is a route class because FastAPI reads a body before any dependency runs."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from app.http.schemas.problem import Problem
from app.service import Service
from index.caller import Caller, Role

COOKIE = "passerby"
# In this header the page says whom it shows as signed in, since another tab may have replaced the cookie.
EXPECTED_CALLER = "passerby-caller"
Responses = dict[int | str, dict[str, Any]]
PROBLEMS: Responses = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        "401": "No valid key.",
        "403": "The key's role or cameras do not allow this.",
        "422": "The request is wrong; `detail` says how.",
        "503": "Overloaded; see `Retry-After`.",
        "4XX": "Not found (404), not in this state (409) or too large (413).",
    }.items()
}


def guarded(role: Role, tag: str, lane: str = "other", whole_site: bool = False, **options: Any) -> APIRouter:
    """A router whose routes need `role`, and wait in `lane` when the service is busy.

    With `whole_site`, they are closed to an admin who is limited to some cameras.
    """

    class Guarded(APIRoute):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            keywords["openapi_extra"] = {"security": [{"key": []}], "x-role": role.value, "x-whole-site": whole_site}
            super().__init__(*arguments, **keywords)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                caller = request.state.caller = await run_in_threadpool(_identify, request)
                caller.require(role)
                if whole_site:
                    caller.require_site()
                # Ignoring one could widen a search or a deletion.
                if request.query_params and not self.dependant.query_params:
                    raise HTTPException(422, "This route takes no query parameters.")
                async with request.app.state.lanes[lane].turn(request) as received:
                    return await handle(received)

            return guard

    return APIRouter(route_class=Guarded, tags=[tag], responses=PROBLEMS, **options)


def bearer_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def caller_id(caller: Caller) -> str:
    return caller.key_id or "admin"


def no_valid_key() -> HTTPException:
    return HTTPException(401, "Send a valid key as 'Authorization: Bearer KEY'.", {"WWW-Authenticate": "Bearer"})


def _from_own_page(request: Request) -> bool:
    """SameSite alone lets in the pages of other ports and subdomains."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    # Over plain HTTP to another machine, browsers send only Origin, and do so for all that can change anything.
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


def _identify(request: Request) -> Caller:
    service: Service = request.app.state.service
    if key := bearer_key(request):
        caller = service.keys.identify(key)
    else:
        caller = service.sessions.identify(request.cookies.get(COOKIE, "")) if _from_own_page(request) else None
    if not caller or request.headers.get(EXPECTED_CALLER) not in (None, caller_id(caller)):
        raise no_valid_key()
    return caller


async def _service(request: Request) -> Service:
    return request.app.state.service


Open = Annotated[Service, Depends(_service)]
