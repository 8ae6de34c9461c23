"""Checks a request's key and role. It is a route class because FastAPI reads a body before any dependency runs."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from app.http.schemas.gallery import Problem
from app.keys import Caller
from app.roles import Role
from app.service import Service

COOKIE = "passerby"
Responses = dict[int | str, dict[str, Any]]
PROBLEMS: Responses = {
    status: {"model": Problem, "description": meaning}
    for status, meaning in {
        "401": "No valid key.",
        "403": "The key's role does not allow this.",
        "422": "The request is wrong; `detail` says how.",
        "503": "Overloaded; see `Retry-After`.",
        "4XX": "Not found (404), not in this state (409) or too large (413).",
    }.items()
}


def guarded(role: Role, tag: str, lane: str = "other", **options: Any) -> APIRouter:
    """A router whose routes need `role`, and wait in `lane` when the service is busy."""

    class Guarded(APIRoute):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            keywords["openapi_extra"] = {"security": [{"key": []}], "x-role": role.value}
            super().__init__(*arguments, **keywords)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard(request: Request) -> Response:
                caller = request.state.caller = await _identify(request)
                if not caller.role.covers(role):
                    raise HTTPException(403, f"This needs the role '{role}', and the key has '{caller.role}'.")
                # Ignoring one could widen a search or a deletion.
                if request.query_params and not self.dependant.query_params:
                    raise HTTPException(422, "This route takes no query parameters.")
                async with request.app.state.lanes[lane].turn(request) as received:
                    return await handle(received)

            return guard

    return APIRouter(route_class=Guarded, tags=[tag], responses=PROBLEMS, **options)


def presented_key(request: Request) -> str:
    if header := request.headers.get("authorization"):
        scheme, _, key = header.partition(" ")
        return key.strip() if scheme.lower() == "bearer" else ""
    return request.cookies.get(COOKIE, "") if _from_own_page(request) else ""


def _from_own_page(request: Request) -> bool:
    """SameSite alone lets in the pages of other ports and subdomains."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    # Over plain HTTP to another machine, browsers send only Origin, and do so for all that can change anything.
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")


async def _identify(request: Request) -> Caller:
    if caller := await run_in_threadpool(request.app.state.service.keys.identify, presented_key(request)):
        return caller
    raise HTTPException(401, "Send a valid key as 'Authorization: Bearer KEY'.", {"WWW-Authenticate": "Bearer"})


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _actor(request: Request) -> str:
    return request.state.caller.name


Open = Annotated[Service, Depends(_service)]
Actor = Annotated[str, Depends(_actor)]
