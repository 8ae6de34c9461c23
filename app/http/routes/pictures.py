from typing import Any

from fastapi import Response

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.fields import ItemId
from index.caller import Role

# Decoding a large picture takes memory, so few are decoded at once.
large, small = guarded(Role.viewer, "gallery", "picture"), guarded(Role.viewer, "gallery")
routers = [large, small]
JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}


@large.get("/gallery/{id}/image", summary="The picture, upright and without metadata", **JPEG)
def image(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.image(caller, id), media_type="image/jpeg")


@small.get("/gallery/{id}/thumbnail", summary="The picture, at most 384 pixels on a side", **JPEG)
def thumbnail(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.thumbnail(caller, id), media_type="image/jpeg")


@small.get("/gallery/{id}/scene", summary="The picture or frame that a person was found in", **JPEG)
def scene(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.scene(caller, id), media_type="image/jpeg")
