"""Puts the routes together as one application."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser

from app.http.admission import open_lanes
from app.http.errors import handle_errors
from app.http.metrics import Metrics
from app.http.middleware import Observe
from app.http.routes import (
    cameras,
    embed,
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
    watches,
)
from app.service import Service

# Each uploaded file stays in memory up to this size, and a request may have thousands.
FILE_IN_MEMORY_BYTES = 16 << 10
STATIC = Path(__file__).parents[1] / "static"
PAGE_POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def create_app(service: Service) -> FastAPI:
    # Starlette has this setting only on its class.
    MultiPartParser.spool_max_size = FILE_IN_MEMORY_BYTES
    app = FastAPI(
        title="Passerby",
        summary="Describe a person in words; get the pictures of people who match.",
        version=version("passerby"),
        form_limits={"max_files": 0, "max_fields": 100, "max_part_size": 64 << 10},
        generate_unique_id_function=lambda route: route.name,
        redoc_url=None,
    )
    app.state.service, app.state.lanes, app.state.metrics = service, open_lanes(), Metrics(service)
    handle_errors(app)
    # The last to be added is the outermost, and sees every reply as it is sent.
    app.add_middleware(Observe, metrics=app.state.metrics)
    for module in (
        search,
        embed,
        watches,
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


async def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers={"content-security-policy": PAGE_POLICY})
