import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from PIL import ExifTags, Image

from index.ingest.times import picture_time, time_in_name, video_time
from tests.helpers import saved

NEW_YORK, ONE_O_CLOCK = ZoneInfo("America/New_York"), datetime(2026, 3, 1, 13, tzinfo=UTC)
EIGHT, LATER, TAGS = "2026:03:01 08:00:00", "2026:03:09 20:00:00", ExifTags.Base


@pytest.mark.parametrize(
    "pattern",
    [
        "ch02_%Y%m%d%H%M%S.mp4",
        "%Y-%m-%d_%H-%M-%S.jpg",
        "gate/NVR_ch1_main_%Y%m%d%H%M%S_20300101000000.dav",
        "VID_%Y%m%d_%H%M%S123.mp4",
        "%Y_%m%d_%H%M%S_001F.MP4",
        "%Y%m%d-%H%M%S-1425.ts",
        "192.168.1.64_01_%Y%m%d%H%M%S987.mp4",
        "Screenshot %Y-%m-%d at %I.%M.%S %p.png",
        "%Y-%m-%d/001/dav/14/%H.%M.%S-14.25.00[M][0@0][0].dav",
    ],
)
def test_a_time_in_a_name(pattern):
    rng = random.Random(pattern)
    for _ in range(50):
        moment = (ONE_O_CLOCK + timedelta(seconds=rng.randrange(10**8))).replace(tzinfo=None)
        assert time_in_name(moment.strftime(pattern)) == moment


@pytest.mark.parametrize(
    "name",
    ["2026-03-01T08-00-00-0500.mp4", "20260301T130000Z.ts", "PXL_20260301_130000123.jpg", "2026-03-01 08.00.jpg"],
)
def test_a_name_may_state_its_zone(name):
    assert video_time({}, None, name, NEW_YORK) == ONE_O_CLOCK


@pytest.mark.parametrize(
    "name",
    ["0001_c1s1_001051_00.jpg", "20260301_0012.jpg", "20261301080000.mp4", "01-03-2026 08-00-00.mp4", "2026-03-01"],
)
def test_other_numbers_are_no_time(name):
    assert time_in_name(name) is None


@pytest.mark.parametrize(
    ("tags", "name", "expected"),
    [
        ({TAGS.DateTimeOriginal: EIGHT, TAGS.DateTimeDigitized: LATER}, "20260309200000.jpg", ONE_O_CLOCK),
        ({TAGS.DateTimeOriginal: "2026-03-01T14:00:00\0", TAGS.OffsetTimeOriginal: "+01:00"}, "a.jpg", ONE_O_CLOCK),
        ({TAGS.DateTimeOriginal: "0000:00:00 00:00:00", TAGS.DateTimeDigitized: EIGHT}, "a.jpg", ONE_O_CLOCK),
        ({TAGS.DateTime: LATER}, "20260301080000.jpg", ONE_O_CLOCK),
        ({TAGS.DateTime: EIGHT}, "a.jpg", ONE_O_CLOCK),
        ({TAGS.DateTimeOriginal: "1970:01:01 00:00:00"}, "a.jpg", None),
        ({TAGS.DateTimeOriginal: "    :  :     :  :  "}, "a.jpg", None),
    ],
)
def test_the_order_of_a_pictures_times(tags, name, expected):
    exif = Image.Exif()
    for tag, value in tags.items():
        (exif if tag == TAGS.DateTime else exif.get_ifd(ExifTags.IFD.Exif))[tag] = value
    assert picture_time(saved(Image.new("RGB", (8, 8)), "JPEG", exif=exif), name, NEW_YORK) == expected


@pytest.mark.parametrize(
    ("tags", "name"),
    [
        ({"creation_time": "2026-03-01T13:00:00.000000Z"}, "a.mp4"),
        ({"creation_time": "2026-03-01 08:00:00"}, "a.avi"),
        ({"creation_time": "2026-03-09T20:00:00Z"}, "ch1_20260301080000.mp4"),
        ({"com.apple.quicktime.creationdate": "2026-03-01T08:00:00-0500"}, "20260309200000.mov"),
    ],
)
def test_the_order_of_a_videos_times(tags, name):
    assert video_time(tags, None, name, NEW_YORK) == ONE_O_CLOCK
