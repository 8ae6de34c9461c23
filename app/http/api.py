"""Puts the routes together as one application."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser
from starlette.requests import ClientDisconnect

from app.failures import EXPECTED, describe
from app.http.admission import open_lanes
from app.http.metrics import Metrics
from app.http.middleware import Observe
from app.http.routes import (
    cameras,
    export,
    footage,
    gallery,
    health,
    jobs,
    keys,
    labels,
    models,
    pictures,
    recordings,
    search,
    session,
)
from app.service import Service
from models.support.errors import UnavailableError, explain

MAX_BODY_BYTES = 1 << 20
# Each uploaded file stays in memory up to this size, and a request may have thousands.
FILE_IN_MEMORY_BYTES = 16 << 10
STATIC = Path(__file__).parents[1] / "static"
PAGE_POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
log = logging.getLogger(__name__)


def create_app(service: Service) -> FastAPI:
    # Starlette has this setting only on its class.
    MultiPartParser.spool_max_size = FILE_IN_MEMORY_BYTES
    app = FastAPI(
        title="Passerby",
        summary="Describe a person in words; get the pictures of people who match.",
        version=version("passerby"),
        max_body_size=MAX_BODY_BYTES,
        form_limits={"max_files": 0, "max_fields": 100, "max_part_size": 64 << 10},
        generate_unique_id_function=lambda route: route.name,
        redoc_url=None,
    )
    app.state.service, app.state.lanes, app.state.metrics = service, open_lanes(), Metrics(service)
    app.add_middleware(Observe, metrics=app.state.metrics)
    handle_errors(app)
    for module in (
        search,
        export,
        gallery,
        footage,
        pictures,
        recordings,
        cameras,
        labels,
        models,
        jobs,
        keys,
        session,
        health,
    ):
        for router in module.routers:
            app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/", include_in_schema=False)(_page)
    app.openapi()["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return app


def handle_errors(app: FastAPI) -> None:
    app.add_exception_handler(RequestValidationError, _invalid)
    for kind in EXPECTED:
        app.add_exception_handler(kind, _failed)
    app.add_exception_handler(400, _unparsed)
    app.add_exception_handler(ClientDisconnect, _cut_off)


async def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers={"content-security-policy": PAGE_POLICY})


async def _invalid(request: Request, error: Any) -> JSONResponse:
    if isinstance(error.body, bytes):
        return JSONResponse({"detail": "Send the body as JSON, with 'Content-Type: application/json'."}, 422)
    # FastAPI's own reply echoes the input, which may be huge or not encodable.
    return JSONResponse({"detail": explain(error).encode(errors="replace").decode()}, 422)


async def _unparsed(request: Request, error: Any) -> JSONResponse:
    """FastAPI blames the client for all that goes wrong while it reads a body, a full disk included."""
    if isinstance(error.__cause__, OSError):
        return await _failed(request, error.__cause__)
    return JSONResponse({"detail": error.detail}, 413 if error.detail.startswith("Too many") else 400)


async def _cut_off(request: Request, error: Exception) -> JSONResponse:
    """Nobody is left to read this, but the log and the metrics get its status."""
    return JSONResponse({"detail": "The request ended early."}, 408)


async def _failed(request: Request, error: BaseException) -> JSONResponse:
    status, detail = describe(error)
    if status >= 500 and not isinstance(error, UnavailableError):
        log.error(detail, exc_info=error)
    headers = {"retry-after": "1"} if status == 503 else None
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)
