from fastapi import Request, Response
from pydantic import BaseModel

from app.http.access import COOKIE, Open, guarded, presented_key
from app.roles import Role

router = guarded(Role.viewer, "access")
routers = [router]


class Session(BaseModel):
    name: str
    role: Role
    model: str
    reranker: bool


@router.get("/session", summary="Who is asking, and what the active model can do")
def get_session(request: Request, service: Open) -> Session:
    caller, view = request.state.caller, service.gallery.live.view()
    return Session(name=caller.name, role=caller.role, model=view.state.model, reranker=bool(view.encoder.reranker))


@router.post("/session", status_code=204, summary="Sign a browser in")
async def sign_in(request: Request, response: Response) -> None:
    """Moves the key to a cookie that scripts cannot read, so that the page can show pictures."""
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, presented_key(request), httponly=True, samesite="strict", secure=secure)


@router.delete("/session", status_code=204, summary="Sign a browser out")
async def sign_out(response: Response) -> None:
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
