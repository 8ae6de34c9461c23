"""A model is a folder: `config.json`, and `weights.safetensors` with what training changed."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from models.config import ModelConfig
from models.support.errors import NotFoundError, PasserbyError, explain
from models.support.files import write_whole

CONFIG = "config.json"
WEIGHTS, PROJECTOR, RERANKER = "weights.safetensors", "projector.safetensors", "reranker.safetensors"
CALIBRATION = "calibration.safetensors"
# In the order of writing: a folder that has the last is whole.
FILES = (WEIGHTS, PROJECTOR, RERANKER, CALIBRATION, CONFIG)
SHIPPED = Path(__file__).parent / "shipped"
DEFAULT_MODEL = "person"


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{CONFIG}"))


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    config: ModelConfig

    @classmethod
    def open(cls, name_or_path: str | Path) -> Self:
        """A shipped model by its name, or any model by its folder."""
        path = SHIPPED / name_or_path if name_or_path in shipped_names() else Path(name_or_path).expanduser()
        if not (path / CONFIG).is_file():
            raise NotFoundError(
                f"'{name_or_path}' is neither a model's name ({', '.join(shipped_names())}) "
                f"nor a folder with a {CONFIG}."
            )
        try:
            config = ModelConfig.model_validate_json((path / CONFIG).read_bytes())
        except ValidationError as error:
            raise PasserbyError(f"{path / CONFIG} does not describe a Passerby model: {explain(error)}") from error
        folder = cls(path.resolve(), config)
        for name in folder.weight_files:
            if not (folder.path / name).is_file():
                raise PasserbyError(f"{folder.path / name} is missing.")
        return folder

    @property
    def trained(self) -> bool:
        """Whether it has weights of its own, beside its base model's."""
        return self.config.network.architecture not in ("siglip", "published")

    @property
    def weight_files(self) -> list[str]:
        parts = {WEIGHTS: self.trained, PROJECTOR: self.config.projector, RERANKER: self.config.reranker}
        parts[CALIBRATION] = self.config.calibrated
        return [name for name, present in parts.items() if present]

    def copy_weights(self, target: Path, but: str = "") -> None:
        for name in set(self.weight_files) - {but}:
            write_whole(target / name, (self.path / name).read_bytes())

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that decides a vector or a score, and nothing that only describes the model."""
        # Settings left out of the file are left out here, so that adding one changes no fingerprint.
        decisive = {"network", "vocabulary", "projector", "reranker"}
        digest = hashlib.sha256(self.config.model_dump_json(include=decisive, exclude_unset=True).encode())
        for name in self.weight_files:
            digest.update((self.path / name).read_bytes())
        return digest.hexdigest()[:16]
