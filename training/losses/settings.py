"""The `[losses]` table of a recipe. It stands apart from the losses so that reading a recipe needs no torch."""

from pydantic import NonNegativeFloat, PositiveFloat

from models.config import Strict


class Weighted(Strict):
    weight: NonNegativeFloat = 1.0


class AtLevels(Weighted):
    levels: list[str] = ["embedding"]


class Tempered(AtLevels):
    temperature: PositiveFloat = 0.05


class DistilSettings(Weighted):
    image: NonNegativeFloat = 10.0
    match: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 0.01


class RejectionSettings(Weighted):
    margin: NonNegativeFloat = 0.1


class Losses(Strict):
    cmpm: AtLevels | None = None
    infonce: Tempered | None = None
    sdm: Tempered | None = None
    distil: DistilSettings | None = None
    rejection: RejectionSettings | None = None

    def active(self) -> dict[str, Weighted]:
        return {name: settings for name, settings in self if settings and settings.weight}
