"""The places that pictures come from."""

from collections.abc import Sequence

from passerby import replies
from passerby.connection import PAGE_SIZE, Resource, given, segment
from passerby.options import Time


class Cameras(Resource):
    def all(self) -> replies.CameraList:
        return self._connection.ask(replies.CameraList, "GET", "/cameras", query={"details": True})

    def get(self, name: str) -> replies.Camera:
        return self._connection.ask(replies.Camera, "GET", f"/cameras/{segment(name)}")

    def set(
        self,
        name: str,
        *,
        timezone: str | None = None,
        rotate: int = 0,
        url: str | None = None,
        folder: str | None = None,
    ) -> replies.Camera:
        """`url` is its RTSP stream, or `folder` is where its recorder writes. What is left out is unset."""
        body = given(timezone=timezone, rotate=rotate, url=url, folder=folder)
        return self._connection.ask(replies.Camera, "PUT", f"/cameras/{segment(name)}", body=body)

    def outages(
        self,
        *,
        cameras: Sequence[str] | None = None,
        since: Time | None = None,
        until: Time | None = None,
        limit: int = PAGE_SIZE,
    ) -> replies.OutageList:
        """When live cameras were not looked at. If there are `more`, ask again with an earlier `until`."""
        query = {"cameras": cameras, "since": since, "until": until, "limit": limit}
        return self._connection.ask(replies.OutageList, "GET", "/outages", query=query)

    def delete(self, name: str) -> None:
        """Remove its settings. No picture is erased."""
        self._connection.send("DELETE", f"/cameras/{segment(name)}")
