"""Calls every method of the client with every argument, and holds what it sends and expects to the server's schema."""

import inspect
import json
import re
import typing
from collections import defaultdict
from contextlib import closing, suppress

import httpx
import pytest
from passerby import Client, replies
from passerby.connection import Connection, Resource

from app.http.api import create_app
from app.service import Service
from app.settings import Settings

# These trade a key for a browser's cookie.
FOR_THE_PAGE = {"POST /session", "DELETE /session"}
VALUES = {"file": b"1", "files": [b"1"], "metadata": {"a": 1}, "boxes": [None], "results": [1], "job": "1"}


class AnsweredError(Exception):
    pass


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    with closing(Service.open(Settings(data_dir=tmp_path_factory.mktemp("schema")))) as service:
        return create_app(service).openapi()


@pytest.fixture(scope="module")
def operations(schema):
    found = {f"{verb.upper()} {path}": one for path, verbs in schema["paths"].items() for verb, one in verbs.items()}
    return {name: operation for name, operation in found.items() if name not in FOR_THE_PAGE}


def arguments_of(method):
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (
                (key, VALUES.get(key, 1)) for key in typing.get_type_hints(*typing.get_args(parameter.annotation))
            )
        elif typing.is_typeddict(parameter.annotation):
            yield name, dict.fromkeys(typing.get_type_hints(parameter.annotation), 1)
        else:
            yield name, VALUES.get(name, 1)


def fields_in(request):
    if request.headers.get("content-type") == "application/json":
        return {*request.url.params, *json.loads(request.read())}
    return {*request.url.params, *re.findall(r'; name="(\w+)"', request.read().decode())}


@pytest.fixture(scope="module")
def calls(operations, tmp_path_factory):
    """For each operation: the fields that the client can send, and the types that it reads replies as."""
    fields, kinds, latest = defaultdict(set), defaultdict(set), []

    def answer(request):
        asked = f"{request.method} {request.url.path}"
        (name,) = (name for name in operations if re.sub(r"{\w+}", "1", name) == asked)
        fields[name] |= fields_in(request)
        latest.append(name)
        return httpx.Response(200)

    def read(self, kind, response):
        kinds[latest[-1]].add(kind)
        raise AnsweredError

    client = Client("http://server.invalid", "key", transport=httpx.MockTransport(answer))
    owners = [client, *(group for group in vars(client).values() if isinstance(group, Resource))]
    methods = [m for owner in owners for name, m in inspect.getmembers(owner, inspect.ismethod) if name[0] != "_"]
    special = {
        client.close: [],
        client.embed: [{"texts": "a", "model": 1}, {"files": b"1"}],
        client.export: [dict(arguments_of(client.export)) | {"to": tmp_path_factory.mktemp("export") / "a.zip"}],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Connection, "read", read)
        for method in methods:
            for arguments in special.get(method, [dict(arguments_of(method))]):
                with suppress(AnsweredError):
                    if inspect.isgenerator(result := method(**arguments)):
                        next(result)
    return fields, kinds


def resolved(part, root):
    while "$ref" in part:
        path, part = part["$ref"].split("/")[1:], root
        for step in path:
            part = part[step]
    return part


def shape(part, root):
    """A schema without its names, prose and limits."""
    part = resolved(part, root)
    if "anyOf" in part:
        return sorted((shape(one, root) for one in part["anyOf"]), key=str)
    if "properties" in part:
        required = part.get("required", ())
        return {name: (name in required, shape(one, root)) for name, one in part["properties"].items()}
    inner = [part.get("items"), part.get("additionalProperties"), *part.get("prefixItems", ())]
    return part.get("type"), part.get("format"), [shape(one, root) for one in inner if isinstance(one, dict) and one]


def shape_of(kind):
    return shape(own := kind.model_json_schema(), own)


def test_every_route_has_a_method(operations, calls):
    assert set(calls[0]) == set(operations)


def test_every_field_can_be_sent_and_no_other(schema, operations, calls):
    fields, kinds = calls
    for name, operation in operations.items():
        taken = {parameter["name"] for parameter in operation.get("parameters", ()) if parameter["in"] == "query"}
        for body in operation.get("requestBody", {}).get("content", {}).values():
            for form in body["schema"].get("anyOf", [body["schema"]]):
                taken |= set(resolved(form, schema).get("properties", ()))
        paged = {"cursor"} if any(issubclass(kind, replies.Page) for kind in kinds[name]) else set()
        assert fields[name] | paged == taken, name


def test_every_reply_has_the_servers_shape(schema, operations, calls):
    for name, operation in operations.items():
        (success,) = (reply for status, reply in operation["responses"].items() if status.startswith("2"))
        body = success.get("content", {}).get("application/json", {}).get("schema", {})
        expected = [shape(body, schema)] if "$ref" in body else []
        assert [*map(shape_of, calls[1][name])] == expected, name
    assert shape_of(replies.Problem) == shape({"$ref": "#/components/schemas/Problem"}, schema)
