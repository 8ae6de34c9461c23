"""The schema of a model folder's `config.json`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

SIGLIP2 = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
RESNET50 = "microsoft/resnet-50@34c2154c194f829b11125337b98c8f5f9965ff19"
BERT = "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594"
DEFAULT_DETECTOR = "facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
Detect = Literal["auto", "always", "never"]
# The rows and columns into which a re-ranker divides a picture.
REGION_GRID = (7, 4)


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Network(Strict):
    # The towers that read texts padded to `max_tokens`, and those that the CPU runtime runs in 8 bits.
    padded: ClassVar[tuple[str, ...]] = ("text",)
    quantised: ClassVar[tuple[str, ...]] = ("text",)


class SiglipSettings(_Network):
    architecture: Literal["siglip"] = "siglip"
    backbone: str = SIGLIP2
    height: PositiveInt = 224
    width: PositiveInt = 224
    max_tokens: PositiveInt = 64


class Preprocessing(Strict):
    resized_to: PositiveInt | tuple[PositiveInt, PositiveInt] | None = Field(
        description="The shorter side, or the height and width, from which the centre is cut. None squashes it."
    )
    resample: int = Field(ge=0, le=5, description="One of Pillow's filters.")
    scale: PositiveFloat
    mean: tuple[float, float, float]
    deviation: tuple[PositiveFloat, PositiveFloat, PositiveFloat]


class PublishedSettings(_Network):
    """Any CLIP or SigLIP model, served as it is. What 8 bits would cost it is unknown, so it stays in floats."""

    quantised = ()

    architecture: Literal["published"] = "published"
    family: Literal["clip", "siglip", "siglip2"]
    source: str = Field(description="`owner/name@commit` on the hub, or a folder.")
    weights: list[str] = Field([], description="The source's files that hold them.")
    digest: str | None = Field(None, description="Of those files in a folder, which has no commit to pin them.")
    height: PositiveInt
    width: PositiveInt
    preprocessing: Preprocessing
    max_tokens: PositiveInt
    padding: NonNegativeInt | None = Field(description="The token that fills a text up, if the tower reads it.")

    @property
    def padded(self) -> tuple[str, ...]:  # type: ignore[override]
        return () if self.family == "clip" else ("text",)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        resized = self.preprocessing.resized_to or (self.height, self.width)
        tall, wide = (resized, resized) if isinstance(resized, int) else resized
        if tall < self.height or wide < self.width:
            raise ValueError("the crop is larger than the resized picture")
        if self.padded and self.padding is None:
            raise ValueError("the tokenizer has no token for padding")
        return self


class LatentTextSettings(Strict):
    """Which places of SigLIP 2's padding the short text tower keeps. The defaults were chosen for its B/16."""

    latents: list[NonNegativeInt] = Field([14, 19, 27, 30, 33, 34, 45, 49, 57, 63], min_length=1)
    sinks: list[NonNegativeInt] = [15, 20, 22]
    lora_rank: PositiveInt = 24


class PersonSettings(_Network):
    padded = ("general",)
    quantised = ("image", "text", "general", "short")

    architecture: Literal["person"] = "person"
    backbone: str = SIGLIP2
    height: PositiveInt = 224
    width: PositiveInt = 128
    max_tokens: PositiveInt = 64
    tuned_blocks: NonNegativeInt = 6
    lora_rank: PositiveInt = 32
    stripes: PositiveInt = 6
    head_width: PositiveInt = Field(512, multiple_of=8)
    stripe_dimension: PositiveInt = 64
    general_dimension: PositiveInt = 640
    lexicon_size: PositiveInt = 4096
    lexicon_words: bool = Field(False, description="The lexicon also reads the tokens' pretrained vectors.")
    general_share: NonNegativeFloat = 2.0
    centred: bool = Field(False, description="Take a centre off a text's general part. A tuned text tower always does.")
    brighten: bool = Field(False, description="Brighten dark pictures first. Training on mostly dark ones sets it.")
    token_dropout: float = Field(0.25, ge=0, lt=1)
    dropout: float = Field(0.1, ge=0, lt=1)
    text_tower: LatentTextSettings | None = Field(None, description="A tuned text tower, in place of the lexicon.")
    short_tower: LatentTextSettings | None = Field(
        None, description="Beside a lexicon, answer a few unfamiliar words with the short form of the text tower."
    )

    def fits_short_tower(self, tokens: int) -> bool:
        """A text that reaches into the places that the short form keeps is answered much worse."""
        return bool(self.short_tower and tokens <= min(self.short_tower.latents + self.short_tower.sinks))

    @model_validator(mode="after")
    def _one_tower(self) -> Self:
        if self.text_tower and self.short_tower:
            raise ValueError("short_tower belongs to a model with a lexicon, and text_tower replaces the lexicon")
        return self


