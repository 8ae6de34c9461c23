"""Searches by a vector that the caller made, which may be a picture's or a text's."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from index.search.excluding import ANYONE
from index.search.refining import refined
from index.search.target import Target
from models.calibration import Calibration
from models.encoder import Encoder
from models.runtime.base import Vectors, dot, unit
from models.support.errors import PasserbyError
from models.wording.understanding import Understood

# A picture is about as near to some typical picture as those are to each other, and a text is far less so. With
# `person`, the share was at least 0.69 for the pictures of CUHK-PEDES val and PA-100K, and at most 0.38 for captions.
_PICTURE_SHARE = 0.6
# A text's chance of fitting depends on how much it says, which its vector does not tell. This is of middling length.
_STAND_IN = "a man in a black coat and jeans"

_dimensions: WeakKeyDictionary[Encoder, int] = WeakKeyDictionary()


def checked(encoder: Encoder, numbers: Sequence[float]) -> Vectors:
    """Of unit length."""
    if encoder not in _dimensions:
        _dimensions[encoder] = encoder.encode_texts([ANYONE]).shape[1]
    if len(numbers) != _dimensions[encoder]:
        raise PasserbyError(f"The vector has {len(numbers)} numbers, and the active model's {_dimensions[encoder]}.")
    if not (largest := np.abs(numbers).max()):
        raise PasserbyError("The vector is all zeros, so it points to nothing.")
    return unit((np.array(numbers) / largest).astype(np.float32))


def target_with(
    vector: Vectors, encoder: Encoder, understood: Understood, liked: Sequence[Vectors], unliked: Sequence[Vectors]
) -> Target:
    """It weighs as much as a liked picture. Only its `match` depends on what kind of vector it is."""
    target = Target.of(encoder, understood, [*liked, vector], unliked)
    if not (calibration := encoder.calibration) or _is_a_pictures(vector, calibration):
        return target
    others = Target.of(encoder, understood, liked).wanted if understood.description or liked else []
    curve = calibration.for_text(vector, replace(encoder.reader.read(_STAND_IN), unfamiliar=0))
    return replace(target, wanted=[*others, (refined(None, [vector], ()), curve)])


def _is_a_pictures(vector: Vectors, calibration: Calibration) -> bool:
    typical = calibration.typical
    # A few of them tell how near they lie to each other. The nearest to each is itself.
    among_typical = np.sort(np.einsum("ad,bd->ab", typical[:8], typical))[:, -2].mean()
    return bool(dot(typical, vector).max() > _PICTURE_SHARE * among_typical)
