"""Makes a network from its settings, and moves its trained weights to and from a model folder."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from models.config import DualPathSettings, ModelConfig, NetworkSettings, PersonSettings, SiglipSettings
from models.errors import PasserbyError
from models.files import write_whole
from models.folder import CONFIG, WEIGHTS, ModelFolder
from models.networks.base import Network
from models.networks.dual_path import DualPath
from models.networks.person import Person
from models.networks.siglip import Siglip


def build_network(settings: NetworkSettings) -> Network:
    """The base models' weights, with everything else at its starting value."""
    match settings:
        case SiglipSettings():
            return Siglip(settings)
        case PersonSettings():
            return Person(settings)
        case DualPathSettings():
            return DualPath(settings)


def load_network(folder: ModelFolder) -> Network:
    """The folder's network in eval mode. Every tensor must be there and fit."""
    network = build_network(folder.config.network)
    if folder.trained:
        try:
            weights = load_file(folder.weights)
        except SafetensorError as error:
            raise PasserbyError(f"{folder.weights} is damaged: {error}") from error
        shapes = {(name, tensor.shape) for name, tensor in weights.items()}
        if wrong := shapes ^ {(name, tensor.shape) for name, tensor in network.own_state().items()}:
            raise PasserbyError(f"{folder.weights} does not fit {CONFIG}: see the tensor {min(wrong)[0]}.")
        network.load_state_dict(weights, strict=False)
    return network.eval()


def save_network(network: Network, config: ModelConfig, path: Path) -> ModelFolder:
    """Write a model folder. `config.json` comes last, so a folder that has one is whole."""
    parameters = dict(network.named_parameters())
    # Buffers such as variances can pass the range of half precision.
    weights = {
        name: tensor.to("cpu", torch.float16 if name in parameters else None).contiguous()
        for name, tensor in network.own_state().items()
    }
    path.mkdir(parents=True, exist_ok=True)
    for name, content in ((WEIGHTS, save(weights)), (CONFIG, f"{config.model_dump_json(indent=2)}\n".encode())):
        write_whole(path / name, content)
    return ModelFolder.open(path)
