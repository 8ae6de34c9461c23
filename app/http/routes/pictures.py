from collections.abc import Callable
from typing import Any

from fastapi import Response

from app.http.access import Open, guarded
from app.http.schemas.fields import ItemId
from app.roles import Role
from index.gallery import Gallery
from index.ingest.renditions import full_view
from index.store.database import Row
from index.store.items import get_item
from models.errors import NotFoundError

# Decoding a large picture takes memory, so few are decoded at once.
large, small = guarded(Role.viewer, "gallery", "picture"), guarded(Role.viewer, "gallery")
routers = [large, small]
JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}


@large.get("/gallery/{id}/image", summary="The picture, upright and without metadata", **JPEG)
def image(id: ItemId, service: Open) -> Response:
    return _jpeg(service.gallery, id, lambda item: full_view(service.gallery.storage.picture(item.digest).read_bytes()))


@small.get("/gallery/{id}/thumbnail", summary="The picture, at most 384 pixels on a side", **JPEG)
def thumbnail(id: ItemId, service: Open) -> Response:
    return _jpeg(service.gallery, id, lambda item: service.gallery.storage.read_thumbnail(item.digest))


@small.get("/gallery/{id}/scene", summary="The picture or frame that a person was found in", **JPEG)
def scene(id: ItemId, service: Open) -> Response:
    def read(item: Row) -> bytes:
        if not item.scene:
            raise NotFoundError(f"Picture {id} was taken whole, so it has no scene.")
        return service.gallery.storage.scene(item.scene).read_bytes()

    return _jpeg(service.gallery, id, read)


def _jpeg(gallery: Gallery, item_id: int, read: Callable[[Row], bytes]) -> Response:
    try:
        return Response(read(get_item(gallery.database, item_id)), media_type="image/jpeg")
    except FileNotFoundError:
        raise NotFoundError(f"The file of picture {item_id} is gone.") from None
