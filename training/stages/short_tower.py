"""Teaches the short form of the text tower to answer as the published one does, before a lexicon model is trained."""

from collections.abc import Sequence

import torch
from torch import Tensor

from models.networks.person import LexiconPerson
from models.support.progress import Report
from models.text import pad
from training.losses.distil import imitation
from training.losses.settings import LessonSettings

_EPOCHS, _RATE, _WARMUP, _CLIP = 2, 1.5e-3, 0.05, 1.0


@torch.enable_grad()
def teach_short_tower(
    network: LexiconPerson,
    texts: Sequence[list[int]],
    answers: Tensor,
    pictures: Tensor,
    settings: LessonSettings,
    report: Report,
) -> None:
    """`answers` `[n, d]` are the published tower's for the `texts`, and `pictures` `[m, d]` are general parts."""
    assert network.short_tower
    learning = [part.requires_grad_(True) for part in network.short_tower.taught]
    # Texts of like length go together, so that little of the work is padding.
    lengths, generator = torch.tensor([len(text) for text in texts]), torch.Generator().manual_seed(0)
    batches = []
    for _ in range(_EPOCHS):
        alike = (lengths + 4 * torch.rand(len(texts), generator=generator)).argsort()
        epoch = alike.tensor_split(max(len(texts) // settings.batch_size, 1))
        batches += [epoch[number] for number in torch.randperm(len(epoch), generator=generator)]
    optimiser = torch.optim.Adam(learning)
    for step, rows in enumerate(batches):
        report("teaching the short text tower", step, len(batches))
        done = (step + 0.5) / len(batches)
        optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARMUP, 1 - done)
        padded = pad([texts[row] for row in rows], int(lengths[rows].max()))
        ids, mask = (torch.from_numpy(array).to(answers.device) for array in padded)
        general = network.short_text(network.look_up(ids), mask)
        with torch.autocast(answers.device.type, enabled=False):
            imitation(general, answers[rows], pictures, settings.drift, settings.scores).backward()
        torch.nn.utils.clip_grad_norm_(learning, _CLIP)
        optimiser.step()
        optimiser.zero_grad()
        # The caller's autocast would go on using its copies of the weights from before the step.
        torch.clear_autocast_cache()
    for part in learning:
        part.requires_grad_(False)
