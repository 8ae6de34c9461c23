import json

import pytest

from training.batching.plan import plan_epoch
from training.data.load import load_dataset
from training.data.sample import DataError
from training.recipe import load_recipe


@pytest.fixture
def folder(tmp_path):
    rows = [
        {"split": "train", "id": 1, "file_path": "1a.jpg", "captions": ["red coat"]},
        {"split": "val", "id": 3, "file_path": "3a.jpg", "captions": ["green hat"]},
    ]
    (tmp_path / "reid_raw.json").write_text(json.dumps(rows))
    (tmp_path / "train_identities.csv").write_text("file_path,id\n1a.jpg,1\n1b.jpg,1\n2a.jpg,2\n2b.jpg,2\n3b.jpg,3\n")
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        'id,caption\n1,"crimson coat, long"\n2,blue bag\n',
        "\ufeffPerson captions\r\n\r\nID;Caption\r\n001;crimson coat, long\r\n;\r\n2.0; blue bag\r\n",
    ],
)
def test_every_picture_of_a_person_learns_from_their_caption(folder, text):
    (folder / "train_person_captions.csv").write_bytes(text.encode())
    dataset = load_dataset(folder)
    examples = [example for batch in plan_epoch(dataset.train, load_recipe("dual-path"), 0, None) for example in batch]
    assert {dataset.train[example.sample].path.name: example.captions for example in examples} == {
        "1a.jpg": ("red coat",),
        "1b.jpg": ("crimson coat, long",),
        "2a.jpg": ("blue bag",),
        "2b.jpg": ("blue bag",),
    }


def test_a_caption_of_nobody_is_refused(folder):
    (folder / "train_person_captions.csv").write_text("id,caption\n3,green hat\n")
    with pytest.raises(DataError, match="person 3, who has no training picture"):
        load_dataset(folder)
