"""The `[losses]` table of a recipe. It stands apart from the losses so that reading a recipe needs no torch."""

from typing import ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from models.config import Strict
from models.support.errors import PasserbyError


class Weighted(Strict):
    # The rules of a loss: whether it teaches pictures to match texts, needs `person`, or takes IMRAM's level "parts".
    matches: ClassVar[bool] = True
    needs_person: ClassVar[bool] = False
    takes_parts: ClassVar[bool] = False

    weight: NonNegativeFloat = 1.0


class Regulariser(Weighted):
    matches = False


class AtLevels(Weighted):
    levels: list[str] = Field(["embedding"], min_length=1)


class Tempered(AtLevels):
    takes_parts = True

    temperature: PositiveFloat = 0.05


class RankingSettings(AtLevels):
    takes_parts = True

    margin: NonNegativeFloat = 0.2
    hardest: bool = False


class TripletSettings(AtLevels):
    margin: NonNegativeFloat = 10.0
    balance: NonNegativeFloat = 0.05


class AdversarySettings(AtLevels):
    matches = False

    every: PositiveInt = Field(5, description="The modality classifier learns in one step of this many.")


class PhraseSettings(AtLevels):
    temperature: PositiveFloat = 0.04


class DistilSettings(Weighted):
    needs_person = True

    teacher: Literal["start", "published"] = Field("start", description="The model as it starts, or its base model.")
    image: NonNegativeFloat = 10.0
    scores: NonNegativeFloat = 0.0
    match: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 0.01


class ImitationSettings(Regulariser):
    needs_person = True

    batch_size: int = Field(64, ge=2)
    drift: NonNegativeFloat = 10.0
    scores: NonNegativeFloat = 6.0


class LessonSettings(ImitationSettings):
    total: PositiveInt = Field(20_000, description="How many texts are made up.")


class GallerySettings(Weighted):
    needs_person = True

    temperature: PositiveFloat = 0.03


class RejectionSettings(Regulariser):
    margin: NonNegativeFloat = 0.1


class Losses(Strict):
    cmpm: AtLevels | None = None
    cmpc: AtLevels | None = None
    ranking: RankingSettings | None = None
    label: AtLevels | None = None
    triplets: TripletSettings | None = None
    adversary: AdversarySettings | None = None
    frobenius: Regulariser | None = None
    infonce: Tempered | None = None
    sdm: Tempered | None = None
    phrases: PhraseSettings | None = None
    gallery: GallerySettings | None = None
    distil: DistilSettings | None = None
    photos: ImitationSettings | None = None
    lessons: LessonSettings | None = None
    rejection: RejectionSettings | None = None

    def active(self) -> dict[str, Weighted]:
        return {name: settings for name, settings in self if settings and settings.weight}

    def check(self, architecture: str) -> None:
        active = self.active()
        if not any(settings.matches for settings in active.values()):
            raise PasserbyError("The recipe has no matching loss with a weight above zero.")
        if "gallery" in active and active.keys() - {"gallery", "phrases", "rejection"} and architecture == "person":
            raise PasserbyError("The loss 'gallery' belongs in [polish], with none but 'phrases' and 'rejection'.")
        for name, settings in active.items():
            if settings.needs_person and architecture != "person":
                raise PasserbyError(f"The loss '{name}' needs the architecture 'person'.")
            if isinstance(settings, AtLevels) and "parts" in settings.levels and not settings.takes_parts:
                raise PasserbyError(f"The level 'parts' takes the losses ranking, infonce and sdm, but not {name}.")
