from datetime import datetime

from fastapi import Request, Response
from pydantic import BaseModel, Field

from app.http.access import COOKIE, Open, bearer_key, caller_id, guarded, no_valid_key
from app.http.dependencies import Asker
from index.caller import Role

router = guarded(Role.viewer, "access")
routers = [router]


class Session(BaseModel):
    id: str = Field(description="The key's id, or `admin`.")
    name: str
    role: Role
    cameras: list[str] | None = Field(description="Those that the key is limited to. Null is all of them.")
    expires_at: datetime | None = Field(description="When the key stops working.")
    model: str
    reranker: bool
    timezone: str = Field(description="The site's.", examples=["Europe/London"])


@router.get("/session", summary="Who is asking, and what the active model can do")
def get_session(caller: Asker, service: Open) -> Session:
    status = service.gallery.status()
    return Session(
        id=caller_id(caller),
        name=caller.name,
        role=caller.role,
        cameras=None if caller.cameras is None else sorted(caller.cameras),
        expires_at=caller.expires_at,
        model=status.model,
        reranker=status.reranker,
        timezone=service.settings.timezone,
    )


@router.post("/session", status_code=204, summary="Sign a browser in")
def sign_in(request: Request, response: Response, caller: Asker, service: Open) -> None:
    """Trades the key for a cookie that scripts cannot read, and that works for 12 hours or until the key expires."""
    # Otherwise a stolen cookie could renew itself for ever.
    if not bearer_key(request):
        raise no_valid_key()
    # Whoever is to free a full disk has to sign in first.
    service.gallery.upkeep.make_room()
    token = service.sessions.open(caller, replacing=request.cookies.get(COOKIE, ""))
    # The browser's Origin tells of a TLS proxy that does not announce itself.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, token, httponly=True, samesite="strict", secure=secure)


@router.delete("/session", status_code=204, summary="Sign a browser out")
def sign_out(request: Request, response: Response, caller: Asker, service: Open) -> None:
    service.gallery.upkeep.make_room()
    service.sessions.end(caller, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
