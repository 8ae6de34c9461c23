"""What a route is handed: the gallery, and who is asking."""

from typing import Annotated

from fastapi import Depends, Request

from index.caller import Caller
from index.gallery import Gallery


async def _gallery(request: Request) -> Gallery:
    return request.app.state.service.gallery


async def _caller(request: Request) -> Caller:
    return request.state.caller


Door = Annotated[Gallery, Depends(_gallery)]
Asker = Annotated[Caller, Depends(_caller)]
