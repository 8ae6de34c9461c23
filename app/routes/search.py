from app.access import Actor, Open, guarded
from app.roles import Role
from app.schemas import SearchReply, SearchRequest
from index.search import search

router = guarded(Role.viewer, "search", "search")
routers = [router]


@router.post("/search", summary="Find the pictures that match a description")
def search_by_text(body: SearchRequest, service: Open, actor: Actor) -> SearchReply:
    """Filters apply before ranking, so `top_k` results come back whenever that many pass them."""
    return SearchReply.of(search(service.gallery, body.description, body.top_k, body.where(), body.min_score, actor))
