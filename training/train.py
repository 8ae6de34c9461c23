"""A whole training run: from a recipe and a data set to a model folder."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout

from models.calibration import Calibration
from models.config import HeadSettings, ModelConfig, base_models
from models.folder import CALIBRATION, CONFIG, DEFAULT_MODEL, ModelFolder
from models.hub import pinned
from models.networks.build import build_network, file_of, load_network, save_network
from models.networks.person import Person
from models.support.errors import ConflictError, PasserbyError
from models.support.files import write_whole
from models.support.progress import Report, silent
from models.wording.sensitive import without_sensitive
from training.batching.cache import FeatureCache
from training.calibration.trials import TYPICAL, calibrate
from training.data.darkness import mostly_dark
from training.data.load import check_pictures
from training.data.sample import DataError, Dataset, captioned_people
from training.evaluation.curves import plot_curves
from training.evaluation.protocol import captions
from training.hardware import accelerator_for, rows_at_once
from training.loop import Loop
from training.recipe import Recipe
from training.stages.base import Figures, Stage, StageInputs
from training.stages.head import head_stage, with_head
from training.stages.network import network_stage
from training.stages.polish import polish_stage
from training.stages.vocabulary import learn_vocabulary

WORK = "unfinished"
OWN_DATA = "Trained on the operator's own data. The base models keep their licences."


@dataclass
class Run:
    """Running the same one again after a kill resumes it.

    `parent` is a model to continue from, or to put a head on. `cache` keeps frozen features for later runs, which
    must have the same data and frozen layers.
    """

    recipe: Recipe
    dataset: Dataset
    out: Path
    parent: ModelFolder | None = None
    device: str = "auto"
    report: Report = silent
    on_epoch: Callable[[list[Figures]], None] = lambda history: None
    cache: Path | None = None
    history: list[Figures] = field(default_factory=list, init=False)

    def train(self) -> ModelFolder:
        if isinstance(self.recipe.network, HeadSettings):
            self.parent = self.parent or ModelFolder.open(DEFAULT_MODEL)
        else:
            self.recipe = self.recipe.changed({"network": self._network_settings()})
        self._choose_samples()
        if self.recipe.network.architecture == "person" and mostly_dark(self._train):
            self.recipe = self.recipe.changed({"network": {"brighten": True}})
        work, accelerator = self.out / WORK, accelerator_for(self.device)
        if (self.out / CONFIG).exists() and not work.exists():
            raise ConflictError(f"{self.out} already holds a model. Choose another folder.")
        with self._claimed(work) if accelerator.is_main_process else nullcontext():
            stage, figures = self._run_stages(work, accelerator)
            accelerator.wait_for_everyone()
            if accelerator.is_main_process:
                self._save(stage, figures)
        accelerator.wait_for_everyone()
        return ModelFolder.open(self.out)

    @contextmanager
    def _claimed(self, work: Path) -> Iterator[None]:
        work.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(work / "lock", blocking=False):
                self._claim(work)
                yield
        except Timeout as error:
            raise ConflictError(f"Another run is training into {self.out}.") from error
        shutil.rmtree(work)

    def _choose_samples(self) -> None:
        people = captioned_people(self.dataset.train)
        marks = "rejection" in self.recipe.losses.active()
        self._train = [
            replace(sample, captions=tuple(without_sensitive(caption) for caption in sample.captions))
            for sample in self.dataset.train
            if sample.person in people or (marks and sample.wrong)
        ]
        if min(len(people), len(captioned_people(self.dataset.val))) < 2:
            raise DataError(
                "Training needs captions of at least four people: two to learn from and two to validate on."
            )
        check_pictures([sample.path for sample in self._train + self.dataset.val] + self.dataset.photos)

    def _network_settings(self) -> dict[str, object]:
        if self.parent and (self.parent.config.network.architecture, self.recipe.network.architecture) == (
            "siglip",
            "person",
        ):
            backbone, self.parent = base_models(self.parent.config.network), None
            return {key: pinned(name) for key, name in backbone.items()}
        if self.parent:
            if (theirs := self.parent.config.network.architecture) != self.recipe.network.architecture:
                raise PasserbyError(f"The recipe {self.recipe.name} cannot continue from a {theirs} model.")
            return self.parent.config.network.model_dump()
        return {key: pinned(name) for key, name in base_models(self.recipe.network).items()}

    def _claim(self, work: Path) -> None:
        """Make sure that what lies in the work folder is this run's own."""
        samples = [
            (s.path.resolve(), s.path.stat().st_size, s.person, s.captions) for s in self._train + self.dataset.val
        ]
        parts = (self.recipe.model_dump_json(), samples, self.dataset.photos, self.parent and self.parent.fingerprint)
        identity, claim = hashlib.sha256(repr(parts).encode()).hexdigest(), work / "run"
        if claim.is_file() and claim.read_text() != identity:
            if any(work.glob("*.checkpoint")):
                raise ConflictError(
                    f"{self.out} holds an unfinished run with other settings or data. "
                    f"Repeat its command to resume it, or delete {work} to start afresh."
                )
            shutil.rmtree(work / "cache", ignore_errors=True)
        write_whole(claim, identity.encode())

    def _run_stages(self, work: Path, accelerator: Accelerator) -> tuple[Stage, Figures]:
        cache = FeatureCache(self.cache or work / "cache", self.report, rows_at_once(accelerator.device))
        weights: dict[str, torch.Tensor] = {}
        for name, recipe in self.recipe.stages(continuing=bool(self.parent)).items():
            torch.manual_seed(recipe.seed)
            # The others then find the cache filled.
            with accelerator.main_process_first():
                stage = self._stage(
                    StageInputs(
                        recipe, self._train, self.dataset.val, self.dataset.photos, accelerator, cache, self.report
                    ),
                    weights,
                )
            figures = self._run_stage(name, Loop(stage, accelerator, work / f"{name}.checkpoint"))
            weights = stage.result.own_state()
            accelerator.free_memory()
        return stage, figures

    def _save(self, stage: Stage, figures: Figures) -> None:
        write_whole(self.out / "recipe.json", self.recipe.model_dump_json(indent=2).encode())
        config = self._config()
        if isinstance(self.recipe.network, HeadSettings):
            config = with_head(config, self.recipe.network, figures)
        if self.parent:
            replace(self.parent, config=config).copy_weights(self.out, but=file_of(stage.result))
        figures = {name: value for name, value in figures.items() if not name.startswith("blend_")}
        self._calibration(stage).save(self.out / CALIBRATION)
        save_network(stage.result, config.model_copy(update={"validation": figures, "calibrated": True}), self.out)

    def _calibration(self, stage: Stage) -> Calibration:
        val, spaced = self.dataset.val, range(0, len(self._train), len(self._train) // TYPICAL + 1)
        self.report("calibrating", 0, 1)
        images, others = stage.image_vectors("val", range(len(val))), stage.image_vectors("train", spaced)
        return calibrate(stage.encoder, val, images, others, captions(self._train))

    def _stage(self, inputs: StageInputs, weights: dict[str, torch.Tensor]) -> Stage:
        settings = inputs.recipe.network
        if isinstance(settings, HeadSettings):
            assert self.parent
            return head_stage(inputs, settings, self.parent)
        network = load_network(self.parent) if self.parent else build_network(settings)
        network.load_state_dict(weights, strict=False)
        if self.parent and inputs.recipe.hold:
            network.hold()
        config = self._config().model_copy(update={"network": settings, "reranker": None})
        network.to(inputs.accelerator.device).eval()
        if "gallery" in inputs.recipe.losses.active():
            assert isinstance(network, Person)
            return polish_stage(inputs, network, config)
        return network_stage(inputs, network, config)

    def _config(self) -> ModelConfig:
        earlier, settings = self.parent.config if self.parent else None, self.recipe.network
        # Terms that bind the parent bind what is made from it.
        terms = dict.fromkeys([*(earlier.licence.splitlines() if earlier else ()), self.dataset.terms or OWN_DATA])
        made = {"recipe": self.recipe.name, "licence": "\n".join(terms)}
        if isinstance(settings, HeadSettings):
            assert earlier
            return earlier.model_copy(update=made)
        vocabulary = learn_vocabulary(
            captions(self._train), self.recipe.vocabulary, earlier.vocabulary if earlier else None
        )
        # A network that is only tuned further keeps its re-ranker, so that searches that ask for one go on working.
        reranker = earlier.reranker if earlier and not earlier.projector else None
        return ModelConfig(network=settings, vocabulary=vocabulary, reranker=reranker, **made)

    def _run_stage(self, name: str, loop: Loop) -> Figures:
        earlier = list(self.history)

        def record() -> None:
            self.history = earlier + [row | {"epoch": row["epoch"] + len(earlier)} for row in loop.state.history]
            write_whole(self.out / "history.json", json.dumps(self.history, indent=2).encode())
            plot_curves(self.history, self.out / "curves.png")
            self.on_epoch(self.history)

        loop.run(record, name, self.report)
        return dict(loop.state.best)
