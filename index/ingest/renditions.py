"""The pictures that are served. They are encoded afresh, so no location or other metadata can reach a viewer."""

import io

from PIL import Image

from models.pictures import PictureError, decode

THUMBNAIL_SIDE, PREVIEW_SIDE = 384, 960
VIEW_SIDE, JPEG_SIDE = 2048, 65_000


def thumbnail(picture: Image.Image) -> bytes:
    return _jpeg(picture.copy(), THUMBNAIL_SIDE, quality=85)


def full_view(stored: bytes) -> bytes:
    return _jpeg(decode(stored, VIEW_SIDE), JPEG_SIDE, quality=95)


def evidence(picture: Image.Image) -> bytes:
    """A stored picture that has been drawn on, and should lose no more detail."""
    return _jpeg(picture, JPEG_SIDE, quality=95)


def preview(served: bytes) -> bytes:
    return _jpeg(decode(served, PREVIEW_SIDE // 2), PREVIEW_SIDE, quality=75)


def crop(scene: Image.Image, box: tuple[int, int, int, int]) -> bytes:
    return _jpeg(scene.crop(box), JPEG_SIDE, quality=95)


def scene(picture: Image.Image) -> bytes:
    if max(picture.size) > JPEG_SIDE:
        raise PictureError(f"A scene can be at most {JPEG_SIDE} pixels long.")
    return _jpeg(picture, JPEG_SIDE, quality=88)


def _jpeg(picture: Image.Image, longest: int, quality: int) -> bytes:
    picture.thumbnail((longest, longest))
    content = io.BytesIO()
    # Full colour resolution: a crop is small, and its colours are what the viewer checks.
    picture.save(content, "JPEG", quality=quality, subsampling=0)
    return content.getvalue()
