import csv
import io
import json
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.data.load import default_split, load_dataset, load_split
from training.data.sample import DataError
from training.data.table import Row, read_rows
from training.drawn.dataset import draw_dataset

CLEAN = 'image,caption,person\na/1.jpg,"red coat, blue bag",7\na/1.jpg,café shirt,7\n2.jpg,grey hoodie,Ab\n'
ROWS = [
    Row("a/1.jpg", ("red coat, blue bag", "café shirt"), "7", "train"),
    Row("2.jpg", ("grey hoodie",), "ab", "train"),
]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"```csv\n{CLEAN}```\n",
        "Labels, March\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("image,caption,person", " Image , CAPTION,Person ID,"),
        CLEAN.replace("a/1", ".\\a\\1").replace('",7', '",007').replace("t,7", "t,7.0"),
        "sep=;\nimage;caption;person\na/1.jpg;red coat, blue bag;7\na/1.jpg;café shirt;\n2.jpg;grey  hoodie;AB\n",
        "person\tfile\tcaption 1\tcaption 2\n7\ta/1.jpg\tred coat, blue bag\tcafé shirt\nab\t2.jpg\tgrey hoodie\n",
        "image\tno\tcaption\tpid\na/1.jpg\t\tred coat, blue bag\t7\na/1.jpg\t\tcafé shirt\n2.jpg\tx\tgrey hoodie\tab",
    ],
)
def test_csv_as_people_save_it(text):
    assert read_rows(text.encode(), "labels.csv") == ROWS


@pytest.mark.parametrize("blank", ["", "NaN", "N/A", "#N/A", "#DIV/0!", "unknown", "-", "?", "-1"])
def test_an_unknown_person_is_nobody(blank):
    assert read_rows(f"image,caption,person\na.jpg,x,{blank}".encode(), "x.csv")[0].person == ""


def test_json_lines():
    text = '{"image": "a/1.jpg", "captions": ["red coat, blue bag", "café shirt"], "person": 7}\n\n'
    assert (
        read_rows((text + '{"Image": "2.jpg", "caption": "grey hoodie", "person": "ab"}').encode(), "L.JSONL") == ROWS
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 3: this is not UTF-8"),
        (b"a.jpg,red coat\n", "needs a heading row"),
        (b"image,caption\na.jpg,red coat, blue bag\n", "line 2: there are more cells"),
        (b'image,caption\na.jpg,"red coat\nb.jpg,blue bag\n', "line 2: a quote is opened"),
        (b"image,caption\n,red coat\n", "line 2: no image"),
        (b"image,caption,person\na.jpg,x,1\na.jpg,y,2\n", "line 3: an earlier line"),
        (b"image,caption,split\na.jpg,x,later\n", "'later' is not train"),
        (b"image,caption\n", "no rows"),
    ],
)
def test_what_is_ambiguous_is_named(content, message):
    with pytest.raises(DataError, match=message):
        read_rows(content, "labels.csv")


@given(
    st.lists(st.text("ab ,;|'\"é=\n", min_size=1).filter(str.strip), min_size=1, max_size=5), st.sampled_from(",;\t|")
)
def test_any_caption_survives_a_spreadsheet(captions, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows(
        [("image", "caption"), *((f"{i}.jpg", c) for i, c in enumerate(captions))]
    )
    assert [row.captions for row in read_rows(file.getvalue().encode(), "x.csv")] == [
        (" ".join(c.split()),) for c in captions
    ]


@given(st.binary(max_size=60), st.sampled_from(["x.csv", "x.jsonl"]))
def test_any_bytes_give_rows_or_a_message(tail, name):
    try:
        assert read_rows(b"image,caption\n" * name.endswith("csv") + tail, name)
    except DataError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("name", "key", "splits"),
    [
        ("reid_raw.json", "file_path", {1: "train", 2: "train", 3: "val", 4: "test"}),
        ("caption_all.json", "file_path", {1: None, 11003: None, 11004: None, 12004: None}),
        ("data_captions.json", "img_path", {0: "train", 1: "train", 2: "val", 3: "test"}),
    ],
)
def test_published_layouts(tmp_path, name, key, splits):
    rows = [
        {"id": i, key: f"c/{i}.jpg", "captions": list("xyz")} | ({"split": s} if s else {}) for i, s in splits.items()
    ]
    (tmp_path / name).write_text(json.dumps(rows))
    dataset, people = load_dataset(tmp_path), [str(number) for number in splits]
    found = [[sample.person for sample in split] for split in (dataset.train, dataset.val, dataset.test)]
    assert found == [people[:2], people[2:3], people[3:]]
    assert dataset.val[0].path == tmp_path / "imgs" / "c" / f"{people[2]}.jpg"
    assert dataset.val[0].captions == ("x", "y", "z") and "non-commercial" in dataset.terms


@pytest.mark.parametrize("name", ["ICFG-PEDES.json", "ICFG_PEDES.json"])
def test_without_val_whole_people_are_held_out_and_test_is_left_alone(tmp_path, name):
    rows = [
        {"id": i // 3, "file_path": f"{i}.jpg", "captions": ["x"], "split": "train" if i < 120 else "test"}
        for i in range(150)
    ]
    (tmp_path / name).write_text(json.dumps(rows))
    dataset = load_dataset(tmp_path)
    assert (len(dataset.train), len(dataset.val), len(dataset.test)) == (108, 12, 30)
    assert not {sample.person for sample in dataset.train} & {sample.person for sample in dataset.val}


def test_letter_case_of_a_file_name_does_not_matter(tmp_path, pictures):
    shutil.copy(pictures[0], tmp_path / "IMG_1.JPG")
    (tmp_path / "labels.csv").write_text("image,caption,split\nimg_1.jpg,red coat,val\n")
    assert load_split(tmp_path, "val")[0].path == tmp_path / "IMG_1.JPG"


def test_drawn_people_follow_the_seed(tmp_path):
    def drawn(name, seed):
        draw_dataset(tmp_path / name, 2, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).iterdir())]

    assert drawn("a", 5) == drawn("b", 5) != drawn("c", 6)


@pytest.mark.parametrize(
    "rows",
    ["".join(f"a.jpg,caption {n}\n" for n in range(16_000)), 'a.jpg,"x' + "\r" * 100_000 + 'y"'],
    ids=["rows", "cell"],
)
def test_a_file_about_one_picture_is_read_in_linear_time(rows):
    started = time.thread_time()
    (row,) = read_rows(f"image,caption\n{rows}".encode(), "labels.csv")
    assert time.thread_time() - started < 1.5 and len(row.captions) == (rows.count("\n") or 1)


def test_all_of_a_file_without_splits_is_evaluated(tmp_path):
    draw_dataset(tmp_path, people=12, pictures=1)
    assert len(load_split(tmp_path, default_split(tmp_path))) == 12 and len(load_split(tmp_path, "val")) == 2
    heading, *lines = (tmp_path / "captions.csv").read_text().splitlines()
    (tmp_path / "captions.csv").write_text("\n".join([f"split,{heading}", *(f"val,{line}" for line in lines)]))
    assert default_split(tmp_path) == "val"
