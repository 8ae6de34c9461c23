"""Brings HDR video (ITU-R BT.2100) to ordinary colours. Shown as it is stored, it looks grey and washed out."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from models.detection.detector import Pixels

# FFmpeg's numbers for the two transfer functions.
PQ, HLG = HDR_TRANSFERS = 16, 18
# In nits: a white shirt (BT.2408), and the brightest that each of the two can show.
_WHITE, _PQ_PEAK, _HLG_PEAK = 203, 10_000, 1000
_PQ_M1, _PQ_M2, _PQ_C1, _PQ_C2, _PQ_C3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
_HLG_A, _HLG_B, _HLG_C, _HLG_GAMMA = 0.17883277, 0.28466892, 0.55991073, 1.2
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_DISPLAY_GAMMA = 2.4
# Light above this share of white is compressed rather than clipped, which keeps the hue of sunlit clothes.
_KNEE = 0.8
_TABLE_SIDE = 52


def to_srgb(pixels: Pixels, transfer: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).filter(_table(transfer)))


@cache
def _table(transfer: int) -> ImageFilter.Color3DLUT:
    steps = np.linspace(0, 1, _TABLE_SIDE)
    signal = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    nits = _pq_nits(signal) if transfer == PQ else _hlg_nits(signal)
    light = (nits @ _BT2020_TO_BT709.T / _WHITE).clip(min=0)
    peak = light.max(axis=1, keepdims=True).clip(min=_KNEE)
    light *= (_KNEE + (1 - _KNEE) * np.tanh((peak - _KNEE) / (1 - _KNEE))) / peak
    return ImageFilter.Color3DLUT(_TABLE_SIDE, (light ** (1 / _DISPLAY_GAMMA)).astype(np.float32))


def _pq_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    root = signal ** (1 / _PQ_M2)
    return _PQ_PEAK * ((root - _PQ_C1).clip(min=0) / (_PQ_C2 - _PQ_C3 * root)) ** (1 / _PQ_M1)


def _hlg_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - _HLG_C) / _HLG_A) + _HLG_B) / 12)
    return _HLG_PEAK * scene * (scene @ _LUMINANCE)[:, None] ** (_HLG_GAMMA - 1)
