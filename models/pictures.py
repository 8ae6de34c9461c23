"""Turns a file's bytes into an upright RGB picture. Indexing, training and evaluation all decode here."""

import io
import struct
import warnings
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from models.errors import PasserbyError

# Above 108-megapixel phones and medium-format cameras. Decoding takes 4 bytes a pixel.
MAX_PIXELS = 128_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp"),
    *(".tif", ".tiff", ".gif", ".avif", ".heic", ".heif", ".hif"),
}
# Every network's input and the thumbnail fit in this, so larger pictures are decoded at a fraction.
WORKING_SIDE = 512
_TOO_LARGE = f"The picture has more than {MAX_PIXELS // 1_000_000} megapixels."
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)

register_heif_opener(thumbnails=False)
# Pillow refuses at twice its setting, also for sizes that only show up inside a file.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class PictureError(PasserbyError):
    """These bytes are not a picture that can be read."""


def open_picture(data: bytes) -> Image.Image:
    """Read the header alone."""
    if not data:
        raise PictureError("The file is empty.")
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise PictureError(_TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise PictureError(f"The file is not a picture in a known format ({', '.join(FORMATS)}).") from error
    except _DAMAGE as error:
        raise PictureError(f"The picture is damaged or cut short: {error}") from error


def decode(data: bytes, side: int = WORKING_SIDE) -> Image.Image:
    """The picture as a viewer shows it, reduced as far as keeps both sides at `side` or more."""
    picture = open_picture(data)
    try:
        picture.draft(None, (side, side))
        picture.load()
        profile = picture.info.get("icc_profile")
        ImageOps.exif_transpose(picture, in_place=True)
        picture = _opaque(_eight_bit(picture))
        if (factor := min(picture.size) // side) > 1:
            picture = picture.reduce(factor)
        picture = _srgb(picture, profile)
    except Image.DecompressionBombError as error:
        raise PictureError(_TOO_LARGE) from error
    except _DAMAGE as error:
        raise PictureError(f"The picture is damaged or cut short: {error}") from error
    picture.info = {}
    return picture


def _exif(header: Image.Image, data: bytes) -> Image.Exif:
    # A PNG's own method decodes the whole picture, in case this chunk comes after it.
    return header.getexif() if b"eXIf" in data else Image.Image.getexif(header)


def upright_size(data: bytes) -> tuple[int, int]:
    """Width and height as a viewer shows them."""
    header = open_picture(data)
    with suppress(*_DAMAGE):
        # Pillow turns a TIFF's size by itself.
        if header.format != "TIFF" and _exif(header, data).get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
            return header.height, header.width
    return header.size


def taken_at(data: bytes) -> datetime | None:
    """The time in the EXIF data. A camera that names no offset is taken to keep this machine's time."""
    with suppress(*_DAMAGE, AttributeError, OverflowError):
        exif = _exif(open_picture(data), data).get_ifd(ExifTags.IFD.Exif)
        day, clock = exif[ExifTags.Base.DateTimeOriginal].strip(" \0").replace("T", " ").split()
        offset = exif.get(ExifTags.Base.OffsetTimeOriginal, "").strip(" :\0")
        return datetime.fromisoformat(f"{day.replace(':', '-')}T{clock}{offset}").astimezone(UTC)
    return None


def pixels(picture: Image.Image, height: int, width: int) -> NDArray[np.uint8]:
    """The picture squashed to a network's input, `[height, width, 3]`."""
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))


def _eight_bit(picture: Image.Image) -> Image.Image:
    # convert() would clip these modes to white instead of scaling them.
    if picture.mode.startswith("I") or picture.mode == "F":
        values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
        peak = values.max()
        white = 65535 if picture.mode.startswith("I;16") or peak > 255 else 255 if peak > 1 else 1
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))
    return picture


def _opaque(picture: Image.Image) -> Image.Image:
    if picture.has_transparency_data:
        flat = Image.new("RGB", picture.size, "white")
        picture = picture.convert("RGBA")
        flat.paste(picture, mask=picture)
        return flat
    return picture if picture.mode in ("RGB", "CMYK") else picture.convert("RGB")


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save in Display P3 and print shops in CMYK; read as sRGB, their colours would be off."""
    if profile:
        try:
            converted = ImageCms.profileToProfile(
                picture, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
        except ImageCms.PyCMSError:
            # Viewers ignore a profile that is damaged or made for another mode.
            converted = None
        picture = converted or picture
    return picture.convert("RGB")
