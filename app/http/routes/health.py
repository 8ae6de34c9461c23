from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.http.access import Open, guarded
from index.caller import Role

public, private = APIRouter(tags=["operations"]), guarded(Role.admin, "operations", whole_site=True)
routers = [public, private]


@public.get("/health", summary="200 when searches can be answered")
def health(service: Open) -> dict[str, str]:
    service.gallery.status()
    return {"status": "ok"}


@private.get("/metrics", response_class=Response, summary="Figures for Prometheus")
def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
