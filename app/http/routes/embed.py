from typing import Any, Self

from fastapi import HTTPException, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, model_validator

from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.errors import json_body, validated
from app.http.schemas.fields import Description, Detection
from app.http.schemas.search import ModelName, Understanding
from index.caller import Role
from index.ingest.pictures import MAX_FILE_BYTES, storable_name
from models.config import Strict

MAX_INPUTS = 256

router = guarded(Role.viewer, "search", "picture", max_body_size=MAX_FILE_BYTES)
routers = [router]


class EmbedTexts(Strict):
    texts: list[Description] = Field(min_length=1, max_length=MAX_INPUTS, examples=[["a woman in a red coat"]])
    model: ModelName = None


class EmbedForm(Strict):
    files: list[UploadFile] = Field([], max_length=MAX_INPUTS)
    texts: list[Description] = Field([], max_length=MAX_INPUTS)
    detect: Detection = Field("never", description="With `auto` or `always`, the largest person in a scene is meant.")
    model: ModelName = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.files) == bool(self.texts):
            raise ValueError("give either texts or files")
        return self


class EmbedReply(BaseModel):
    vectors: list[list[float]] = Field(description="Of unit length, in the order sent.")
    model: str = Field(examples=["person"])
    understood: list[Understanding] = Field(description="For each text, as in a search.")


@router.post("/embed", summary="The active model's vectors for texts or pictures")
async def embed(request: Request, gallery: Door, caller: Asker) -> EmbedReply:
    """A search by one of them ranks as a search by its text or picture would. No picture is stored."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        body = validated(EmbedTexts, await json_body(request))
        made = await run_in_threadpool(gallery.embed_texts, caller, body.texts, body.model)
    else:
        async with request.form(max_files=MAX_INPUTS, max_fields=2 * MAX_INPUTS, max_part_size=64 << 10) as sent:
            form = validated(EmbedForm, {name: _value(name, sent.getlist(name)) for name in sent})
            files = [(storable_name(file.filename or ""), file.file.read) for file in form.files]
            if files:
                made = await run_in_threadpool(gallery.embed_pictures, caller, files, form.detect, form.model)
            else:
                made = await run_in_threadpool(gallery.embed_texts, caller, form.texts, form.model)
    understood = [*map(Understanding.of, made.understood)]
    return EmbedReply(vectors=made.vectors.tolist(), model=made.model, understood=understood)


def _value(name: str, sent: list[Any]) -> Any:
    if name in ("files", "texts"):
        return sent
    if len(sent) > 1:
        raise HTTPException(422, f"{name} was given more than once.")
    return sent[0]


# FastAPI can declare only one kind of body for a route.
_BODIES: dict[str, type[BaseModel]] = {"application/json": EmbedTexts, "multipart/form-data": EmbedForm}
router.routes[0].openapi_extra["requestBody"] = {  # type: ignore[attr-defined]
    "required": True,
    "content": {kind: {"schema": body.model_json_schema()} for kind, body in _BODIES.items()},
}
