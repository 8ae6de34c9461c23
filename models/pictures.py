"""Turns a file's bytes into an upright RGB picture. Indexing, training and evaluation all decode here."""

import io
import math
import struct
import threading
from contextlib import nullcontext, suppress
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, TiffImagePlugin
from pillow_heif import HeifImageFile, is_supported

from models.support.errors import PasserbyError

# Above 108-megapixel phones and medium-format cameras. Decoding takes 4 bytes a pixel.
MAX_PIXELS = 128_000_000
# Its decoder takes 16 bytes a pixel.
MAX_WEBP_PIXELS = 40_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp"),
    *(".tif", ".tiff", ".gif", ".avif", ".heic", ".heif", ".hif"),
}
# Every network's input and the thumbnail fit in this, so larger pictures are decoded at a fraction.
WORKING_SIDE = 512
# Larger pictures are decoded one at a time, and reduced at least to this, which bounds the memory of a process.
_LARGE_PIXELS = 20_000_000
_STRIP_PIXELS = 2_000_000
_SIGNATURE_BYTES = 16
_TOO_LARGE = f"The picture has more than {MAX_PIXELS // 1_000_000} megapixels."
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error)
# What makes a picture upright, for each EXIF orientation.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_one_large_picture = threading.Lock()


class PictureError(PasserbyError):
    """These bytes are not a picture that can be read."""

    code = "bad_picture"


class UnknownFormatError(PictureError):
    """These bytes do not even start as a picture does."""


def open_picture(data: bytes | IO[bytes]) -> Image.Image:
    """Read the header alone."""
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    try:
        picture = _header(file)
    except Image.DecompressionBombError as error:
        raise PictureError(_TOO_LARGE) from error
    except _DAMAGE as error:
        raise PictureError(f"The picture is damaged or cut short: {error}") from error
    if picture.width * picture.height > MAX_PIXELS:
        raise PictureError(_TOO_LARGE)
    if picture.format == "WEBP" and picture.width * picture.height > MAX_WEBP_PIXELS:
        raise PictureError(f"The WebP has more than {MAX_WEBP_PIXELS // 1_000_000} megapixels. Save it as a JPEG.")
    if _is_raw(picture):
        raise PictureError("The file is a camera's raw file, which cannot be read. Export it as a JPEG.")
    return picture


def _header(file: IO[bytes]) -> Image.Image:
    """`Image.open` would need HEIF registered and its size warning silenced, both for the whole process."""
    if not (signature := file.read(_SIGNATURE_BYTES)):
        raise UnknownFormatError("The file is empty.")
    Image.init()
    for name in FORMATS[:-1]:
        reader, accepts = Image.OPEN[name]
        if accepts and accepts(signature) is True:
            file.seek(0)
            try:
                return reader(file, "")
            except SyntaxError:
                # Some HEIF files start as AVIF files do.
                if not is_supported(signature):
                    raise
    if is_supported(signature):
        file.seek(0)
        return HeifImageFile(file)
    raise UnknownFormatError(f"The file is not a picture in a known format ({', '.join(FORMATS)}).")


def _is_raw(picture: Image.Image) -> bool:
    """Most raw files are TIFF files whose first picture is a small preview."""
    if not isinstance(picture, TiffImagePlugin.TiffImageFile):
        return False
    return ExifTags.Base.DNGVersion in picture.tag_v2 or picture.tag_v2.get(ExifTags.Base.NewSubfileType) == 1


def decode(data: bytes, side: int = WORKING_SIDE) -> Image.Image:
    """The picture as a viewer shows it, reduced as far as keeps both sides at `side` or more."""
    picture = open_picture(data)
    with _one_large_picture if picture.width * picture.height > _LARGE_PIXELS else nullcontext():
        try:
            if picture.format != "HEIF":  # whose draft is a thumbnail, which an editor may have left as it was
                picture.draft(None, (side, side))
            picture.load()
            turn = _UPRIGHT.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
            small = _srgb(_reduced(picture, side), picture.info.get("icc_profile"))
        except Image.DecompressionBombError as error:
            raise PictureError(_TOO_LARGE) from error
        except _DAMAGE as error:
            raise PictureError(f"The picture is damaged or cut short: {error}") from error
        finally:
            picture.close()
    small.info = {}
    return small if turn is None else small.transpose(turn)


def _reduced(picture: Image.Image, side: int) -> Image.Image:
    """Opaque and in 8 bits. It goes strip by strip, since each step makes a copy."""
    width, height = picture.size
    factor = max(min(width, height) // side, math.ceil(math.sqrt(width * height / _LARGE_PIXELS)))
    rows = max(_STRIP_PIXELS // width // factor, 1) * factor
    strips = [(0, top, width, min(top + rows, height)) for top in range(0, height, rows)]
    white = _white(picture, strips)
    small = Image.new("CMYK" if picture.mode == "CMYK" else "RGB", (-(-width // factor), -(-height // factor)))
    for strip in strips:
        small.paste(_opaque(_eight_bit(picture.crop(strip), white)).reduce(factor), (0, strip[1] // factor))
    return small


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


def exif_tags(data: bytes) -> dict[int, object]:
    """The main EXIF tags together with the camera's, or none if they cannot be read."""
    with suppress(*_DAMAGE, AttributeError, OverflowError):
        exif = _exif(open_picture(data), data)
        return dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
    return {}


def pixels(picture: Image.Image, height: int, width: int) -> NDArray[np.uint8]:
    """The picture squashed to a network's input, `[height, width, 3]`."""
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))


def _white(picture: Image.Image, strips: list[tuple[int, int, int, int]]) -> int | None:
    """The value of white in a picture of more than 8 bits, which `convert` would clip instead of scaling."""
    if picture.mode.startswith("I;16"):
        return 65535
    if picture.mode not in ("I", "F"):
        return None
    peak = max(np.nan_to_num(np.asarray(picture.crop(strip))).max() for strip in strips)
    return 65535 if peak > 255 else 255 if peak > 1 else 1


def _eight_bit(picture: Image.Image, white: int | None) -> Image.Image:
    if white is None:
        return picture
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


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
    return picture if picture.mode == "RGB" else picture.convert("RGB")
