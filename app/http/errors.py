"""Gives every error one shape, `Problem`, whichever layer it comes from."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar, get_args

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY, RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.failures import EXPECTED, code_of, describe
from app.http.schemas.problem import Problem, WrongField
from models.support.errors import MOST_PROBLEMS, Code, PasserbyError, UnavailableError

Body = TypeVar("Body", bound=BaseModel)
MAX_BODY_BYTES = 1 << 20
# For the errors that the framework raises, which have only a status.
_CODES: dict[int, Code] = {
    400: "malformed",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "timeout",
    413: "too_large",
}
_LONGEST_NAME = 200
log = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    """It also limits the size of bodies, since FastAPI's own limit answers where no middleware can see it."""
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(_PlainErrorsAsJson)
    for kind in EXPECTED:
        app.add_exception_handler(kind, _failed)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(ClientDisconnect, _cut_off)
    app.add_exception_handler(Exception, _unexpected)


class _InvalidBodyError(RequestValidationError):
    def __init__(self, model: type[BaseModel], error: ValidationError) -> None:
        super().__init__([{**problem, "loc": ("body", *problem["loc"])} for problem in error.errors()])
        self.model = model


def validated(model: type[Body], sent: object) -> Body:
    """For a route that reads its body itself. Its errors are like any other's."""
    try:
        return model.model_validate(sent)
    except ValidationError as error:
        raise _InvalidBodyError(model, error) from None


async def json_body(request: Request) -> object:
    """For a route that also takes files, whose limit is far too high for what is read into memory."""
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            raise HTTPException(400, f"Too many bytes of JSON. The most is {MAX_BODY_BYTES >> 20} MB.")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise PasserbyError(f"The body is not JSON: {error}", code="malformed") from None


def _reply(
    status: int, code: Code, detail: str, headers: Mapping[str, str] | None = None, fields: Sequence[WrongField] = ()
) -> JSONResponse:
    return JSONResponse(Problem(detail=_encodable(detail), code=code, fields=[*fields]).model_dump(), status, headers)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


async def _invalid(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own reply echoes the input, which may be huge or not encodable."""
    if isinstance(error.body, bytes):
        return _reply(422, "malformed", "Send the body as JSON, with 'Content-Type: application/json'.")
    # A misspelt field is often also a missing one, and the spelling is the cause.
    problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")[:MOST_PROBLEMS]
    if problems[0]["type"] == "json_invalid":
        return _reply(422, "malformed", f"The body is not JSON: {problems[0]['ctx']['error']}.")
    fields = [_wrong_field(request, error, problem) for problem in problems]
    detail = "; ".join(
        f"{problem['loc'][0]}.{field.name}".rstrip(".") + f": {field.message}"
        for problem, field in zip(problems, fields, strict=True)
    )
    return _reply(422, "unknown_field" if fields[0].allowed else "invalid", detail, fields=fields)


def _wrong_field(request: Request, error: RequestValidationError, problem: dict[str, Any]) -> WrongField:
    place, *path = problem["loc"]
    name = _encodable(".".join(map(str, path))[:_LONGEST_NAME])
    if problem["type"] != "extra_forbidden":
        return WrongField(name=name, message=_encodable(problem["msg"].removeprefix("Value error, ")))
    allowed = _allowed_beside(error.model if isinstance(error, _InvalidBodyError) else _declared(request, place), path)
    return WrongField(name=name, message=f"is unknown. The fields are {', '.join(allowed)}", allowed=allowed)


def _declared(request: Request, place: str) -> Any:
    dependant = request.scope["route"].dependant
    parameter, *_ = dependant.query_params if place == "query" else dependant.body_params
    return parameter.field_info.annotation


def _allowed_beside(annotation: Any, path: Sequence[str | int]) -> list[str]:
    """The fields of the object in which an unknown one was found."""
    fields = _fields_of(annotation)
    for step in path[:-1]:
        if step in fields:
            fields = _fields_of(fields[step].annotation)
    return sorted(fields)


def _fields_of(annotation: Any) -> dict[Any, Any]:
    """Of the model in an annotation such as `list[Model] | None`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation.model_fields
    return {name: field for inner in get_args(annotation) for name, field in _fields_of(inner).items()}


async def _refused(request: Request, error: Any) -> JSONResponse:
    # FastAPI blames the client for all that goes wrong while it reads a body, a full disk included.
    if error.status_code == 400 and isinstance(error.__cause__, OSError):
        return await _failed(request, error.__cause__)
    if error.status_code == 413:
        return _reply(413, "too_large", _too_large(request.scope))
    status = 413 if error.detail.startswith(("Too many", "Part exceeded", "Field exceeded")) else error.status_code
    return _reply(status, _CODES.get(status, "invalid"), error.detail, error.headers)


def _too_large(scope: Scope) -> str:
    limit = scope.get(MAX_BODY_SIZE_SCOPE_KEY)
    return "The body is too large." + (f" This route takes {limit >> 20} MB." if limit else "")


async def _cut_off(request: Request, error: Exception) -> JSONResponse:
    """Nobody is left to read this, but the log and the metrics get its status."""
    return _reply(408, "timeout", "The request ended early.")


async def _failed(request: Request, error: BaseException) -> JSONResponse:
    status, detail = describe(error)
    if status >= 500 and not isinstance(error, UnavailableError):
        log.error(detail, exc_info=error)
    return _reply(status, code_of(error), detail, {"retry-after": "1"} if status == 503 else None)


async def _unexpected(request: Request, error: Exception) -> JSONResponse:
    return _reply(500, "internal", "Passerby has a fault. Its log has the details.")


class _PlainErrorsAsJson:
    """Starlette writes some refusals itself, in plain text: a body that is too large, or a range that no file has."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def reply(message: Message) -> None:
            nonlocal replaced
            status = message.get("status", 0)
            if status >= 400 and (b"content-type", b"application/json") not in message["headers"]:
                replaced = True
                detail = _too_large(scope) if status == 413 else HTTPStatus(status).phrase
                await _reply(status, _CODES.get(status, "invalid"), detail)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, reply)
