"""Random views of a picture. Hue is never changed, because colour is the signal."""

import random

from PIL import Image, ImageEnhance, ImageOps


def random_view(picture: Image.Image, rng: random.Random, *, flip: bool, jitter: float) -> Image.Image:
    """Mirror the picture if told, then cut each side and change the light by up to `jitter`."""
    if flip:
        picture = ImageOps.mirror(picture)
    if not jitter:
        return picture
    width, height = picture.size
    # People fill a crop from head to foot, so there is less to spare above and below.
    left, right = (int(rng.uniform(0, jitter) * width) for _ in range(2))
    top, bottom = (int(rng.uniform(0, jitter / 2) * height) for _ in range(2))
    picture = picture.crop((left, top, width - right, height - bottom))
    return ImageEnhance.Brightness(picture).enhance(1 + rng.uniform(-jitter, jitter))
