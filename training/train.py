"""A whole training run: from a recipe and a data set to a model folder."""

import hashlib
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout

from models.config import ModelConfig, base_models
from models.encoder import Encoder
from models.errors import ConflictError
from models.files import write_whole
from models.folder import CONFIG, ModelFolder
from models.hub import pinned
from models.networks.base import Network, unit
from models.networks.build import build_network, load_network, save_network
from models.networks.person import Person
from models.progress import Report, silent
from models.runtime.eager import EagerRuntime
from models.text import tokenizer_file
from training.batches import Batches
from training.cache import CHUNK, FeatureCache
from training.curves import plot_curves
from training.data.load import check_pictures
from training.data.sample import DataError, Dataset, captioned_people
from training.evaluate import Embedded, captions
from training.hardware import accelerator_for
from training.loop import Figures, Loop
from training.recipe import Recipe
from training.teacher import Teacher
from training.views import Views
from training.vocabulary import learn_vocabulary

WORK = "unfinished"
OWN_DATA = "Trained on the operator's own data. The base models keep their licences."


@dataclass
class Run:
    """Running the same one again after a kill resumes it. `parent` is a trained model to continue from."""

    recipe: Recipe
    dataset: Dataset
    out: Path
    parent: ModelFolder | None = None
    device: str = "auto"
    report: Report = silent
    on_epoch: Callable[[list[Figures]], None] = lambda history: None
    history: list[Figures] = field(default_factory=list, init=False)

    def train(self) -> ModelFolder:
        self._choose_samples()
        self.recipe = self.recipe.changed({"network": self._network_settings()})
        work = self.out / WORK
        if (self.out / CONFIG).exists() and not work.exists():
            raise ConflictError(f"{self.out} already holds a model. Choose another folder.")
        work.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(work / "lock", blocking=False):
                self._claim(work)
                folder = self._run_stages(work)
        except Timeout as error:
            raise ConflictError(f"Another run is training into {self.out}.") from error
        shutil.rmtree(work)
        return folder

    def _choose_samples(self) -> None:
        people = captioned_people(self.dataset.train)
        sharing = self.recipe.augmentation.share_captions
        marks = "rejection" in self.recipe.losses.active()
        self._train = [
            s for s in self.dataset.train if s.captions or (sharing and s.person in people) or (marks and s.wrong)
        ]
        if min(len(people), len(captioned_people(self.dataset.val))) < 2:
            raise DataError(
                "Training needs captions of at least four people: two to learn from and two to validate on."
            )
        check_pictures(self._train + self.dataset.val)

    def _network_settings(self) -> dict[str, object]:
        if self.parent:
            return self.parent.config.network.model_dump()
        return {key: pinned(name) for key, name in base_models(self.recipe.network).items()}

    def _claim(self, work: Path) -> None:
        """Make sure that what lies in the work folder is this run's own."""
        samples = [
            (s.path.resolve(), s.path.stat().st_size, s.person, s.captions) for s in self._train + self.dataset.val
        ]
        parts = (self.recipe.model_dump_json(), samples, self.parent and self.parent.fingerprint)
        identity, claim = hashlib.sha256(repr(parts).encode()).hexdigest(), work / "run"
        if claim.is_file() and claim.read_text() != identity:
            if any(work.glob("*.checkpoint")):
                raise ConflictError(
                    f"{self.out} holds an unfinished run with other settings or data. "
                    f"Repeat its command to resume it, or delete {work} to start afresh."
                )
            shutil.rmtree(work / "cache", ignore_errors=True)
        write_whole(claim, identity.encode())

    def _run_stages(self, work: Path) -> ModelFolder:
        accelerator = accelerator_for(self.device)
        stages = {"training": self.recipe} if self.parent else self.recipe.stages()
        config = self._config()
        weights: dict[str, torch.Tensor] = {}
        for stage, recipe in stages.items():
            torch.manual_seed(recipe.seed)
            network = load_network(self.parent) if self.parent else build_network(recipe.network)
            network.load_state_dict(weights, strict=False)
            network.to(accelerator.device).eval()
            figures = self._run_stage(stage, recipe, network, config, accelerator, work)
            weights = network.own_state()
            accelerator.free_memory()
        write_whole(self.out / "recipe.json", self.recipe.model_dump_json(indent=2).encode())
        return save_network(network, config.model_copy(update={"validation": figures}), self.out)

    def _config(self) -> ModelConfig:
        earlier = self.parent.config if self.parent else None
        # Terms that bind the parent bind what is made from it.
        terms = dict.fromkeys([*(earlier.licence.splitlines() if earlier else ()), self.dataset.terms or OWN_DATA])
        return ModelConfig(
            network=self.recipe.network,
            vocabulary=learn_vocabulary(
                captions(self._train), self.recipe.vocabulary, earlier.vocabulary if earlier else None
            ),
            recipe=self.recipe.name,
            licence="\n".join(terms),
        )

    def _run_stage(
        self, stage: str, recipe: Recipe, network: Network, config: ModelConfig, accelerator: Accelerator, work: Path
    ) -> Figures:
        encoder = Encoder(config, EagerRuntime(network), tokenizer_file(recipe.network))
        cache = FeatureCache(work / "cache", self.report)
        train, val, teacher = Views(self._train, recipe), Views(self.dataset.val, recipe), None
        with accelerator.autocast():
            if network.frozen_blocks and (count := recipe.augmentation.cached_views):
                train, val = train.cached(network, cache, count, "train"), val.cached(network, cache, 1, "val")
            if isinstance(network, Person):
                teacher = Teacher.record(network, train, encoder.reader, cache)
        people = np.unique([sample.person for sample in self._train], return_inverse=True)[1]
        batches = Batches(recipe, train, people, encoder.reader, teacher)
        loop = Loop(network, batches, accelerator, work / f"{stage}.checkpoint")
        earlier = list(self.history)

        @torch.no_grad()
        def validate() -> Figures:
            images, count = [], len(val.samples)
            with accelerator.autocast():
                for start in range(0, count, CHUNK):
                    rows = range(start, min(start + CHUNK, count))
                    images.append(unit(network.image_features(val.stem(network, rows))["embedding"]).cpu().numpy())
                    self.report("validating", rows.stop, count)
                texts = encoder.texts(captions(val.samples))
            return Embedded(val.samples, np.concatenate(images), texts).text_to_image().figures()

        def record() -> None:
            self.history = earlier + [row | {"epoch": row["epoch"] + len(earlier)} for row in loop.state.history]
            write_whole(self.out / "history.json", json.dumps(self.history, indent=2).encode())
            plot_curves(self.history, self.out / "curves.png")
            self.on_epoch(self.history)

        if loop.state.history:
            record()
        loop.run(validate, record, stage, self.report)
        return loop.state.best
