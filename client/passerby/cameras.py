"""The places that pictures come from."""

from passerby import replies
from passerby.connection import Resource, given, segment


class Cameras(Resource):
    def all(self) -> replies.CameraList:
        return self._connection.ask(replies.CameraList, "GET", "/cameras")

    def get(self, name: str) -> replies.Camera:
        return self._connection.ask(replies.Camera, "GET", f"/cameras/{segment(name)}")

    def set(self, name: str, *, timezone: str | None = None, rotate: int = 0) -> replies.Camera:
        """A setting that is left out goes back to its default."""
        body = given(timezone=timezone, rotate=rotate)
        return self._connection.ask(replies.Camera, "PUT", f"/cameras/{segment(name)}", body=body)

    def delete(self, name: str) -> None:
        """Remove its settings. No picture is erased."""
        self._connection.send("DELETE", f"/cameras/{segment(name)}")
