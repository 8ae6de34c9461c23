from app.http.access import Open, guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.admin import Job, ModelList, RetrainChoices, RetrainJob, RetrainRequest
from app.http.schemas.fields import Name
from app.jobs.retrain_data import dataset_folders
from app.jobs.retrain_plan import submit_retraining
from index.caller import Role
from training.recipe import recipe_names

router = guarded(Role.admin, "models", "change", whole_site=True, prefix="/admin")
routers = [router]


@router.post("/retrain", status_code=202, summary="Train a model, and switch to it if it is better")
def retrain(service: Open, caller: Asker, body: RetrainRequest | None = None) -> RetrainJob:
    """The job's `result` has `model`, `promoted`, `reason`, and the figures of `candidate` and `active`."""
    job, warning = submit_retraining(service, caller, body or RetrainRequest())
    return RetrainJob(**job._asdict(), warning=warning)


@router.get("/recipes", summary="The recipes and data sets that a retraining can name")
def list_recipes(service: Open) -> RetrainChoices:
    return RetrainChoices(recipes=recipe_names(), datasets=sorted(dataset_folders(service)))


@router.get("/models", summary="List the models")
def list_models(gallery: Door, caller: Asker) -> ModelList:
    return ModelList.of(*gallery.models.all(caller))


@router.post("/models/{name}/activate", status_code=202, summary="Switch to a model")
def activate_model(name: Name, gallery: Door, caller: Asker) -> Job:
    """Searches use the present model until the whole gallery is embedded with this one."""
    return Job.model_validate(gallery.models.submit_activation(caller, name))


@router.delete("/models/{name}", status_code=204, summary="Remove a model and its vectors")
def remove_model(name: Name, gallery: Door, caller: Asker) -> None:
    gallery.models.remove(caller, name)
