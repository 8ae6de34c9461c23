"""Shows pictures in a notebook. They are embedded, so the HTML holds no key and no address."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passerby.replies import Picture

MOST_SHOWN, _AT_ONCE = 100, 4
# Without these classes, Jupyter would typeset whatever a user wrote between two dollar signs.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}<div style="display:flex;flex-wrap:wrap;gap:12px">{}</div></div>'
_FIGURE = '<figure style="margin:0;width:128px;font-size:12px;overflow-wrap:anywhere">{}{}</figure>'
_IMAGE = '<img src="data:image/jpeg;base64,{}" alt="Picture {}" style="width:128px;height:224px;object-fit:contain">'


@dataclass(frozen=True)
class Thumbnails:
    """A reply's way back to its server. It gives None for a picture that is gone."""

    fetch: Callable[[int], bytes | None] = field(default=lambda _: None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickled reply must not take the key with it.
        return Thumbnails, ()

    def __deepcopy__(self, _: object) -> "Thumbnails":
        return self


@dataclass(frozen=True)
class Sheet:
    pictures: Sequence["Picture"]
    notes: Sequence[str] = ()

    def _repr_html_(self) -> str:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            figures = "".join(pool.map(_figure, self.pictures))
        notes = [*self.notes] if self.pictures else [*self.notes, "No pictures."]
        return _FRAME.format("".join(f"<p>{escape(note)}</p>" for note in notes), figures)


def show(pictures: Iterable["Picture"], notes: Sequence[str] = (), limit: int = MOST_SHOWN) -> Sheet:
    """Any items or results as pictures, when it is the last expression of a notebook's cell."""
    some = list(islice(pictures, limit + 1))
    return Sheet(some[:limit], [*notes, f"Only the first {limit} are shown."] if len(some) > limit else notes)


def _figure(picture: "Picture") -> str:
    content = picture._thumbnails.fetch(picture.id)
    image = _IMAGE.format(b64encode(content).decode(), picture.id) if content else "<p>Not available</p>"
    match, time = getattr(picture, "match", None), picture.captured_at
    lines = (
        f"#{picture.id}" + ("" if match is None else f", match {match:.0%}"),
        picture.filename,
        picture.camera,
        time and f"{time:%Y-%m-%d %H:%M:%S %Z}",
    )
    return _FIGURE.format(image, f"<figcaption>{'<br>'.join(escape(line) for line in lines if line)}</figcaption>")
