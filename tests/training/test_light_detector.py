"""Training the light detector, on drawn people."""

import numpy as np
import pytest
import torch
from PIL import Image

from models.detection.boxes import overlap
from models.detection.light_network import decoded
from models.support.errors import PasserbyError
from models.support.progress import silent
from training.data.sample import DataError
from training.detector import train
from training.detector.loss import detection_loss
from training.detector.mosaics import MosaicMaker, Mosaics
from training.detector.photos import read_photos


def labelled(folder, labels="0 0.25 0.5 0.1 0.6\n"):
    """One dark photo, with a bright block where that line says."""
    for kind in ("images", "labels"):
        (folder / kind / "train").mkdir(parents=True)
    photo = Image.new("RGB", (400, 200), (10, 10, 10))
    photo.paste((255, 255, 255), (80, 40, 120, 160))
    photo.save(folder / "images/train/a.png")
    (folder / "labels/train/a.txt").write_bytes(labels.encode())
    return [folder]


@pytest.mark.parametrize("text", ["0 .25 .5 .1 .6", "\ufeff\r\n0.0\t0.25  0.5 0.1 0.6 \r\n7 0.5 0.5 1 1\r\n\r\n"])
def test_labels_give_the_corners_of_people_alone(tmp_path, text):
    (photo,) = read_photos(labelled(tmp_path, text))
    assert photo.boxes.tolist() == [pytest.approx([80, 40, 120, 160])]


@pytest.mark.parametrize("text", ["0,0.25,0.5,0.1,0.6", "0 100 100 40 120", "0 0.25 0.5", "0 nan 0.5 0.1 0.6"])
def test_labels_in_another_form_are_refused_by_name(tmp_path, text):
    with pytest.raises(DataError, match=r"a\.txt"):
        list(read_photos(labelled(tmp_path, text)))


@pytest.mark.parametrize("step", range(6))
def test_a_mosaics_boxes_lie_on_its_people(tmp_path, step):
    batch = MosaicMaker(list(read_photos(labelled(tmp_path)))).batch(step)
    assert sum(map(len, batch.people))
    for pixels, people, ignored in zip(*batch, strict=True):
        bright, boxed = pixels.float().mean(dim=-1) > 110, torch.zeros(pixels.shape[:2], dtype=torch.bool)
        for left, top, right, bottom in people.round().int().tolist():
            assert bright[top:bottom, left:right].float().mean() > 0.6
        for left, top, right, bottom in torch.cat([people, ignored]).round().int().tolist():
            boxed[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3] = True
        assert not bright[~boxed].any()


def test_the_loss_leads_cells_to_each_person_and_leaves_the_ignored_alone():
    people = torch.tensor([[8.0, 10, 30, 70], [24, 20, 50, 90]])
    batch = Mosaics(torch.empty(0), [people], [torch.tensor([[80.0, 0, 96, 16]])])
    outputs = torch.zeros(1, 5, 12, 12, requires_grad=True)
    optimiser = torch.optim.Adam([outputs], 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        detection_loss(outputs, batch).backward()
        optimiser.step()
    (logits,), (boxes,), _ = decoded(outputs.detach())
    fits = np.array([[overlap(box, person) for person in people.tolist()] for box in boxes[logits > 0.5].tolist()])
    assert (fits.max(axis=0) > 0.9).all() and (fits.max(axis=1) > 0.8).all()
    assert not outputs[0, :, :2, 10:].any()


@pytest.mark.slow
def test_an_interrupted_run_ends_with_the_same_weights_and_replaces_no_file(tmp_path, monkeypatch):
    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "_CHECKPOINT_STEPS", 1)
    folders, whole, broken = labelled(tmp_path / "photos"), tmp_path / "out/whole", tmp_path / "out/broken"
    train.train_light_detector(folders, whole, 2, "cpu", silent)
    with pytest.raises(KeyboardInterrupt):
        train.train_light_detector(folders, broken, 2, "cpu", interrupt)
    steps = []
    train.train_light_detector(folders, broken, 2, "cpu", lambda _, done, __: steps.append(done))
    assert steps == [2] and whole.read_bytes() == broken.read_bytes()
    assert sorted(whole.parent.iterdir()) == [broken, whole]
    with pytest.raises(PasserbyError, match="exists"):
        train.train_light_detector(folders, whole, 2, "cpu", silent)
