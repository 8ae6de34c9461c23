"""Turns a retraining request into a recipe and a starting point, refusing what a request must not do."""

from dataclasses import dataclass

from app.http.schemas.admin import RetrainRequest
from app.jobs.retrain_data import check_enough, promotion_warning, read_source
from app.service import Service
from index.caller import Caller
from index.gallery import Gallery
from index.store.database import Row
from models.config import HeadSettings, base_models
from models.folder import ModelFolder
from models.support.errors import PasserbyError
from training.recipe import Recipe, load_recipe, recipe_names

# A model that has learnt from enough captions is only adapted to so few pictures.
FEW_PICTURES = 2000


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    parent: ModelFolder | None


def submit_retraining(service: Service, caller: Caller, request: RetrainRequest) -> tuple[Row, str | None]:
    """All that can be refused is refused here, not minutes into the job. The job may come with a warning."""
    start, source = starting_model(service.gallery, caller, request), read_source(service, request.dataset)
    plan(request, start, len(source.samples))
    check_enough(source.samples)
    warning = promotion_warning(service.gallery, source) if request.promote == "if_better" else None
    return service.gallery.jobs.submit(caller, "retrain", request.model_dump()), warning


def starting_model(gallery: Gallery, caller: Caller, request: RetrainRequest) -> ModelFolder:
    return (gallery.models.get(caller, request.base) if request.base else gallery.models.active(caller)).folder


def plan(request: RetrainRequest, active: ModelFolder, pictures: int) -> Plan:
    """`pictures` is how many are labelled."""
    config = active.config
    # A model from someone's own recipe file retrains with the recipe named after its architecture.
    own = "person" if config.network.architecture == "siglip" else config.network.architecture
    name = request.recipe or (config.recipe if config.recipe in recipe_names() else own)
    if name not in recipe_names():
        raise PasserbyError(f"The recipe must be one of {', '.join(recipe_names())}.")
    plain = load_recipe(name, variants=("retraining",))
    learnt = config.vocabulary and config.vocabulary.captions_seen >= plain.vocabulary.enough_captions
    if learnt and pictures < FEW_PICTURES and name == config.network.architecture:
        plain = load_recipe(name, variants=("retraining", "adapting"))
    parts = (config.network, config.projector, config.reranker and config.reranker.network)
    same = next((part for part in parts if type(part) is type(plain.network)), None)
    head = isinstance(plain.network, HeadSettings)
    parent = active if same or head else None
    # The active model's own base models, wherever it can supply them.
    inherited = {key: base for key, base in base_models(config.network).items() if key in base_models(plain.network)}
    start = plain.changed({"network": same.model_dump() if same else inherited})
    recipe = start.overridden(request.overrides)
    for stage in recipe.stages().values():
        if base_models(stage.network) != base_models(start.network) or stage.name != start.name:
            raise PasserbyError("overrides cannot name a base model, a path or another recipe.")
    if type(recipe.network) is not type(start.network):
        raise PasserbyError("overrides cannot change the architecture. Name another recipe.")
    if parent and not head and recipe.network != start.network:
        raise PasserbyError("This recipe continues from the active model, so overrides cannot change its network.")
    return Plan(recipe, parent)
