"""The `[losses]` table of a recipe. It stands apart from the losses so that reading a recipe needs no torch."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from models.config import Strict


class Weighted(Strict):
    weight: NonNegativeFloat = 1.0


class AtLevels(Weighted):
    levels: list[str] = Field(["embedding"], min_length=1)


class Tempered(AtLevels):
    temperature: PositiveFloat = 0.05


class RankingSettings(AtLevels):
    margin: NonNegativeFloat = 0.2
    hardest: bool = False


class TripletSettings(AtLevels):
    margin: NonNegativeFloat = 10.0
    balance: NonNegativeFloat = 0.05


class AdversarySettings(AtLevels):
    every: PositiveInt = Field(5, description="The modality classifier learns in one step of this many.")


class DistilSettings(Weighted):
    image: NonNegativeFloat = 10.0
    match: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 0.01


class GallerySettings(Weighted):
    temperature: PositiveFloat = 0.03


class RejectionSettings(Weighted):
    margin: NonNegativeFloat = 0.1


class Losses(Strict):
    cmpm: AtLevels | None = None
    cmpc: AtLevels | None = None
    ranking: RankingSettings | None = None
    label: AtLevels | None = None
    triplets: TripletSettings | None = None
    adversary: AdversarySettings | None = None
    frobenius: Weighted | None = None
    infonce: Tempered | None = None
    sdm: Tempered | None = None
    gallery: GallerySettings | None = None
    distil: DistilSettings | None = None
    rejection: RejectionSettings | None = None

    def active(self) -> dict[str, Weighted]:
        return {name: settings for name, settings in self if settings and settings.weight}
