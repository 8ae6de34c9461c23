import re
from typing import Any

from fastapi import Request, Response

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.fields import ItemId
from index.caller import Role

# Decoding a large picture takes memory, so few are decoded at once.
large, small = guarded(Role.viewer, "gallery", "picture"), guarded(Role.viewer, "gallery")
routers = [large, small]
JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}
MP4: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"video/mp4": {}}}}}
_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})")


@large.get("/gallery/{id}/image", summary="The picture, upright and without metadata", **JPEG)
def image(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.image(caller, id), media_type="image/jpeg")


@small.get("/gallery/{id}/thumbnail", summary="The picture, at most 384 pixels on a side", **JPEG)
def thumbnail(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.thumbnail(caller, id), media_type="image/jpeg")


@small.get("/gallery/{id}/scene", summary="The picture or frame that a person was found in", **JPEG)
def scene(id: ItemId, gallery: Door, caller: Asker) -> Response:
    return Response(gallery.items.scene(caller, id), media_type="image/jpeg")


@small.get("/gallery/{id}/clip", summary="A short video that follows a person", **MP4)
def clip(id: ItemId, request: Request, gallery: Door, caller: Asker) -> Response:
    """It serves one range of bytes if asked, without which Safari plays nothing."""
    content, headers = gallery.items.clip(caller, id), {"accept-ranges": "bytes"}
    if asked := _RANGE.fullmatch(request.headers.get("range", "")):
        first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        if first <= last:
            headers["content-range"] = f"bytes {first}-{last}/{len(content)}"
            return Response(content[first : last + 1], 206, headers, "video/mp4")
    return Response(content, 200, headers, "video/mp4")
