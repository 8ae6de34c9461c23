"""The base of everything that goes into a video's checkpoint."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator


def _written(array: np.ndarray) -> str:
    content = io.BytesIO()
    np.save(content, array)
    return base64.b64encode(content.getvalue()).decode()


def _read(value: Any) -> np.ndarray:
    return np.load(io.BytesIO(base64.b64decode(value))) if isinstance(value, str) else np.asarray(value)


Array = Annotated[np.ndarray, PlainValidator(_read), PlainSerializer(_written, when_used="json")]


class Saved(BaseModel):
    """It comes back from JSON exactly, so that a resumed video gives the same people as an unbroken one."""

    model_config = ConfigDict(
        ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants", extra="forbid"
    )
