from typing import Annotated

from fastapi import Query

from app.http.access import Open, guarded
from app.http.dependencies import ONCE_EACH, Asker, Door
from app.http.schemas.fields import Name
from app.http.schemas.records import (
    Camera,
    CameraList,
    CameraRequest,
    CamerasRequest,
    Disk,
    Outage,
    OutageList,
    OutagesRequest,
)
from index.caller import Caller, Role
from index.door.cameras import Source
from index.gallery import Gallery
from index.store.database import Row

reading = guarded(Role.viewer, "cameras", dependencies=ONCE_EACH)
changing = guarded(Role.admin, "cameras", "change")
routers = [reading, changing]


def _described(gallery: Gallery, caller: Caller, *records: Row) -> list[Camera]:
    return [Camera(**status._asdict()) for status in gallery.cameras.statuses(caller, records)]


@reading.get(
    "/cameras",
    summary="The cameras that have been set up, or that anything has come from",
    response_model_exclude_unset=True,
)
def list_cameras(query: Annotated[CamerasRequest, Query()], gallery: Door, caller: Asker, service: Open) -> CameraList:
    if not query.details:
        return CameraList(cameras=gallery.cameras.names(caller))
    details, disk, root = _described(gallery, caller, *gallery.cameras.all(caller)), None, None
    if caller.role == Role.admin and caller.cameras is None:
        free, keep_free = gallery.cameras.room(caller, service.settings.keep_free_gb)
        paused = free < keep_free or any(camera.state == "paused" for camera in details)
        disk, root = Disk(free_bytes=free, keep_free_bytes=keep_free, paused=paused), service.settings.recorder_dir
    names = [camera.name for camera in details]
    return CameraList(cameras=names, details=details, disk=disk, recorder_dir=str(root) if root else None)


@reading.get("/outages", summary="When live cameras were not looked at")
def list_outages(query: Annotated[OutagesRequest, Query()], gallery: Door, caller: Asker) -> OutageList:
    """Those that overlap the times given. Someone may have passed unseen during any of them."""
    found, more = gallery.cameras.outages(caller, query.where(), query.limit)
    unknown = gallery.cameras.unknown(caller, query.where())
    return OutageList(outages=Outage.all_of(found), more=more, unknown_cameras=unknown)


@reading.get("/cameras/{name:path}", summary="A camera's settings, state and use of the disk")
def get_camera(name: Name, gallery: Door, caller: Asker) -> Camera:
    return _described(gallery, caller, gallery.cameras.get(caller, name))[0]


@changing.put("/cameras/{name:path}", summary="Set a camera up")
def put_camera(name: Name, body: CameraRequest, gallery: Door, caller: Asker, service: Open) -> Camera:
    """The settings apply to what is added from now on. One that is left out goes back to its default."""
    source = Source(body.url, body.folder, service.settings.recorder_dir)
    return _described(gallery, caller, gallery.cameras.set_up(caller, name, body.timezone, body.rotate, source))[0]


@changing.delete("/cameras/{name:path}", status_code=204, summary="Remove a camera's settings")
def delete_camera(name: Name, gallery: Door, caller: Asker) -> None:
    """It ends live intake and erases no picture. The camera stays listed while anything from it is in the gallery."""
    gallery.cameras.remove(caller, name)
