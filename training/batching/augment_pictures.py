"""Random views of a picture."""

import random

from PIL import Image, ImageEnhance, ImageOps

# The least and most of the width, and of the height, that an erased box covers.
_ERASED = ((0.2, 0.7), (0.1, 0.3))
_GREY = (128, 128, 128)
_REFRAMED, _RECOLOURED, _COARSENED = 0.6, 0.4, 0.25


def random_view(
    picture: Image.Image, rng: random.Random, *, flip: bool, jitter: float, erase: float = 0
) -> Image.Image:
    """Mirror the picture if told, then cut each side and change the light by up to `jitter`.

    With the chance `erase`, a box is painted over (Zhong et al., 2020). Hue is never changed, because colour is
    the signal.
    """
    if flip:
        picture = ImageOps.mirror(picture)
    width, height = picture.size
    # People fill a crop from head to foot, so there is less to spare above and below.
    left, right = (int(rng.uniform(0, jitter) * width) for _ in range(2))
    top, bottom = (int(rng.uniform(0, jitter / 2) * height) for _ in range(2))
    picture = picture.crop((left, top, width - right, height - bottom))
    picture = ImageEnhance.Brightness(picture).enhance(1 + rng.uniform(-jitter, jitter))
    if rng.random() < erase:
        across, down = (int(side * rng.uniform(*shares)) for side, shares in zip(picture.size, _ERASED, strict=True))
        left, top = rng.randint(0, picture.width - across), rng.randint(0, picture.height - down)
        picture.paste(_GREY, (left, top, left + across, top + down))
    return picture


def another_photo(photo: Image.Image, rng: random.Random) -> Image.Image:
    """Another framing, other colours or a poorer camera. Anything may change, since a teacher looks at the result."""
    width, height = photo.size
    if rng.random() < _REFRAMED:
        left, right, top, bottom = (rng.uniform(0, most) for most in (0.25, 0.25, 0.1, 0.3))
        photo = photo.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))
    if rng.random() < _RECOLOURED:
        photo = Image.merge("RGB", rng.sample(photo.split(), 3))
    photo = ImageEnhance.Color(photo).enhance(rng.choice((0, 0.6, 1, 1, 1, 1, 1.5, 2.5)))
    return photo.reduce(rng.randint(2, 4)) if rng.random() < _COARSENED else photo
