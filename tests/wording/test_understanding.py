import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.text import words
from models.wording.understanding import understand
from models.wording.vocabulary import LANGUAGES, vocabulary

CAMERAS = ("Platform-2", "North Gate", "Front")
LOOKS = "The woman wears a yellow cagoule, black jeans and white shoes. She has a small bag in her left hand."


def ignored(text, **options):
    return [(one.phrase, one.kind) for one in understand(text, **options).ignored]


@pytest.mark.parametrize(
    ("text", "left", "excluded"),
    [
        ("a man without a backpack", "a man", ["backpack"]),
        ("not wearing red", "", ["red"]),
        ("a woman, no hat or glasses, blue coat", "a woman, blue coat", ["hat", "glasses"]),
        ("no hat, scarf or gloves", "", ["hat", "scarf", "gloves"]),
        ("no hat, jeans, white shirt", "jeans, white shirt", ["hat"]),
        ("He isn\u2019t carrying a bag and wears jeans.", "He wears jeans.", ["bag"]),
        ("a hatless man", "a man", ["hat"]),
        ("a man without a bag and wearing jeans", "a man wearing jeans", ["bag"]),
        ("a woman with no hat and a red coat", "a woman with a red coat", ["hat"]),
        ("without a hat and gloves", "", ["hat", "gloves"]),
        ("no coat, just a shirt", "just a shirt", ["coat"]),
        ("man no backpack red shirt", "man red shirt", ["backpack"]),
        ("a blue shirt, not red", "a blue shirt", ["red shirt"]),
        ("a man in a shirt that is not white", "a man in a shirt", ["white shirt"]),
        ("not wearing a red or blue cap", "", ["red cap", "blue cap"]),
        ("someone not wearing anything red", "someone", ["red"]),
        ("Tall man. I don't think he had a bag.", "Tall man.", ["bag"]),
        ("a man with neither a hat nor a cummerbund", "a man", ["hat", "cummerbund"]),
        ("a man with nothing on his head", "a man", ["hat"]),
        ("red coat, backpack: none", "red coat", ["backpack"]),
        ("Frau mit roter Jacke, sie trägt keine Brille", "Frau mit roter Jacke", ["Brille"]),
        ("un hombre sin mochila ni gorra", "un hombre", ["mochila", "gorra"]),
        ("un homme qui ne porte pas de sac à dos", "un homme", ["sac à dos"]),
        ("un uomo senza zaino", "un uomo", ["zaino"]),
        ("homem com boné no parque sem mochila", "homem com boné no parque", ["mochila"]),
        ("een man zonder rugzak", "een man", ["rugzak"]),
        ("мужчина без рюкзака в красной куртке", "мужчина в красной куртке", ["рюкзака"]),
        ("没有背包的男人", "男人", ["背包"]),
    ],
)
def test_what_the_person_does_not_have_is_excluded(text, left, excluded):
    understood = understand(text)
    assert (understood.description, list(understood.excluded), understood.ignored) == (left, excluded, ())


@pytest.mark.parametrize(
    "text",
    [
        LOOKS,
        "not sure if he had a hat, blue jacket",
        "a boy no more than 10 years old",
        "a sleeveless dress, not only long but also red",
        "I didn't see his shoes",
        "He was never without his cap",
        "ran off without stopping, shirt not tucked in",
        "no, he wore a No Fear t-shirt",
        "police officer in a yellow vest",
        "lost child",
        "a logo on the front, platform shoes and an evening dress",
        "about 1.80 m tall, 170-180 cm, 3/4 length coat, number 23 shirt",
        "white shirt man in an Indian kurta",
        "en man med sin röda jacka",
        "punainen takki ja musta reppu",
        "赤いコートの女性",
    ],
)
def test_plain_descriptions_and_unknown_languages_pass_to_the_letter(text):
    understood = understand(text, cameras=CAMERAS)
    assert (understood.description, understood.excluded, understood.ignored) == (text, (), ())


@pytest.mark.parametrize("place", range(4))
def test_the_looks_are_found_anywhere_in_an_appeal(place):
    sentences = [
        "Police are appealing for help after Jo Green failed to come home to Black Horse Lane.",
        "It has been a long night, and a white van was seen nearby.",
        "Anyone with information should call 0113 496 0123.",
    ]
    understood = understand(" ".join([*sentences[:place], LOOKS, *sentences[place:]]))
    assert understood.description == LOOKS
    reported = " ".join(one.phrase for one in understood.ignored)
    assert all(part in reported for part in ("Jo Green", "Black Horse Lane", "white van", "0113 496 0123"))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (
            "Please help us find an elderly man who left his care home. He had on a tweed cap when he set off.",
            "elderly man. He had on a tweed cap.",
        ),
        (
            "An elderly woman was robbed. Detectives want to speak to a man in a grey top who fled. Please call us.",
            "a man in a grey top.",
        ),
        (
            "Amy Brown, 7, was last seen near the river wearing a red North Face jacket. Her father is worried.",
            "aged 7 wearing a red North Face jacket.",
        ),
        (
            "Die Polizei bittet um Hinweise. Das Mädchen wird vermisst. Sie trug eine gelbe Regenjacke.",
            "Mädchen. Sie trug eine gelbe Regenjacke.",
        ),
    ],
)
def test_an_appeal_keeps_who_is_looked_for_and_nobody_else(text, left):
    assert understand(text).description == left


