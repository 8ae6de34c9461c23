"""What a route is handed: the gallery, and who is asking."""

from typing import Annotated, get_args, get_origin

from fastapi import Depends, Request

from index.caller import Caller
from index.gallery import Gallery
from models.support.errors import PasserbyError


async def _gallery(request: Request) -> Gallery:
    return request.app.state.service.gallery


async def _caller(request: Request) -> Caller:
    return request.state.caller


async def _refuse_repeats(request: Request) -> None:
    """A field that is sent twice would keep only its last value. It is likely meant for each file in turn."""
    dependant = request.scope["route"].dependant
    for parameter in (*dependant.query_params, *dependant.body_params):
        sent = request.query_params if parameter in dependant.query_params else await request.form()
        for name, field in getattr(parameter.field_info.annotation, "model_fields", {}).items():
            listed = list in map(get_origin, (field.annotation, *map(_bare, get_args(field.annotation))))
            if not listed and len(set(sent.getlist(name))) > 1:
                raise PasserbyError(f"{name} was given more than once. It takes one value for the whole request.")


def _bare(annotation: object) -> object:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


ONCE_EACH = [Depends(_refuse_repeats)]
Door = Annotated[Gallery, Depends(_gallery)]
Asker = Annotated[Caller, Depends(_caller)]
