"""Finds what a description says that the person does not have."""

from models.wording.tokens import Text

EXCLUDED = "excluded"
# "Without a very big shiny bag": a thing's name has at most this many words that the lists do not have.
MOST_UNKNOWN = 3
_QUALITIES = ("colour", "shade", "style", "build")
_NOUNS = ("thing", "detail", "who")
_VERBS = ("be", "have", "wearing", "think", "pronoun", "hedge", "with")
Span = tuple[int, int]


def take_negations(text: Text) -> list[str]:
    """Leaves each negation out of the text, and gives the things that they rule out."""
    excluded = []
    for at in text.having("not", "lack", "lacking", "lack_after"):
        if not text[at].fate and (found := _negation(text, at)):
            start, end, things = found
            end = text.next(end, "trail")
            text.leave_out(start, end, EXCLUDED)
            if not (text[at].is_a("lacking") and text[end].is_a("person", "build")):
                text.close_gap(start, end)
            excluded += things
    return excluded


def _negation(text: Text, at: int) -> tuple[int, int, list[str]] | None:
    cue = text[at]
    if cue.is_a("lacking"):
        return at, at + 1, [text.vocabulary.lacking[cue.key]]
    if cue.is_a("lack_after") and (found := _thing_before(text, at)):
        return found, at + 1, [text.wording(found, text.next(found, "thing", *_QUALITIES))]
    if not cue.is_a("not", "lack"):
        return None
    first = text.next(at + 1, *_VERBS, "article", "filler")
    # After a bare "not" comes anything ("not tucked in"), so there the lists must know the word.
    any_noun = cue.is_a("lack") or any(token.is_a("have", "wearing") for token in text.tokens[at + 1 : first])
    if not (end := _phrase_end(text, first, any_noun)):
        return None
    spans = [(first, end)]
    while more := _more_of_the_list(text, spans[-1][1], after_no=cue.is_a("no")):
        spans += more
    return text.back(at, "not"), spans[-1][1], _things(text, at, spans)


def _thing_before(text: Text, at: int) -> int | None:
    """As in "backpack: none" and "hat-less"."""
    end = text.back(at, "be") - (text[at - 1].key == ":")
    is_hyphened = text.text[text[at - 1].end : text[at].start] == "-"
    if not text[end - 1].is_a("thing") or not (is_hyphened or text[at + 1].is_a("stop", "pause")):
        return None
    return text.back(end - 1, *_QUALITIES)


def _phrase_end(text: Text, start: int, any_noun: bool) -> int | None:
    """Where the name of one thing ends, if one begins here."""
    at, unknown, has_noun = start, 0, False
    while not (token := text[at]).fate:
        if token.is_a(*_NOUNS) and not (has_noun and token.is_a("person")):
            has_noun = True
        elif token.is_a(*_QUALITIES):
            # In "no hat red coat", the colour begins the next thing.
            if has_noun and not text.vocabulary.adjectives_follow:
                break
        elif token.is_a("and") and not token.is_a("or") and text[at - 1].is_a("colour") and text[at + 1].is_a("colour"):
            if has_noun and not text.vocabulary.adjectives_follow:
                break
        elif token.tags <= {"nationality", "number"} and not has_noun and unknown < MOST_UNKNOWN:
            names_a_thing = text[text.next(at + 1, *_QUALITIES)].is_a("thing")
            # "Without stopping" and "no idea" name nothing that can be seen.
            if not names_a_thing and (not any_noun or token.key.endswith("ing") or (at > start and not any_noun)):
                break
            unknown += 1
        else:
            break
        at += 1
    return at if at > start else None


def _more_of_the_list(text: Text, end: int, after_no: bool) -> list[Span]:
    """The things that the same negation covers next: "no hat[, scarf or gloves]"."""
    spans = []
    while (joint := text[end := text.next(end, "trail")]).is_a("pause", "and") and not joint.is_a("but"):
        start = text.next(end + 1, "or", "article", "filler")
        is_or = any(token.is_a("or") for token in text.tokens[end:start])
        start = text.next(start, "have", "wearing", "article") if is_or else start
        if not (stop := _phrase_end(text, start, any_noun=is_or)):
            break
        spans.append((start, stop))
        if is_or:
            return spans
        # "Without a hat and a red coat" and "no hat, jeans" go back to what the person has.
        if not all(token.is_a("thing") for token in text.tokens[start:stop]) or len(spans) > MOST_UNKNOWN:
            break
        if joint.is_a("and"):
            return [] if after_no or text[stop].is_a("with", "be", "link") else spans
        end = stop
    return []


def _things(text: Text, cue: int, spans: list[Span]) -> list[str]:
    """A quality alone borrows its noun: "not a red or blue hat", "a blue hat, not red"."""
    last = text[spans[-1][1] - 1]
    owner = spans[-1][1] - 1 if last.is_a("thing") else text.back(cue, "be", "pronoun", "pause", "and", *_QUALITIES) - 1
    is_worn = any(token.is_a("wearing", "with") for token in text.tokens[cue : spans[0][0]])
    noun = text.wording(owner, owner + 1) if text[owner].is_a("thing") and (owner > cue or not is_worn) else ""
    things = []
    for start, end in spans:
        parts = [text.wording(start, end)]
        if noun and all(t.is_a(*_QUALITIES) and not t.is_a("thing", "figure") for t in text.tokens[start:end]):
            parts.insert(0 if text.vocabulary.adjectives_follow else 1, noun)
        things.append(" ".join(parts))
    return things
