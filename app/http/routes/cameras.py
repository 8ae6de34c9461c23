from app.http.access import guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.fields import Name
from app.http.schemas.records import Camera, CameraList, CameraRequest
from index.caller import Role

reading, changing = guarded(Role.viewer, "cameras"), guarded(Role.admin, "cameras", "change")
routers = [reading, changing]


@reading.get("/cameras", summary="The cameras that have been set up, or that anything has come from")
def list_cameras(gallery: Door, caller: Asker) -> CameraList:
    return CameraList(cameras=gallery.cameras.names(caller))


@reading.get("/cameras/{name:path}", summary="A camera's settings")
def get_camera(name: Name, gallery: Door, caller: Asker) -> Camera:
    return Camera.model_validate(gallery.cameras.get(caller, name))


@changing.put("/cameras/{name:path}", summary="Set a camera up")
def put_camera(name: Name, body: CameraRequest, gallery: Door, caller: Asker) -> Camera:
    """The settings apply to what is added from now on. One that is left out goes back to its default."""
    return Camera.model_validate(gallery.cameras.set_up(caller, name, body.timezone, body.rotate))


@changing.delete("/cameras/{name:path}", status_code=204, summary="Remove a camera's settings")
def delete_camera(name: Name, gallery: Door, caller: Asker) -> None:
    """It erases no picture. The camera stays listed for as long as anything from it is in the gallery."""
    gallery.cameras.remove(caller, name)
