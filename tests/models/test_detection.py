import json

import cv2
import numpy as np
import pytest
import torch
import transformers

from models.detection.boxes import Found
from models.detection.detector import FAINT, NetworkDetector
from models.detection.pretrained import PretrainedDetector
from models.detection.regions import Region, resized, search
from models.runtime.eager import run_tower
from models.support.errors import UnavailableError

LABELS = {"id2label": {0: "cone", 1: "Person"}, "label2id": {"cone": 0, "Person": 1}}


def tiny_detector(family, folder):
    """Random weights, saved as transformers saves them."""
    torch.manual_seed(0)
    if family == "yolos":
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
        config = transformers.YolosConfig(image_size=[64, 96], num_detection_tokens=5, **sizes, **LABELS)
        preprocessing = {"size": {"shortest_edge": 64}}
    else:
        backbone = transformers.RTDetrResNetConfig(
            embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
        )
        sizes = dict.fromkeys(("d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim"), 32)
        sizes |= {"encoder_in_channels": [8] * 3, "decoder_in_channels": [32] * 3, "decoder_layers": 2}
        config = transformers.RTDetrV2Config(backbone_config=backbone, num_queries=5, **sizes, **LABELS)
        preprocessing = {"size": {"height": 64, "width": 64}, "do_normalize": False}
    model = transformers.AutoModelForObjectDetection.from_config(config)
    # The library's own small weights give every place the same score, and ties are broken in any order.
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return str(folder)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["yolos", "rt_detr_v2"])
def test_another_detector_gives_the_same_compiled_as_in_batches(family, tmp_path):
    name, rng, batches = tiny_detector(family, tmp_path / family), np.random.default_rng(0), []
    pictures = [rng.integers(0, 255, (height, 320, 3), dtype=np.uint8) for height in (256, 288, 256)]
    tower = PretrainedDetector(name).tower()
    batched = NetworkDetector(lambda pixels: batches.append(len(pixels)) or run_tower(tower, "cpu", pixels), batch=8)
    compiled = NetworkDetector.load(name, tmp_path / "cache", "cpu")
    for ours, theirs in zip(compiled.detect(pictures), batched.detect(pictures), strict=True):
        assert ours and min(found.confidence for found in ours) >= FAINT
        assert [found.confidence for found in ours] == pytest.approx([found.confidence for found in theirs], abs=1e-3)
    assert batches == [2, 1]


def test_a_detector_that_cannot_be_had_is_unavailable(tmp_path):
    with pytest.raises(UnavailableError, match="is missing"):
        NetworkDetector.load(str(tmp_path / "nothing"), tmp_path, "cpu")


class WhiteShapes:
    """Finds white rectangles, so that where they are is known exactly."""

    inputs = 0

    def detect(self, pictures):
        self.inputs += len(pictures)
        shapes = [cv2.connectedComponentsWithStats((p[..., 0] > 160).view(np.uint8))[2][1:].tolist() for p in pictures]
        return [[Found((x, y, x + w, y + h), 0.99) for x, y, w, h, _ in stats] for stats in shapes]


@pytest.mark.parametrize("seed", range(5))
def test_parts_of_many_pictures_share_an_input_and_boxes_come_back_to_their_own(seed):
    rng, pictures, regions, truth = np.random.default_rng(seed), [], [], []
    for number in range(12):
        (left, top), height = rng.integers(30, 300, 2).tolist(), int(rng.integers(50, 200))
        truth.append((left, top, left + height // 3, top + height))
        pictures.append(np.full((540, 480, 3), 60, np.uint8))
        pictures[-1][top : top + height, left : left + height // 3] = 255
        regions.append(Region(number, tuple(np.add(truth[-1], (-20, -20, 20, 20)).tolist()), 80 / height))
    found = search(detector := WhiteShapes(), pictures, regions)
    assert detector.inputs == 1
    for (person,), box in zip(found, truth, strict=True):
        assert person.box == pytest.approx(box, abs=2) and not person.cut


@pytest.mark.parametrize("seed", range(10))
def test_a_resized_picture_keeps_its_shapes_in_place_and_averages_its_grain(seed):
    rng = np.random.default_rng(seed)
    (height, width), size = rng.integers(600, 1100, 2), tuple(rng.integers(40, 140, 2).tolist())
    picture = rng.integers(0, 100, (height, width, 3), np.uint8)
    picture[height // 2 :, width // 2 :] = 255
    small, (x, y) = resized(picture, size), np.floor_divide(size, 2)
    assert small.shape == (size[1], size[0], 3) and (small[y + 2 :, x + 2 :] == 255).all()
    assert small[: y - 1].std() < 8 and small[:, : x - 1].std() < 8
