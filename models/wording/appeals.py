"""Cuts a pasted appeal or statement down to who the person is and how they look."""

from itertools import pairwise

from models.wording.tokens import Text, Token

STORY = "story"
# Without a phrase such as "last seen", it takes this many words of a story, or more words than a model reads at once.
STORY_WORDS, LONG = 3, 60
# Even then, a text in which this share of the words is about looks or the body is a plain description.
DENSE = 0.2
# Between two words about looks, up to this many others are taken to belong to them.
LONGEST_ASIDE = 10
# If more of its words than this have capitals, they mark no names.
TITLE_CASE = 0.6
_MODIFIERS = ("colour", "shade", "style", "build", "age", "detail")
_LEADS = (*_MODIFIERS, "article", "with", "have", "be", "not", "lack", "no", "hedge", "think", "person", "pronoun")
_GRAMMAR = ("article", "with", "and", "of", "link", "pause", "be", "have", "pronoun", "common", "place_lead")


def is_appeal(text: Text) -> bool:
    if text.having("appeal") or (text.language and text.having("contact")):
        return True
    if len(text.having("story")) < STORY_WORDS and (not text.language or len(text.tokens) <= LONG):
        return False
    return len(text.having("thing", "detail", "colour", "style", "figure")) < DENSE * len(text.tokens)


def tag_names(text: Text) -> None:
    """Words with capitals name a person or a place, even "Green Lane", unless they are the brand of a thing."""
    capitals = [at for at, token in enumerate(text.tokens) if _has_capital(text, token)]
    if len(capitals) > TITLE_CASE * len(text.tokens):
        return
    runs: list[list[int]] = []
    for at in capitals:
        if runs and runs[-1][-1] == at - 1:
            runs[-1].append(at)
        else:
            runs.append([at])
    for run in runs:
        if _is_name(text, run[0], run[-1] + 1):
            for at in run:
                text[at].tags = frozenset({"name"})


def take_story(text: Text) -> None:
    """Leaves out all but the looks and the person. The names must have been tagged."""
    for stop, next_stop in pairwise(text.having("stop")):
        looks = [at for at in range(stop + 1, next_stop) if _is_about_looks(text, at)]
        if not looks:
            text.leave_out(stop + 1, next_stop, STORY)
            continue
        for before, after in pairwise([stop, *looks, next_stop]):
            if after > before + 1:
                _trim(text, before + 1, after)
    _keep_who(text)


def _has_capital(text: Text, token: Token) -> bool:
    word = text.text[token.start : token.end][:2]
    return word[:1].isupper() and not word.isupper() and not token.is_a(*_GRAMMAR)


def _is_name(text: Text, start: int, end: int) -> bool:
    run = text.tokens[start:end]
    if not any(not token.tags or token.is_a("story") for token in run) or run[-1].is_a("thing", "person", "appeal"):
        return False
    if text.vocabulary.capital_nouns:
        return run[-1].is_a("colour")
    lead = text[text.back(start, "article") - 1]
    if lead.is_a("wearing", "colour", "thing") or text[text.next(end, "colour", "shade", "style")].is_a("thing"):
        return False
    # Any word has a capital at the start of a sentence.
    return len(run) > 1 or not text[start - 1].is_a("stop") or text[end].is_a("be", "have", "not", "pause", "owns")


def _is_story(token: Token) -> bool:
    return token.is_a("story", "appeal", "name", "contact") or token.fate in ("time", "camera")


def _is_about_looks(text: Text, at: int) -> bool:
    token = text.tokens[at]
    if token.fate or not token.is_a("thing", "figure", "lacking", "colour", "wearing"):
        return False
    if token.is_a("thing", "figure", "lacking"):
        return True
    # Not in "a white van" and "carrying out searches".
    if text.vocabulary.adjectives_follow and token.is_a("colour"):
        return not _is_story(text[text.back(at, *_MODIFIERS) - 1])
    return not text[text.next(at + 1, "article", "colour", "shade")].is_a("story", "appeal", "name")


def _trim(text: Text, start: int, end: int) -> None:
    """Leaves the story out of a stretch without looks, but for the ends that belong to the looks on either side."""
    if end - start <= LONGEST_ASIDE and not any(map(_is_story, text.tokens[start:end])):
        return
    first, last = start, end
    if not text[start - 1].is_a("stop"):
        while first < min(end, start + LONGEST_ASIDE) and not _ends_looks(text[first]):
            first += 1
        first = max(text.back(first, *_GRAMMAR, "colour", "shade", "not", "lack", "doing", "person"), start)
    if not text[end].is_a("stop"):
        # One word that the lists do not have may describe the thing: "a quilted coat".
        last = text.back(end, *_MODIFIERS)
        last -= not text[last - 1].tags and text[end].is_a("thing")
        last = text.back(last, *_LEADS, "wearing", "filler")
        while last < end and text[last].fate:
            last += 1
    text.leave_out(first, last, STORY)


def _ends_looks(token: Token) -> bool:
    return _is_story(token) or token.is_a("be", "have", "pronoun", "link")


def _keep_who(text: Text) -> None:
    """Takes back the first mention of the person and of their age, where the looks do not give them."""
    told = frozenset().union(*(token.tags for token in text.tokens if not token.fate))
    other_sex = {"male", "female"} - told if told & {"male", "female"} else set()
    has_age, has_person = "age" in told, "who" in told
    for at in text.having("person", "age", "number"):
        token = text[at]
        if token.fate != STORY or token.tags & other_sex or _is_someone_else(text, at):
            continue
        if token.is_a("number"):
            # "Amy, 7, was last seen"
            if not has_age and text[at - 2].is_a("name") and text[at - 1].is_a("pause") and text[at + 1].is_a("mark"):
                token.fate, token.instead, has_age = None, text.vocabulary.aged.format(token.key), True
            continue
        start = end = at
        while text[start - 1].is_a("build", "age") and start > at - LONGEST_ASIDE:
            start -= 1
        while text[end].is_a("build", "age", "person") and end < at + LONGEST_ASIDE:
            end += 1
        tags = frozenset().union(*(token.tags for token in text.tokens[start:end]))
        if tags & other_sex or _is_someone_else(text, end - 1):
            continue
        if ("age" in tags and not has_age) or ("who" in tags and not has_person):
            for word in text.tokens[start:end]:
                word.fate = None if word.fate == STORY else word.fate
            has_age, has_person = has_age or "age" in tags, has_person or "who" in tags


def _is_someone_else(text: Text, at: int) -> bool:
    """As in "her little brother" and "a woman was robbed"."""
    before, after = at - 1, at + 1
    while text[before].is_a("build", "age") and before > at - LONGEST_ASIDE:
        before -= 1
    while text[after].is_a("be", "have", "age", "pause") and after < at + LONGEST_ASIDE:
        after += 1
    return text[before].is_a("their", "harmed") or text[after].is_a("harmed")
