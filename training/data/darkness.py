"""Tells whether a data set comes from dark cameras. The frozen layers of a model cannot learn to make up for that."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from models.preprocessing import exposure_gain
from training.data.load import read_picture
from training.data.sample import Sample

LOOKED_AT, DARK_GAIN = 100, 1.5


def mostly_dark(samples: Sequence[Sample]) -> bool:
    some = samples[:: len(samples) // LOOKED_AT + 1]
    return median(exposure_gain(np.asarray(read_picture(sample.path))) for sample in some) >= DARK_GAIN
