from typing import Annotated

from fastapi import Query

from app.http.access import guarded
from app.http.dependencies import ONCE_EACH, Asker, Door
from app.http.schemas.fields import ItemId, Name
from app.http.schemas.trails import TrailReply, TrailRequest
from app.http.schemas.watches import (
    Address,
    AddressList,
    AddressRequest,
    Hit,
    HitPage,
    NewHits,
    NewHitsRequest,
    Paging,
    Watch,
    WatchChange,
    WatchesRequest,
    WatchPage,
    WatchRequest,
)
from index.caller import Role

reading = guarded(Role.viewer, "watches", dependencies=ONCE_EACH)
changing = guarded(Role.viewer, "watches", "change")
following = guarded(Role.viewer, "search", "search", dependencies=ONCE_EACH)
addresses = guarded(Role.admin, "watches", whole_site=True, prefix="/admin/addresses")
routers = [reading, changing, following, addresses]


@following.get("/gallery/{id}/trail", summary="Who looks the same within 12 hours, in time order")
def get_trail(id: ItemId, query: Annotated[TrailRequest, Query()], gallery: Door, caller: Asker) -> TrailReply:
    """Nothing is stored, so send every confirmation and rejection each time."""
    return TrailReply.of(gallery.trails.follow(caller, id, query.query()))


@changing.post("/watches", status_code=201, summary="Look out for someone among those who arrive from now on")
def create_watch(body: WatchRequest, gallery: Door, caller: Asker) -> Watch:
    return Watch.of(gallery.watches.create(caller, body.watch()))


@reading.get("/watches", summary="List the watches, newest first")
def list_watches(query: Annotated[WatchesRequest, Query()], gallery: Door, caller: Asker) -> WatchPage:
    """A key sees its own. An admin of all cameras sees everyone's."""
    found, cursor = gallery.watches.page(caller, query.ended, query.limit, query.cursor)
    return WatchPage(watches=[*map(Watch.of, found)], next_cursor=cursor)


@reading.get("/watches/{id}", summary="One watch")
def get_watch(id: ItemId, gallery: Door, caller: Asker) -> Watch:
    return Watch.of(gallery.watches.get(caller, id))


@changing.patch("/watches/{id}", summary="Prolong or end a watch, or change its threshold")
def change_watch(id: ItemId, body: WatchChange, gallery: Door, caller: Asker) -> Watch:
    return Watch.of(gallery.watches.change(caller, id, body.expires_at, body.min_match))


@changing.delete("/watches/{id}", status_code=204, summary="Delete a watch and its hits")
def delete_watch(id: ItemId, gallery: Door, caller: Asker) -> None:
    gallery.watches.delete(caller, id)


@reading.get("/watches/{id}/hits", summary="Whom a watch has found, newest first")
def list_hits(id: ItemId, query: Annotated[Paging, Query()], gallery: Door, caller: Asker) -> HitPage:
    page = gallery.watches.hits(caller, id, query.limit, query.cursor)
    return HitPage(hits=[*map(Hit.of, page.rows)], next_cursor=page.next_cursor)


@reading.get("/hits", summary="The new hits of all watches, oldest first")
def poll_hits(query: Annotated[NewHitsRequest, Query()], gallery: Door, caller: Asker) -> NewHits:
    """It is cheap enough to ask every second. Send each reply's `last` as the next `after`."""
    found, last = gallery.watches.new_hits(caller, query.after, query.limit)
    return NewHits(hits=[*map(Hit.of, found)], last=last)


@addresses.get("", summary="List the addresses that hits are sent to")
def list_addresses(gallery: Door, caller: Asker) -> AddressList:
    return AddressList(addresses=[*map(Address.of, gallery.addresses.all(caller))])


@addresses.put("/{name}", summary="Set up an address")
def set_address(name: Name, body: AddressRequest, gallery: Door, caller: Asker) -> Address:
    return Address.of(gallery.addresses.set_up(caller, name, body.url, body.cameras or None))


@addresses.delete("/{name}", status_code=204, summary="Remove an address")
def remove_address(name: Name, gallery: Door, caller: Asker) -> None:
    gallery.addresses.remove(caller, name)


@addresses.post("/{name}/test", status_code=204, summary="Send a test message")
def test_address(name: Name, gallery: Door, caller: Asker) -> None:
    """The answer is 409 if it did not arrive."""
    gallery.addresses.test(caller, name)
