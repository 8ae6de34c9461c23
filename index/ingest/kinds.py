"""Tells a picture from a video by its content, for every way in."""

from typing import IO, Literal

from index.ingest.scenes import is_crop
from models.config import Detect
from models.pictures import PictureError, UnknownFormatError, open_picture

Kind = Literal["picture", "video"]


def kind_of(file: IO[bytes], detect: Detect = "auto") -> Kind | None:
    """An animated GIF of a scene is a video. The file is left at its start."""
    try:
        file.seek(0)
        picture = open_picture(file)
        scene = detect == "always" or (detect == "auto" and not is_crop(*picture.size))
        return "video" if picture.format == "GIF" and scene and getattr(picture, "is_animated", False) else "picture"
    except UnknownFormatError:
        return "video" if _holds_video(file) else None
    except (PictureError, ValueError, IndexError, EOFError):
        # A damaged picture is still one, and is rejected with the cause when it is read.
        return "picture"
    finally:
        file.seek(0)


def _holds_video(file: IO[bytes]) -> bool:
    # Imported late: most runs have no video, and its libraries are slow to load.
    from index.ingest.video import Video, VideoError

    try:
        file.seek(0)
        with Video(file):
            return True
    except VideoError:
        return False
