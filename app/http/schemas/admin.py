"""The bodies of the requests and replies about jobs, models, keys and the audit record."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from app.http.schemas.fields import Cameras, Description, ItemId, LastMoment, Moment, Name, any_case
from app.http.schemas.gallery import UnknownCameras, example
from index.caller import Role
from index.store.audit import AuditFilter
from index.store.jobs import KINDS
from index.switching.registry import Model
from models.config import Strict
from models.folder import shipped_names
from models.support.errors import Code


class FromRow(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class RetrainRequest(Strict):
    model_config = example(overrides={"epochs": 6}, promote="if_better")

    recipe: Name | None = Field(None, description="Left out, the active model's.")
    dataset: Name | None = Field(None, description="A folder in PASSERBY_DATASETS_DIR. Left out, the gallery's labels.")
    base: Name | None = Field(
        None, description="The model to continue from or put a head on. Left out, the active one."
    )
    overrides: dict[str, JsonValue] = Field({}, description="Changes to the recipe, by dotted key.")
    promote: Literal["if_better", "never"] = "if_better"


class RetrainChoices(BaseModel):
    recipes: list[str]
    datasets: list[str]


class Job(FromRow):
    id: str
    kind: str = Field(json_schema_extra={"enum": [*KINDS]})
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    stage: str | None = Field(description="What it is doing, or after `waiting: `, the passing fault that holds it up.")
    progress: float = Field(description="Of the present stage, from 0 to 1.")
    curves: list[dict[str, float]] = Field(description="Losses and validation figures, an entry an epoch.")
    result: dict[str, Any] | None
    error: str | None
    code: Code | None = Field(description="Of the error.")
    created_at: datetime
    finished_at: datetime | None
    request: dict[str, Any] = Field(description="What was asked.")


class RetrainJob(Job):
    warning: str | None = Field(description="Says so if too few people are held out for any promotion.")


class JobsRequest(Strict):
    kind: list[Name] | None = Field(None, description=f"Only jobs of these kinds: {', '.join(KINDS)}.")


class JobList(BaseModel):
    jobs: list[Job]


class ModelEntry(BaseModel):
    name: str
    active: bool
    architecture: str
    recipe: str
    fingerprint: str
    licence: str
    validation: dict[str, float]
    reranker: bool
    shipped: bool
    added_at: datetime | None

    @classmethod
    def of(cls, model: Model, active: str | None) -> Self:
        config = model.folder.config
        return cls(
            name=model.name,
            active=model.name == active,
            architecture=config.network.architecture,
            fingerprint=model.folder.fingerprint,
            reranker=bool(config.reranker),
            shipped=model.name in shipped_names(),
            added_at=model.added_at,
            **config.model_dump(include={"recipe", "licence", "validation"}),
        )


class ModelList(BaseModel):
    models: list[ModelEntry]

    @classmethod
    def of(cls, models: list[Model], active: str | None) -> Self:
        return cls(models=[ModelEntry.of(model, active) for model in models])


class KeyRequest(Strict):
    model_config = example(name="front desk", role="viewer", cameras=["gate-2", "lobby"])

    name: Name
    role: Annotated[Role, any_case] = Role.viewer
    # An empty list is refused: in a filter it means every camera, and here it would mean none.
    cameras: Cameras | None = Field(None, min_length=1, description="Left out, all that the maker's key sees.")
    expires_at: LastMoment | None = Field(
        None, description="A bare date is the end of that day at the site. Left out, when the maker's key expires."
    )


class Key(FromRow):
    id: str
    name: str
    role: Role
    cameras: list[str] | None = Field(description="Null is every camera, and what has no camera too.")
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="Shown this once.")
    unknown_cameras: UnknownCameras


class KeyList(BaseModel):
    keys: list[Key]


class AuditRequest(Strict):
    actor: Name | None = Field(None, description="A key's name, with or without its id, in any letter case.")
    action: Name | None = None
    words: Description | None = Field(None, description="A part of the description that was searched for.")
    item: ItemId | None = Field(None, description="Only entries that name this picture.")
    since: Moment | None = None
    until: LastMoment | None = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: ItemId | None = None

    def wanted(self) -> AuditFilter:
        return AuditFilter(**self.model_dump(exclude={"limit", "cursor"}))


class AuditEntry(FromRow):
    id: int
    at: datetime
    actor: str
    action: str
    detail: dict[str, Any]


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next_cursor: str | None
