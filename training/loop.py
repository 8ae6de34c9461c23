"""The one training loop."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor
from torch.utils.data import DataLoader

from models.runtime.threads import cores
from models.support.errors import PasserbyError
from models.support.files import write_whole
from models.support.progress import Report
from training.batching.batches import Batch
from training.batching.plan import Example, plan_epoch
from training.distributed import Distributed
from training.objective import Objective
from training.optimiser import WeightAverage, build_optimiser, rate_factor
from training.stages.base import Figures, Stage

CHECKPOINT_SECONDS, MOST_WORKERS = 120, 8
# At the end of an epoch, a checkpoint is written only if saving takes less than this share of the time.
SAVING_SHARE = 0.1


class DivergedError(PasserbyError):
    """The loss stopped being a number."""


@dataclass
class State:
    """With the weights and the optimiser, all that a run needs to go on."""

    step: int = 0
    history: list[Figures] = field(default_factory=list)
    losses: list[Figures] = field(default_factory=list)  # of this epoch's steps
    best: Figures = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    vectors: Tensor | None = None  # of each picture, as last seen
    planned_with: Tensor | None = None  # the same when this epoch began


class Loop:
    def __init__(self, stage: Stage, accelerator: Accelerator, checkpoint: Path) -> None:
        self.state, self._validate = State(), stage.validate
        self._distributed = distributed = Distributed(accelerator.process_index, accelerator.num_processes)
        network, batches = stage.trained, replace(stage.batches, distributed=distributed)
        self._network, self._batches, self._accelerator, self._checkpoint = network, batches, accelerator, checkpoint
        self._recipe = recipe = batches.recipe
        first = self._plan(0)
        self._steps = len(first) * recipe.epochs
        if distributed.size > 1 and min(map(len, first)) < 2 * distributed.size:
            raise PasserbyError(f"A batch has too few pictures for {distributed.size} processes. Raise batch_size.")
        if distributed.size > 1 and accelerator.device.type == "cuda":
            torch.nn.SyncBatchNorm.convert_sync_batchnorm(network)
        example = send_to_device(stage.batches[first[0][:2]], accelerator.device)
        objective = Objective(network, recipe, int(batches.people.max()) + 1, example, distributed)
        self._classifiers = objective.classifiers
        # For its device and precision alone: DistributedDataParallel cannot follow the adversary's turns.
        self._objective = accelerator.prepare_model(objective, evaluation_mode=True)
        self._optimiser = accelerator.prepare_optimizer(build_optimiser(objective, recipe.optimiser))
        self._average = WeightAverage(network, recipe.optimiser.average * self._steps)
        self._saved_at, self._saving_took = time.monotonic(), 0.0
        if checkpoint.is_file():
            self._restore()

    def run(self, on_epoch: Callable[[], None], stage: str, report: Report) -> None:
        """Train to the end, and leave the weights of the best validated epoch in the network."""
        if self.state.history and self._distributed.is_main:
            on_epoch()
        for epoch in range(len(self.state.history), self._recipe.epochs):
            self._objective.train()
            for batch in self._loader(self._plan(epoch)[len(self.state.losses) :]):
                self._step(send_to_device(batch, self._accelerator.device, non_blocking=True))
                if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                    self._save()
                report(stage, self.state.step, self._steps)
            self._close_epoch(epoch + 1)
            if epoch + 1 == self._recipe.epochs or self._saving_took < SAVING_SHARE * (
                time.monotonic() - self._saved_at
            ):
                self._save()
            if self._distributed.is_main:
                on_epoch()
        self._network.load_state_dict(self.state.best_weights, strict=False)
        self._network.eval()

    def _plan(self, epoch: int) -> list[list[Example]]:
        vectors = self.state.planned_with
        return plan_epoch(
            self._batches.views.samples, self._recipe, epoch, None if vectors is None else vectors.numpy()
        )

    def _loader(self, plan: list[list[Example]]) -> DataLoader[Batch]:
        # On a CPU, workers would only take cores from the arithmetic.
        on_gpu = self._accelerator.device.type != "cpu"
        if (workers := self._recipe.workers) is None:
            workers = min(MOST_WORKERS, cores()) if on_gpu else 0
        return DataLoader(self._batches, batch_size=None, sampler=plan, num_workers=workers, pin_memory=on_gpu)

    def _step(self, batch: Batch) -> None:
        state, settings = self.state, self._recipe.optimiser
        torch.manual_seed(
            (self._recipe.seed * self._steps + state.step) * self._distributed.size + self._distributed.rank
        )
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * rate_factor(settings, state.step, self._steps)
        losses, vectors = self._objective(batch, state.step)
        self._accelerator.backward(sum(losses.values()))
        # Reading a loss waits for the GPU, so it is given the backward pass first.
        values = {name: loss.item() for name, loss in losses.items()}
        if broken := [name for name, value in values.items() if not np.isfinite(value)]:
            raise DivergedError(
                f"The {broken[0]} loss is {values[broken[0]]} at step {state.step + 1}, in epoch "
                f"{len(state.history) + 1}, so training stopped. Try a lower optimiser.learning_rate."
            )
        self._distributed.average(self._objective.parameters())
        if settings.clip:
            self._accelerator.clip_grad_norm_(self._objective.parameters(), settings.clip)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._average.update(state.step)
        state.step += 1
        state.losses.append(values)
        if self._recipe.lookalikes > 1:
            if state.vectors is None:
                state.vectors = torch.zeros(len(self._batches.people), vectors.shape[1])
            state.vectors[batch.samples.cpu()] = vectors.cpu()

    def _close_epoch(self, epoch: int) -> None:
        state = self.state
        means = {f"loss_{name}": float(np.mean([step[name] for step in state.losses])) for name in state.losses[0]}
        record: Figures = {"epoch": epoch, "loss": sum(means.values()), **means}
        if (self._recipe.epochs - epoch) % self._recipe.validate_every == 0:
            self._network.eval()
            with self._average.applied():
                figures = self._validate()
                # mAP counts every hit, so it is far steadier than Rank-1 on a small split.
                if not state.best or figures["map"] >= state.best["map"]:
                    state.best = figures
                    state.best_weights = {name: t.cpu().clone() for name, t in self._network.own_state().items()}
            record |= figures
        state.history.append(record)
        state.losses = []
        state.planned_with = None if state.vectors is None else state.vectors.clone()

    def _save(self) -> None:
        if not self._distributed.is_main:
            return
        started, content = time.monotonic(), io.BytesIO()
        parts = {"network": self._network.own_state(), "optimiser": self._optimiser.state_dict()}
        parts |= {"classifiers": self._classifiers.state_dict()}
        torch.save(parts | {"average": self._average.weights, "state": vars(self.state)}, content)
        write_whole(self._checkpoint, content.getvalue())
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - started

    def _restore(self) -> None:
        saved: dict[str, Any] = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
        self._network.load_state_dict(saved["network"], strict=False)
        self._classifiers.load_state_dict(saved["classifiers"])
        self._optimiser.load_state_dict(saved["optimiser"])
        for average, stored in zip(self._average.weights, saved["average"], strict=True):
            average.copy_(stored)
        self.state = State(**saved["state"])
