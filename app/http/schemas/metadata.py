"""The caller's own metadata and boxes, as requests and commands give them."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError
from pydantic_core import from_json

from index.store.pairs import MAX_KEYS
from models.config import Strict
from models.support.errors import PasserbyError, explain

MAX_METADATA_BYTES, MAX_DEPTH = 4096, 8
MAX_BOXES = 200


def parsed(value: Any) -> Any:
    """A form, a query string or a command has only text, so there a value is its JSON."""
    if not isinstance(value, str):
        return value
    try:
        return from_json(value, allow_inf_nan=False) if value.strip() else None
    except ValueError as error:
        raise ValueError(f"is not JSON ({error})") from None


def _within_depth(value: Any, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_within_depth(one, depth - 1) for one in inner)


def _bounded(metadata: dict[str, Any]) -> dict[str, Any]:
    # A filter's keys go on the audit record, which PostgreSQL could no longer search.
    if any("\0" in key for key in metadata):
        raise ValueError("must not have a NUL character in a key")
    if not _within_depth(metadata, MAX_DEPTH):
        raise ValueError(f"must be nested at most {MAX_DEPTH} deep")
    text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if (size := len(text.encode())) > MAX_METADATA_BYTES:
        raise ValueError(f"has {size} bytes of JSON, and may have {MAX_METADATA_BYTES}")
    return metadata


def has_area(box: list[float]) -> list[float]:
    left, top, right, bottom = box
    if left >= right or top >= bottom:
        raise ValueError("must be left, top, right and bottom, in that order")
    return box


_Object = Annotated[dict[str, Any], Field(max_length=MAX_KEYS), AfterValidator(_bounded)]
Metadata = Annotated[_Object | None, BeforeValidator(parsed)]
_Edge = Annotated[float, Field(allow_inf_nan=False, strict=True)]
_Box = Annotated[list[_Edge], Field(min_length=4, max_length=4), AfterValidator(has_area)]
_EACH: dict[str, TypeAdapter[Any]] = {
    "metadata": TypeAdapter(list[_Object | None]),
    "boxes": TypeAdapter(list[Annotated[list[_Box], Field(max_length=MAX_BOXES)] | None]),
}


class MetadataRequest(Strict):
    metadata: Metadata = Field(description="Null removes it.", examples=[{"case": 17}])


def metadata_for_each(fields: Sequence[str], files: int) -> list[dict[str, Any] | None]:
    """One object for all the files, or one for each: in a list, or as a repeated field."""
    values = _values("metadata", fields) or [None]
    if len(values) == 1 and not isinstance(values[0], list):
        return _for_each("metadata", values, 1) * files
    return _for_each("metadata", values[0] if len(values) == 1 else values, files)


def boxes_for_each(fields: Sequence[str], files: int) -> list[list[list[float]] | None]:
    """A list of boxes for each file: in a list, or as a repeated field."""
    if (values := _values("boxes", fields)) in ([], [None]):
        return [None] * files
    if len(values) == 1 and isinstance(values[0], list) and values[0] and all(map(_is_one_files, values[0])):
        values = values[0]
    return _for_each("boxes", values, files)


def _is_one_files(boxes: Any) -> bool:
    return boxes is None or (isinstance(boxes, list) and all(isinstance(box, list) for box in boxes))


def _values(name: str, fields: Sequence[str]) -> list[Any]:
    try:
        return [*map(parsed, fields)]
    except ValueError as error:
        raise PasserbyError(f"{name} {error}") from None


def _for_each(name: str, values: list[Any], files: int) -> list[Any]:
    if len(values) != files:
        raise PasserbyError(f"{name} is given for {len(values)} files, and there are {files}. Use null for none.")
    try:
        return _EACH[name].validate_python(values)
    except ValidationError as error:
        raise PasserbyError(f"{name}.{explain(error)}") from None
