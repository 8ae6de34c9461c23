import pytest

from models.wording.sensitive import without_sensitive


@pytest.mark.parametrize(
    ("caption", "left"),
    [
        ("a black man in a black coat", "a man in a black coat"),
        ("An Asian woman with an umbrella", "A woman with an umbrella"),
        ("A white elderly man", "An elderly man"),
        ("A tall, dark-skinned boy in shorts.", "A tall boy in shorts."),
        ("He is Caucasian. He wears a white shirt.", "He wears a white shirt."),
        ("The man is of East Asian descent and has a beard.", "The man has a beard."),
        ("She has fair skin and dark hair.", "She has dark hair."),
        ("She has dark hair and her skin is pale.", "She has dark hair."),
        ("a man with olive skin is walking", "a man is walking"),
        ("An Asian wearing a cap", "A person wearing a cap"),
        ("a Muslim woman in a hijab", "a woman in a hijab"),
        ("a Sikh man with a blue turban", "a man with a blue turban"),
        ("a disabled man in a wheelchair", "a man in a wheelchair"),
        ("a Chinese girl", "a girl"),
    ],
)
def test_words_for_ethnicity_religion_and_health_go(caption, left):
    assert without_sensitive(caption) == left


@pytest.mark.parametrize(
    "caption",
    [
        "man in black",
        "a black haired woman",
        "a dark-haired  man in a white shirt,",
        "Her bag is black.",
        "a light-colored man's jacket",
        "flowers on a white background",
        "skin tight jeans and snake skin boots",
        "a French braid and a Chinese silk dress",
        "",
    ],
)
def test_garments_and_their_colours_stay_to_the_letter(caption):
    assert without_sensitive(caption) == caption
