"""The projectors of ACMR (Wang et al., ACM MM 2017), over the vectors of a finished network."""

import torch
from torch import Tensor, nn

from models.config import AcmrSettings
from models.networks.base import Features, Network, Tower, TwoTower, unit


class Acmr(TwoTower):
    """Both stems are the network's unit vectors, `[n, d]`."""

    def __init__(self, settings: AcmrSettings, network: Network) -> None:
        super().__init__()
        self._inputs = network.example[0].shape[1]
        self.image, self.text = (
            nn.Sequential(nn.Linear(self._inputs, width), nn.Tanh(), nn.Linear(width, settings.dimension), nn.Tanh())
            for width in (settings.image_width, settings.text_width)
        )

    def image_features(self, stem: Tensor) -> Features:
        return {"embedding": self._project(self.image, stem)}

    def text_features(self, ids: Tensor, stem: Tensor, mask: Tensor) -> Features:
        return {"embedding": self._project(self.text, stem)}

    def towers(self) -> dict[str, Tower]:
        inputs = ((torch.zeros(2, self._inputs), (0,)),)
        return {
            "project_image": Tower(lambda vectors: (unit(self._project(self.image, vectors)),), inputs),
            "project_text": Tower(lambda vectors: (unit(self._project(self.text, vectors)),), inputs),
        }

    def _project(self, projector: nn.Module, vectors: Tensor) -> Tensor:
        # A layer's starting weights expect values of about 1.
        return projector(vectors * self._inputs**0.5)
