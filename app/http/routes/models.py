from app.http.access import Actor, Open, guarded
from app.http.schemas.admin import Job, ModelList, RetrainChoices, RetrainRequest
from app.http.schemas.fields import Name
from app.jobs.activating import submit_activation
from app.jobs.retrain_data import dataset_folders
from app.jobs.retrain_plan import submit_retraining
from app.roles import Role
from training.recipe import recipe_names

router = guarded(Role.admin, "models", "change", prefix="/admin")
routers = [router]


@router.post("/retrain", status_code=202, summary="Train a model, and switch to it if it is better")
def retrain(service: Open, actor: Actor, body: RetrainRequest | None = None) -> Job:
    """The job's `result` has `model`, `promoted`, `reason`, and the figures of `candidate` and `active`."""
    return Job.model_validate(submit_retraining(service, body or RetrainRequest(), actor))


@router.get("/recipes", summary="The recipes and data sets that a retraining can name")
def list_recipes(service: Open) -> RetrainChoices:
    return RetrainChoices(recipes=recipe_names(), datasets=sorted(dataset_folders(service)))


@router.get("/models", summary="List the models")
def list_models(service: Open) -> ModelList:
    return ModelList.of(service.gallery)


@router.post("/models/{name}/activate", status_code=202, summary="Switch to a model")
def activate_model(name: Name, service: Open, actor: Actor) -> Job:
    """Searches use the present model until the whole gallery is embedded with this one."""
    return Job.model_validate(submit_activation(service, name, actor))


@router.delete("/models/{name}", status_code=204, summary="Remove a model and its vectors")
def remove_model(name: Name, service: Open, actor: Actor) -> None:
    service.gallery.registry.remove(name, actor)
