"""What is in the gallery: items, the recordings that they came from, and their labels."""

from collections.abc import Iterator, Sequence
from typing import Unpack

from passerby import files, replies
from passerby.connection import Resource, segment
from passerby.options import Correction, Metadata, RecordingFilters, Selection


class Items(Resource):
    def all(self, **selection: Unpack[Selection]) -> Iterator[replies.Item]:
        """Newest first. Pages are fetched as they are needed."""
        for page in self._connection.pages(replies.ItemPage, "/gallery", selection):
            yield from page.items

    def page(self, *, limit: int = 100, cursor: str | None = None, **selection: Unpack[Selection]) -> replies.ItemPage:
        """One page, with the `total` that pass."""
        query = {"limit": limit, "cursor": cursor, **selection}
        return self._connection.ask(replies.ItemPage, "GET", "/gallery", query=query)

    def get(self, id: int) -> replies.Item:
        return self._connection.ask(replies.Item, "GET", f"/gallery/{segment(id)}")

    def image(self, id: int) -> bytes:
        """A JPEG of the person."""
        return self._connection.send("GET", f"/gallery/{segment(id)}/image").content

    def thumbnail(self, id: int) -> bytes:
        return self._connection.send("GET", f"/gallery/{segment(id)}/thumbnail").content

    def scene(self, id: int) -> bytes:
        """A JPEG of the picture or frame that they were found in."""
        return self._connection.send("GET", f"/gallery/{segment(id)}/scene").content

    def clip(self, id: int) -> bytes:
        """An MP4 that follows them."""
        return self._connection.send("GET", f"/gallery/{segment(id)}/clip").content

    def correct(self, id: int, **change: Unpack[Correction]) -> replies.Corrected:
        return self._connection.ask(replies.Corrected, "PATCH", f"/gallery/{segment(id)}", body=change)

    def correct_matching(
        self, change: Correction, *, all: bool = False, expected: int | None = None, **selection: Unpack[Selection]
    ) -> replies.Corrected:
        """It needs a filter or `all`. With `expected`, nothing changes unless exactly so many pass."""
        query = {"all": all, "expected": expected, **selection}
        return self._connection.ask(replies.Corrected, "PATCH", "/gallery", query=query, body=change)

    def delete(self, id: int) -> None:
        self._connection.send("DELETE", f"/gallery/{segment(id)}")

    def delete_matching(
        self, *, all: bool = False, expected: int | None = None, **selection: Unpack[Selection]
    ) -> replies.Erased:
        """It needs a filter or `all`. With `expected`, nothing is erased unless exactly so many pass."""
        query = {"all": all, "expected": expected, **selection}
        return self._connection.ask(replies.Erased, "DELETE", "/gallery", query=query)


class Recordings(Resource):
    def all(self, **filters: Unpack[RecordingFilters]) -> Iterator[replies.Recording]:
        """Newest first."""
        for page in self._connection.pages(replies.RecordingPage, "/recordings", filters):
            yield from page.recordings

    def get(self, id: int) -> replies.Recording:
        return self._connection.ask(replies.Recording, "GET", f"/recordings/{segment(id)}")

    def correct(self, id: int, **change: Unpack[Correction]) -> replies.Corrected:
        return self._connection.ask(replies.Corrected, "PATCH", f"/recordings/{segment(id)}", body=change)

    def set_metadata(self, id: int, metadata: Metadata | None) -> None:
        """Replace that of the file, and so of everyone in it."""
        self._connection.send("PUT", f"/recordings/{segment(id)}/metadata", body={"metadata": metadata})

    def delete(self, id: int) -> replies.Erased:
        return self._connection.ask(replies.Erased, "DELETE", f"/recordings/{segment(id)}")


class Labels(Resource):
    """What retraining learns from."""

    def set(self, id: int, *, captions: Sequence[str] = (), person: str | None = None) -> replies.Item:
        body = {"captions": captions, "person": person}
        return self._connection.ask(replies.Item, "PUT", f"/gallery/{segment(id)}/labels", body=body)

    def upload(self, file: files.File) -> int:
        """CSV or JSON Lines. Gives how many pictures were labelled."""
        return self._connection.ask(replies.Labelled, "POST", "/labels", files={"file": files.read(file)}).labelled

    def mark(self, id: int, description: str, relevant: bool | None) -> None:
        """Say whether a picture fits a description. None takes the mark back."""
        self._connection.send("POST", "/feedback", body={"id": id, "description": description, "relevant": relevant})

    def marks(self, description: str) -> list[replies.Mark]:
        return self._connection.ask(
            replies.MarkList, "POST", "/feedback/marks", body={"description": description}
        ).marks
