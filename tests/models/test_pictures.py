import random
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from pillow_heif import register_heif_opener

from models.pictures import PictureError, decode, upright_size
from tests.helpers import mutated, saved

register_heif_opener()  # to write the samples


def distance(a, b):
    assert a.size == b.size
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.fixture(scope="module")
def clean(pictures):
    return Image.open(pictures[0]).convert("RGB")


FORMS = [
    ("RGB", "JPEG", {"progressive": True, "quality": 95}),
    ("CMYK", "JPEG", {"quality": 95}),
    ("P", "PNG", {}),
    ("P", "GIF", {}),
    ("RGBA", "PNG", {}),
    ("RGB", "BMP", {}),
    ("RGB", "TIFF", {"compression": "tiff_lzw"}),
    ("CMYK", "TIFF", {}),
    ("RGB", "WEBP", {"quality": 95}),
    ("RGB", "HEIF", {"quality": 95}),
    ("RGB", "AVIF", {"quality": 95}),
]


@pytest.mark.parametrize(("mode", "format", "options"), FORMS)
def test_every_form_gives_the_clean_picture(clean, mode, format, options):
    converted = clean.quantize() if mode == "P" else clean.convert(mode)
    assert distance(decode(saved(converted, format, **options)), clean) < 3


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_rotation_is_applied_once(clean, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = saved(clean.transpose(Image.Transpose.ROTATE_90), format, exif=exif.tobytes(), quality=95)
    assert distance(decode(sideways), clean) < 3 and upright_size(sideways) == clean.size


def test_a_pngs_rotation_may_follow_its_pixels(clean):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    plain, chunk = saved(clean.transpose(Image.Transpose.ROTATE_90), "PNG"), b"eXIf" + exif.tobytes()[6:]
    late = plain[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + plain[-12:]
    assert upright_size(late) == decode(late).size == clean.size


def test_a_50_megapixel_photo_is_upright_and_decoded_small(clean):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    large = clean.transpose(Image.Transpose.ROTATE_90).resize((8192, 6144), Image.Resampling.NEAREST)
    picture = decode(saved(large, "JPEG", exif=exif))
    assert picture.size == (768, 1024)
    assert distance(picture.resize(clean.size), clean) < 4


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bit_grey_is_scaled(clean, format):
    grey = clean.convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert distance(decode(saved(deep, format)), grey.convert("RGB")) == 0


def test_what_is_transparent_is_white():
    assert decode(saved(Image.new("RGBA", (8, 8), (255, 0, 0, 0)), "PNG")).getpixel((0, 0)) == (255, 255, 255)


def test_a_colour_profile_is_followed_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = Image.new("RGB", (8, 8), (255, 0, 0))
    assert distance(decode(saved(red, "PNG", icc_profile=swapped)), Image.new("RGB", (8, 8), "blue")) < 2
    assert distance(decode(saved(red, "PNG", icc_profile=b"nonsense")), red) == 0


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"hello", "not a picture"), (b"%!PS-Adobe", "not a")])
def test_other_bytes_are_refused_with_the_cause(content, cause):
    with pytest.raises(PictureError, match=cause):
        decode(content)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "WEBP", "GIF"])
def test_half_a_file_is_refused(clean, format):
    content = saved(clean, format)
    with pytest.raises(PictureError, match="cut short"):
        decode(content[: len(content) // 2])


def test_a_huge_declared_size_is_refused_before_decoding(clean):
    content = saved(clean, "PNG")
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + content[24:29]
    started = time.process_time()
    with pytest.raises(PictureError, match="128 megapixels"):
        decode(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    assert time.process_time() - started < 0.5


@pytest.mark.parametrize(("mode", "format", "options"), FORMS)
@pytest.mark.filterwarnings("ignore")
def test_a_mutated_file_is_read_or_refused(clean, mode, format, options):
    original, rng = saved(clean.resize((24, 64)).convert(mode), format, **options), random.Random(0)
    for _ in range(100):
        try:
            assert decode(mutated(original, rng)).mode == "RGB"
        except PictureError as error:
            assert str(error).startswith("The ")


@pytest.mark.parametrize("tags", [{ExifTags.Base.DNGVersion: b"\1\4\0\0"}, {ExifTags.Base.NewSubfileType: 1}])
def test_a_raw_files_preview_is_not_taken_for_the_photo(clean, tags):
    with pytest.raises(PictureError, match="raw file"):
        decode(saved(clean, "TIFF", tiffinfo=tags))


def test_a_webp_that_would_take_too_much_memory_is_refused():
    content = bytearray(saved(Image.new("RGB", (8, 8)), "WEBP"))
    content[26:30] = struct.pack("<HH", 8000, 8000)
    with pytest.raises(PictureError, match="40 megapixels"):
        decode(bytes(content))


def python(script, *arguments):
    return subprocess.run([sys.executable, "-W", "error", "-c", script, *arguments], check=True, capture_output=True)


def test_decoding_leaves_pillows_settings_alone(clean, tmp_path):
    clean.save(path := tmp_path / "a.heic")
    script = """
import pathlib, sys
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
from models.pictures import decode
print(decode(pathlib.Path(sys.argv[1]).read_bytes()).size, Image.MAX_IMAGE_PIXELS == limit, "HEIF" in Image.OPEN)
"""
    assert python(script, path).stdout.decode().strip() == f"{clean.size} True False"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_large_pictures_together_take_the_memory_of_one(tmp_path):
    Image.new("RGBA", (10_000, 10_000), (200, 0, 0, 128)).save(path := tmp_path / "large.png", compress_level=1)
    script = """
import pathlib, sys
from concurrent.futures import ThreadPoolExecutor
from models.pictures import decode
list(ThreadPoolExecutor(2).map(decode, [pathlib.Path(sys.argv[1]).read_bytes()] * 2))
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    assert int(python(script, path).stdout) < 600_000  # kB, of which the pixels are 400,000
