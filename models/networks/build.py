"""Makes networks and heads from their settings, and moves trained weights to and from a model folder."""

from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from models.config import (
    CmpmCmpcSettings,
    DualPathSettings,
    ModelConfig,
    NetworkSettings,
    PersonSettings,
    PublishedSettings,
    SiglipSettings,
)
from models.folder import CONFIG, PROJECTOR, RERANKER, WEIGHTS, ModelFolder
from models.networks.acmr import Acmr
from models.networks.base import Network, TwoTower
from models.networks.cmpm_cmpc import CmpmCmpc
from models.networks.dual_path import DualPath
from models.networks.imram import Imram
from models.networks.person import LatentPerson, LexiconPerson
from models.networks.published import FAMILIES
from models.networks.siglip import Siglip
from models.support.errors import PasserbyError
from models.support.files import write_whole

Module = TypeVar("Module", bound=TwoTower)


def build_network(settings: NetworkSettings) -> Network:
    """The base models' weights, with everything else at its starting value."""
    match settings:
        case SiglipSettings():
            return Siglip(settings)
        case PublishedSettings():
            return FAMILIES[settings.family](settings)
        case PersonSettings():
            return LatentPerson(settings) if settings.text_tower else LexiconPerson(settings)
        case DualPathSettings():
            return DualPath(settings)
        case CmpmCmpcSettings():
            return CmpmCmpc(settings)


def load_network(folder: ModelFolder) -> Network:
    """The folder's network in eval mode, without its heads."""
    network = build_network(folder.config.network)
    return _load_weights(network, folder) if folder.trained else network.eval()


def load_heads(folder: ModelFolder, network: Network) -> list[TwoTower]:
    config, heads = folder.config, list[TwoTower]()
    if config.projector:
        heads.append(_load_weights(Acmr(config.projector, network), folder))
    if config.reranker:
        heads.append(_load_weights(Imram(config.reranker.network, network, config), folder))
    return heads


def file_of(module: TwoTower) -> str:
    return PROJECTOR if isinstance(module, Acmr) else RERANKER if isinstance(module, Imram) else WEIGHTS


def _load_weights(module: Module, folder: ModelFolder) -> Module:
    """Every tensor must be there and fit."""
    file = folder.path / file_of(module)
    try:
        weights = load_file(file)
    except SafetensorError as error:
        raise PasserbyError(f"{file} is damaged: {error}") from error
    shapes = {(name, tensor.shape) for name, tensor in weights.items()}
    if wrong := shapes ^ {(name, tensor.shape) for name, tensor in module.own_state().items()}:
        raise PasserbyError(f"{file} does not fit {CONFIG}: see the tensor {min(wrong)[0]}.")
    module.load_state_dict(weights, strict=False)
    return module.eval()


def save_network(module: TwoTower, config: ModelConfig, path: Path) -> ModelFolder:
    """Write a network or a head to a model folder. `config.json` comes last, so a folder that has one is whole."""
    parameters = dict(module.named_parameters())
    # Rows of statistics, such as variances, can pass the range of half precision.
    weights = {
        name: tensor.to("cpu", torch.float16 if name in parameters or tensor.ndim > 1 else None).contiguous()
        for name, tensor in module.own_state().items()
    }
    path.mkdir(parents=True, exist_ok=True)
    write_whole(path / file_of(module), save(weights))
    write_whole(path / CONFIG, f"{config.model_dump_json(indent=2)}\n".encode())
    return ModelFolder.open(path)