class DualPathSettings(_Network):
    architecture: Literal["dual-path"] = "dual-path"
    image_backbone: str = RESNET50
    text_backbone: str = BERT
    height: PositiveInt = 384
    width: PositiveInt = 128
    max_tokens: PositiveInt = 60
    stripes: PositiveInt = 6
    bottlenecks: NonNegativeInt = 3
    inner_width: PositiveInt = 512
    frozen: bool = Field(False, description="Leave the ResNet as it is.")
    dimension: PositiveInt | None = Field(None, description="Project the ResNet's features to this size.")


class CmpmCmpcSettings(_Network):
    padded = ()
    quantised = ()

    architecture: Literal["cmpm-cmpc"] = "cmpm-cmpc"
    image_backbone: str = RESNET50
    text_backbone: str = BERT
    height: PositiveInt = 224
    width: PositiveInt = 224
    max_tokens: PositiveInt = 100
    hidden: PositiveInt = 512
    dimension: PositiveInt = 512
    frozen: bool = Field(False, description="Leave the image backbone as it is.")


class AcmrSettings(Strict):
    architecture: Literal["acmr"] = "acmr"
    image_width: PositiveInt = 2000
    text_width: PositiveInt = 500
    dimension: PositiveInt = 200


class ImramSettings(Strict):
    architecture: Literal["imram"] = "imram"
    variant: Literal["image", "text", "full"] = "full"
    steps: int = Field(3, ge=1, le=10)
    dimension: PositiveInt = 128
    sharpness: PositiveFloat = 9.0
    typical_texts: PositiveInt = 512
    dropout: float = Field(0.1, ge=0, lt=1)


AnyNetwork = SiglipSettings | PublishedSettings | PersonSettings | DualPathSettings | CmpmCmpcSettings
NetworkSettings = Annotated[AnyNetwork, Field(discriminator="architecture")]
# A head is trained over a finished model, and joins it in the folder.
HeadSettings = AcmrSettings | ImramSettings


def base_models(network: AnyNetwork | HeadSettings) -> dict[str, str]:
    """The settings that name a pretrained model, the one that reads text last."""
    return {key: name for key, name in network if key.endswith("backbone")}


class Vocabulary(Strict):
    """The words that training saw often, and how much `person`'s general part counts with and without them."""

    words: str = Field(description="The familiar words, sorted and joined by spaces.")
    captions_seen: NonNegativeInt
    general_weight: NonNegativeFloat = 0.0
    unfamiliar_weight: PositiveFloat = 1.0
    enough_words: PositiveInt | None = Field(None, description="With this many familiar words, the lexicon is used.")


class Blend(Strict):
    """How much each piece of evidence counts beside the cosine."""

    imram: NonNegativeFloat = 0
    hubness: NonNegativeFloat = 0
    neighbour: NonNegativeFloat = 0


class Reranking(Strict):
    network: ImramSettings
    blend: Blend
    default: bool = Field(description="Whether a search that does not say is re-ranked.")


class ModelConfig(Strict):
    format: Literal[1] = 1
    network: NetworkSettings
    vocabulary: Vocabulary | None = None
    projector: AcmrSettings | None = None
    reranker: Reranking | None = None
    calibrated: bool = Field(False, description="Whether the folder has a calibration, which gives results a `match`.")
    recipe: str = Field(description="The recipe that retraining uses unless told otherwise.")
    licence: str
    validation: dict[str, float] = {}
