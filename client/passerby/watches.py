"""Standing searches, whom they find, and the addresses that are told."""

import time
from collections.abc import Iterator, Sequence

from passerby import replies
from passerby.connection import PAGE_SIZE, Resource, given, segment
from passerby.options import Time


class Watches(Resource):
    def create(
        self,
        description: str | None = None,
        *,
        reason: str,
        exclude: Sequence[str] | None = None,
        like: Sequence[int] | None = None,
        cameras: Sequence[str] | None = None,
        min_match: float | None = None,
        expires_at: Time | None = None,
    ) -> replies.Watch:
        """Look out for someone among those who arrive from now on. The `reason` goes on the audit record."""
        body = given(description=description, reason=reason, exclude=exclude, like=like)
        body |= given(cameras=cameras, min_match=min_match, expires_at=expires_at)
        return self._connection.ask(replies.Watch, "POST", "/watches", body=body)

    def all(self, *, ended: bool = True) -> Iterator[replies.Watch]:
        """Newest first. Without `ended`, only those that go on."""
        for page in self._connection.pages(replies.WatchPage, "/watches", {"ended": ended}):
            yield from page.watches

    def get(self, id: int) -> replies.Watch:
        return self._connection.ask(replies.Watch, "GET", f"/watches/{segment(id)}")

    def change(self, id: int, *, expires_at: Time | None = None, min_match: float | None = None) -> replies.Watch:
        """A time in the past ends it, and keeps its hits."""
        body = given(expires_at=expires_at, min_match=min_match)
        return self._connection.ask(replies.Watch, "PATCH", f"/watches/{segment(id)}", body=body)

    def delete(self, id: int) -> None:
        self._connection.send("DELETE", f"/watches/{segment(id)}")

    def hits(self, id: int) -> Iterator[replies.Hit]:
        """Newest first."""
        for page in self._connection.pages(replies.HitPage, f"/watches/{segment(id)}/hits", {}):
            yield from page.hits

    def poll(self, after: int | None = None, *, limit: int = PAGE_SIZE) -> replies.NewHits:
        """The hits of all watches after the `last` of an earlier poll, oldest first. The first poll gives none."""
        return self._connection.ask(replies.NewHits, "GET", "/hits", query={"after": after, "limit": limit})

    def follow(self, after: int | None = None, *, seconds: float = 2) -> Iterator[replies.Hit]:
        """Each new hit, for ever, polled every so many `seconds`. To go on from one, give its `number`."""
        # Asked at once, so that a hit between this call and the first step of the loop is not missed.
        return self._following(self.poll().last if after is None else after, seconds)

    def _following(self, after: int, seconds: float) -> Iterator[replies.Hit]:
        while True:
            new = self.poll(after)
            yield from new.hits
            after = new.last
            time.sleep(0 if len(new.hits) == PAGE_SIZE else seconds)


class Addresses(Resource):
    def all(self) -> list[replies.Address]:
        return self._connection.ask(replies.AddressList, "GET", "/admin/addresses").addresses

    def set(self, name: str, *, url: str | None = None, cameras: Sequence[str] | None = None) -> replies.Address:
        """`url` is an Apprise URL. Left out, it stays as it is."""
        body = given(url=url, cameras=cameras)
        return self._connection.ask(replies.Address, "PUT", f"/admin/addresses/{segment(name)}", body=body)

    def test(self, name: str) -> None:
        """Send it a message, and raise if that does not arrive."""
        self._connection.send("POST", f"/admin/addresses/{segment(name)}/test")

    def delete(self, name: str) -> None:
        self._connection.send("DELETE", f"/admin/addresses/{segment(name)}")