@pytest.mark.parametrize(
    ("phrase", "kind", "details"),
    [
        ("between 14:00 and 15:00", "time", {"since": "14:00", "until": "15:00"}),
        ("from 11 to 1pm", "time", {"since": "11:00", "until": "13:00"}),
        ("around 2.30 pm on 3 March 2027", "time", {"at": "14:30", "date": "2027-03-03"}),
        ("before 17:45", "time", {"until": "17:45"}),
        ("after 5 this afternoon", "time", {"since": "17:00"}),
        ("at 2:30", "time", {}),
        ("on 01/03/2027", "time", {}),
        ("yesterday", "time", {}),
        ("on platform 2", "camera", {"camera": "Platform-2"}),
        ("at the north gate", "camera", {"camera": "North Gate"}),
        ("on camera Front", "camera", {"camera": "Front"}),
        ("on Dock-7", "camera", {}),
    ],
)
def test_times_and_cameras_are_left_out_with_what_a_filter_needs(phrase, kind, details):
    understood = understand(f"a man {phrase} wearing a cap", cameras=CAMERAS)
    assert understood.description == "a man wearing a cap"
    assert [(one.phrase, one.kind, one.details) for one in understood.ignored] == [(phrase, kind, details)]


@pytest.mark.parametrize(
    ("text", "left", "phrase", "kind"),
    [
        ("a Muslim woman in a hijab", "a woman in a hijab", "Muslim", "religion"),
        ("not Asian, red coat", "red coat", "not Asian", "ethnicity"),
        ("un hombre negro con abrigo negro", "un hombre con abrigo negro", "negro", "ethnicity"),
        ("ein schwarzer Mann mit schwarzer Jacke", "ein Mann mit schwarzer Jacke", "schwarzer", "ethnicity"),
        ("homme d'origine africaine en veste bleue", "homme en veste bleue", "d'origine africaine", "ethnicity"),
    ],
)
def test_ethnicity_and_religion_are_left_out_and_reported(text, left, phrase, kind):
    assert (understand(text).description, ignored(text)) == (left, [(phrase, kind)])


def test_exclude_takes_any_words_but_is_no_way_round_the_rule_on_ethnicity():
    understood = understand("a man without a hat", ["Hat", "no scarf", "reppu", "white", "black men", "Muslims"])
    assert [thing.lower() for thing in understood.excluded] == ["hat", "scarf", "reppu", "white"]
    assert [(one.phrase, one.kind) for one in understood.ignored] == [
        ("black men", "ethnicity"),
        ("Muslims", "religion"),
    ]


KNOWN = sorted({" ".join(phrase) for language in LANGUAGES for phrase in vocabulary(language).phrases})
PIECES = "no not without and or , . : a the man red hat please Asian skin 14:00 at gate 2 Jo".split()  # noqa: SIM905


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from(KNOWN) | st.text(max_size=5), max_size=30).map(" ".join))
def test_any_text_is_understood_and_no_garment_goes_unreported(text):
    understood = understand(f"{text} . anorak", cameras=CAMERAS)
    assert "anorak" in words(" ".join([understood.description, *understood.excluded]))
    assert all(one.phrase and one.reason for one in understood.ignored)


@pytest.mark.parametrize(
    "piece", ["no ", "no hat, ", "not asian ", "red ", "at 1:00 ", "please A ", "a.", "1 ", "é", "-"]
)
def test_time_is_linear_in_the_length(piece):
    def seconds(length):
        started = time.thread_time()
        understand(piece * (length // len(piece)), cameras=CAMERAS)
        return time.thread_time() - started

    assert min(seconds(16_000) for _ in range(2)) < 24 * min(seconds(2_000) for _ in range(3)) + 0.005


@pytest.mark.parametrize("word", ["hi-vis", "Hi Viz", "hivis", "high-vis"])
def test_hi_vis_is_spelt_out(word):
    assert understand(f"a man in a {word} vest").description == "a man in a high visibility vest"
    assert understand(f"a man, no {word}", [f"{word} vest"]).excluded == ("high visibility", "high visibility vest")
