"""A recipe is data: a TOML file that names a network, its losses and a schedule."""

import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from models.config import AnyNetwork, HeadSettings, Strict
from models.support.errors import NotFoundError, PasserbyError, explain
from training.losses.settings import Losses

RECIPES = Path(__file__).parent / "recipes"
Share = Annotated[float, Field(ge=0, le=1)]
Table = dict[str, Any]


class Optimiser(Strict):
    kind: Literal["adam", "adamw"] = "adamw"
    learning_rate: PositiveFloat
    # For the adapters inside the pretrained image tower, and those of the text tower, which is more easily upset.
    lora_rate: PositiveFloat = 1e-3
    text_lora_rate: PositiveFloat = 3e-4
    weight_decay: NonNegativeFloat = 0.0
    # Shares of the run, so that the schedule keeps its shape when `epochs` changes.
    warmup: Share = 0.0
    drop_at: Share | None = Field(None, description="Divide the rate by ten here. Left out, it falls as a cosine.")
    clip: PositiveFloat | None = None
    average: Share = Field(0.0, description="Keep a moving average of the weights over this share of the run.")


class Augmentation(Strict):
    flip: bool = True
    jitter: float = Field(0.0, ge=0, lt=0.4)
    erase: Share = Field(0.0, description="How often a box of a picture is painted over.")
    word_deletion: Share = 0.0
    excerpts: Share = 0.0
    share_captions: Share = Field(0.0, description="How often a picture takes a caption of another of its person's.")
    cached_views: NonNegativeInt = Field(0, description="Run the frozen layers once, on this many views of a picture.")
    cached_texts: bool = Field(False, description="Run a frozen BERT once on each caption, which is then not varied.")


class VocabularySettings(Strict):
    familiar_count: PositiveInt = 1
    never_familiar: list[str] = Field([], description="Words that the base model knows better than the captions do.")
    unfamiliar_weight: PositiveFloat = 1.0
    general_weight: NonNegativeFloat = 0.0
    enough_words: PositiveInt | None = None
    enough_captions: PositiveInt = 10_000


class Recipe(Strict):
    name: str
    description: str = ""
    network: AnyNetwork | HeadSettings = Field(discriminator="architecture")
    losses: Losses
    optimiser: Optimiser
    augmentation: Augmentation = Augmentation()
    vocabulary: VocabularySettings = VocabularySettings()
    epochs: NonNegativeInt
    batch_size: int = Field(ge=2)
    captions_per_picture: PositiveInt = 1
    lookalikes: PositiveInt = Field(1, description="Batches are made of groups of this many similar pictures.")
    rivals: NonNegativeInt = Field(2, description="IMRAM scores so many random non-matches of each picture and text.")
    hard_rivals: NonNegativeInt = Field(0, description="And so many more that look hardest.")
    workers: NonNegativeInt | None = Field(None, description="Loader processes. Left out: up to 8 on a GPU, else none.")
    compile: bool = Field(False, description="Use torch.compile. All batches then have the same size.")
    hold: bool = Field(False, description="Leave the lower layers of a model that is continued as they are.")
    validate_every: PositiveInt = 1
    seed: NonNegativeInt = Field(0, lt=2**32)
    # Changes to this recipe for a stage that runs first, unless training continues from a model.
    warm_start: Table = {}
    # Changes for a stage that runs last, with only the losses that it names.
    polish: Table = {}

    def changed(self, changes: Table) -> "Recipe":
        return _validate(merge(self.model_dump(), changes))

    def overridden(self, overrides: Mapping[str, Any]) -> "Recipe":
        """Keys are dotted, as in `optimiser.learning_rate`."""
        recipe = self.changed(reduce(merge, (_nest(key, value) for key, value in overrides.items()), {}))
        recipe.stages()
        return recipe

    def stages(self, continuing: bool = False) -> dict[str, "Recipe"]:
        """What a run goes through. A stage of 0 epochs is left out."""
        first = (
            {"warming up": self.changed(self.warm_start)} if self.warm_start.get("epochs") and not continuing else {}
        )
        last = {}
        if self.polish.get("epochs"):
            last["polishing"] = _validate(merge(self.model_dump() | {"losses": {}}, self.polish))
        if not (self.epochs or last):
            raise PasserbyError("The recipe is wrong: epochs must be at least 1, unless it has a stage that polishes.")
        return first | ({"training": self} if self.epochs else {}) | last


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(name_or_file: str, overrides: Mapping[str, Any] = {}, *, variants: tuple[str, ...] = ()) -> Recipe:
    """Read a recipe, then apply those of its `[when.NAME]` tables that `variants` names, then dotted `overrides`."""
    path = RECIPES / f"{name_or_file}.toml" if name_or_file in recipe_names() else Path(name_or_file)
    if not path.is_file():
        raise NotFoundError(f"'{name_or_file}' is neither a recipe ({', '.join(recipe_names())}) nor a recipe file.")
    try:
        table: Table = {"name": path.stem} | tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise PasserbyError(f"{path} is not UTF-8 TOML: {error}") from error
    when = table.pop("when", {})
    return _validate(reduce(merge, (when.get(variant, {}) for variant in variants), table)).overridden(overrides)


def parse_setting(setting: str) -> tuple[str, Any]:
    """`KEY=VALUE`, the value read as TOML or else taken as text."""
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise PasserbyError(f"'{setting}' is not KEY=VALUE, such as epochs=10.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def merge(table: Table, changes: Table) -> Table:
    return table | {
        key: merge(table[key], value) if isinstance(value, dict) and isinstance(table.get(key), dict) else value
        for key, value in changes.items()
    }


def _nest(key: str, value: Any) -> Table:
    for part in reversed(key.split(".", maxsplit=8)):
        value = {part: value}
    return value


def _validate(table: Table) -> Recipe:
    try:
        recipe = Recipe.model_validate(table)
    except ValidationError as error:
        raise PasserbyError(f"The recipe is wrong: {explain(error)}") from error
    if recipe.network.architecture in ("siglip", "published"):
        raise PasserbyError("This architecture is served as published. The recipe 'person' tunes SigLIP 2.")
    recipe.losses.check(recipe.network.architecture)
    return recipe
