"""Finds words for ethnicity, religion and health, which Passerby neither learns from nor searches by.

Skin colour goes too, as it stands in for ethnicity. What a person wears or uses stays: a hijab, a wheelchair.
"""

from models.wording.tokens import LOOSE, Text

KINDS = ("ethnicity", "religion", "health")
Found = tuple[int, int, str]


def without_sensitive(text: str) -> str:
    """An English caption without such words: "a black man in a black coat" becomes "a man in a black coat"."""
    mark_sensitive(caption := Text(text, "en"))
    return caption.rewritten()


def mark_sensitive(text: Text) -> None:
    for at in text.having(*KINDS, "nationality", "race_colour", "skin"):
        if text[at].fate or not (found := _skin(text, at) if text[at].is_a("skin") else _named(text, at)):
            continue
        start, end, kind = found
        # "Not Asian" goes whole, or its "not" would fall on the next word.
        if text[(lead := text.back(start, "article", "be", "have")) - 1].is_a("not", "lack"):
            start = lead - 1
        text.leave_out(start, end, kind)
        _mend(text, start, end)


def _named(text: Text, at: int) -> Found | None:
    token = text[at]
    kind = next((kind for kind in KINDS if kind in token.tags), None)
    if not (kind or (_names_a_people(text, at) if token.is_a("nationality") else _colours_a_person(text, at))):
        return None
    kind = kind or "ethnicity"
    start = text.back(at, "region", "hedge", "descent")
    end = text.next(at + 1, kind, "nationality", "descent", "looks")
    if text[end].is_a("and") and text[end + 1].is_a(kind, "nationality"):
        end = text.next(end + 1, kind, "nationality", "descent", "looks")
    if text[start - 1].is_a("of") and (text[end - 1].is_a("descent", "looks") or text[start].is_a("descent")):
        start -= 1
    return start, end, kind


def _skin(text: Text, at: int) -> Found | None:
    """As in "a light brown skin tone" and "his skin is pale", but not "bare skin"."""
    start, end = text.back(at, "tone", "or"), text.next(at, "skin")
    start += text[start].is_a("or")
    if text.vocabulary.adjectives_follow or not text[at - 1].is_a("tone"):
        if text[tone := text.next(end, "be", "hedge", "pause")].is_a("tone"):
            start, end = text.back(at, "article", "of"), text.next(tone, "tone", "skin")
        elif not text[at - 1].is_a("tone") and end == at + 1:
            return None
    return start, end, "ethnicity"


def _names_a_people(text: Text, at: int) -> bool:
    """Not in "a Chinese silk dress"."""
    if text.vocabulary.adjectives_follow:
        return not text[text.back(at, "colour", "style") - 1].is_a("thing")
    return not text[text.next(at + 1, "colour", "shade", "style")].is_a("thing", "detail")


def _colours_a_person(text: Text, at: int) -> bool:
    """As in "a black man" and "he is white, tall", but not "a man in black" or "her bag is black"."""
    before, after = text[at - 1], text[at + 1]
    if text[at + 1 + after.is_a("or")].is_a("descent", "ethnicity") or text[text.back(at, "pause") - 1].is_a("descent"):
        return True
    if text.vocabulary.adjectives_follow:
        if text[text.back(at, "build") - 1].is_a("person"):
            return True
    elif text[noun := text.next(at + 1, "build", "age", "pause")].is_a("person") and not text[noun + 1].is_a("thing"):
        return noun == at + 1 or before.is_a("article", "stop", "build", "age", "be")
    if not after.is_a("stop", "pause", "and", "with", "doing", "build", "age"):
        return False
    if text[text.next(at + 1, "and", "pause")].is_a("colour") or text[text.next(at + 1, "build")].is_a("thing"):
        return False
    lead = text.back(at, "be", "hedge", "build", "age", "pause", "and")
    subject = text[lead - 1]
    is_said_of_someone = subject.is_a("person", "name", "male", "female") and not subject.is_a("their")
    return (lead < at and is_said_of_someone) or before.is_a("described")


def _mend(text: Text, start: int, end: int) -> None:
    noun = text[text.next(end, "build", "age", "pause", "and", "colour", "shade")]
    lead = text.back(start, "build", "age", "pause", "and") - 1
    opens = text[lead].is_a("article", "stop")
    if noun.is_a("person", "thing") and not text[lead].is_a("be", "have", "with", "person", "thing"):
        # An adjective goes with the comma on either side of it.
        text.leave_out(text.back(start, "pause", "and") if opens else start, text.next(end, "pause", "and"), LOOSE)
    elif text[lead].is_a("article") and text[lead - 1].is_a("stop") and not text[end - 1].is_a("skin", "tone"):
        # It was the sentence's subject, unless the noun is one that the lists do not have.
        if text.language == "en" and text[end].is_a("be", "have", "with", "doing", "stop", "pause"):
            article = text.wording(start - 1, start)
            text[start - 1].instead = f"{article[0] if article.lower() == 'an' else article} person"
    elif text[end].is_a("stop", "pause", "and", "be", "have", "with", "doing", "pronoun"):
        text.close_gap(start, end)
