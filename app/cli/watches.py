"""`passerby watches` and `passerby trail`."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from app.cli.opening import caller, opened
from app.cli.terminal import AsJson, Cameras, complain, print_table
from app.cli.words import notes_on_words

if TYPE_CHECKING:
    from index.door.watches import Described

watches = typer.Typer(help="Look out for someone among those who arrive from now on.")
cli = typer.Typer()
Id = Annotated[int, Argument(metavar="ID", min=0, max=2**63 - 1)]
MinMatch = Annotated[float | None, Option(help="The least match, from 0 to 1.")]
Expiry = Annotated[
    str | None, Option("--expires-at", "--expires", help="An ISO 8601 time, or a date for the end of that day.")
]
Limit = Annotated[int, Option(help="How many to show.")]
Cursor = Annotated[int | None, Option(help="Go on from where an earlier listing stopped.")]


@watches.callback(invoke_without_command=True)
def list_watches(
    context: typer.Context,
    ended: Annotated[bool, Option(help="List those that have ended too.")] = True,
    limit: Limit = 100,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    if context.invoked_subcommand:
        return
    from app.http.schemas.watches import Watch, WatchesRequest, WatchPage

    asked = WatchesRequest(ended=ended, limit=limit, cursor=cursor)
    with opened() as service:
        service.gallery.watches.look()
        found, more = service.gallery.watches.page(caller(), asked.ended, asked.limit, asked.cursor)
    page = WatchPage(watches=[*map(Watch.of, found)], next_cursor=more)
    if as_json:
        print(page.model_dump_json(indent=2))
        return
    rows = (
        (
            w.id,
            w.state,
            w.hits,
            _local(w.expires_at, service.settings.zone),
            w.owner,
            w.like or None,
            w.description,
            w.reason,
        )
        for w in page.watches
    )
    print_table(("id", "state", "hits", "expires", "owner", "like", "description", "reason"), rows)
    for watch in page.watches:
        if watch.notice:
            complain(f"Watch {watch.id}: {watch.notice}")
    _say_if_more(more)


@watches.command()
def create(
    reason: Annotated[str, Option(help="Why this person is looked for. It goes on the audit record.")],
    text: Annotated[str | None, Argument(help="What the person wears and carries.")] = None,
    exclude: Annotated[list[str] | None, Option(help="Something that the person does not have. Repeat it.")] = None,
    like: Annotated[list[int] | None, Option(help="The id of a picture of the person. Repeat it.")] = None,
    cameras: Cameras = None,
    min_match: MinMatch = None,
    expires_at: Expiry = None,
    as_json: AsJson = False,
) -> None:
    """Start a watch, for a day unless told otherwise, and print its id."""
    from app.http.schemas.watches import Watch, WatchRequest

    words = {"reason": reason, "description": text, "exclude": exclude, "like": like}
    asked = WatchRequest.model_validate(words | {"cameras": cameras, "min_match": min_match, "expires_at": expires_at})
    with opened(with_model=True) as service:
        made = service.gallery.watches.create(caller(), asked.watch())
    if as_json:
        print(Watch.of(made).model_dump_json(indent=2))
        return
    for note in _notes(made, service.settings.zone):
        complain(note)
    print(made.watch.id)


@watches.command()
def hits(watch_id: Id, limit: Limit = 100, cursor: Cursor = None, as_json: AsJson = False) -> None:
    """List whom a watch has found, newest first."""
    from app.http.schemas.watches import Hit, HitPage, Paging

    asked = Paging(limit=limit, cursor=cursor)
    with opened() as service:
        service.gallery.watches.look()
        notice = service.gallery.watches.get(caller(), watch_id).notice
        found = service.gallery.watches.hits(caller(), watch_id, asked.limit, asked.cursor)
    page = HitPage(hits=[*map(Hit.of, found.rows)], next_cursor=found.next_cursor)
    if notice:
        complain(notice)
    if as_json:
        print(page.model_dump_json(indent=2))
        return
    _print_pictures(page.hits, service.settings.zone)
    _say_if_more(page.next_cursor)


@watches.command()
def change(watch_id: Id, expires_at: Expiry = None, min_match: MinMatch = None) -> None:
    """Give a watch another expiry or threshold."""
    from app.http.schemas.watches import WatchChange

    asked = WatchChange.model_validate({"expires_at": expires_at, "min_match": min_match})
    with opened() as service:
        changed = service.gallery.watches.change(caller(), watch_id, asked.expires_at, asked.min_match)
    print(_summary(changed, service.settings.zone))


@watches.command()
def end(watch_id: Id) -> None:
    """End a watch now, and keep its hits."""
    change(watch_id, expires_at=datetime.now(UTC).isoformat())


@watches.command()
def delete(watch_id: Id) -> None:
    """Delete a watch and its hits. The pictures stay."""
    with opened() as service:
        service.gallery.watches.delete(caller(), watch_id)
    print(f"Deleted watch {watch_id}.")


@cli.command()
def trail(
    item_id: Id,
    like: Annotated[list[int] | None, Option(help="The id of a sighting that is the person. Repeat it.")] = None,
    unlike: Annotated[list[int] | None, Option(help="The id of one that is someone else.")] = None,
    cameras: Cameras = None,
    min_match: MinMatch = None,
    as_json: AsJson = False,
) -> None:
    """List who looks like a picture within 12 hours of it, in time order."""
    from app.http.schemas.trails import TrailReply, TrailRequest

    asked = TrailRequest(like=like, unlike=unlike, cameras=cameras, min_match=min_match)
    with opened(with_model=True) as service:
        reply = TrailReply.of(service.gallery.trails.follow(caller(), item_id, asked.query()))
    if as_json:
        print(reply.model_dump_json(indent=2))
        return
    if reply.notice:
        complain(reply.notice)
    if reply.missing:
        complain(f"These marked pictures are not there, and were passed over: {', '.join(map(str, reply.missing))}.")
    if reply.unknown_cameras:
        complain(f"There is no camera called {', '.join(reply.unknown_cameras)}.")
    if reply.undated:
        complain(f"{reply.undated} pictures have no time, so they can be on no trail.")
    if cameras_out := ", ".join(dict.fromkeys(outage.camera for outage in reply.outages)):
        complain(f"They may have passed unseen during an outage of {cameras_out}. See `passerby cameras outages`.")
    _print_pictures(reply.sightings, service.settings.zone)


def _notes(made: "Described", zone: tzinfo) -> Iterator[str]:
    if understood := made.watch.understood:
        yield from notes_on_words(understood, made.watch.row.description)
    if made.unknown_cameras:
        yield f"There is no camera called {', '.join(made.unknown_cameras)} yet."
    if made.notice:
        yield made.notice
    yield _summary(made, zone)


def _summary(described: "Described", zone: tzinfo) -> str:
    watch = described.watch
    if watch.state == "ended":
        return f"Watch {watch.id} has ended."
    return f"Watch {watch.id} looks for a match of {watch.row.min_match} or more until {_local(watch.ends_at, zone)}."


def _print_pictures(pictures: Sequence[Any], zone: tzinfo) -> None:
    rows = (
        (
            _local(one.captured_at, zone),
            one.camera,
            None if one.match is None else f"{one.match:.2f}",
            one.id,
            one.filename,
        )
        for one in pictures
    )
    print_table(("captured", "camera", "match", "id", "file"), rows)


def _say_if_more(cursor: str | None) -> None:
    if cursor:
        complain(f"There are more. Go on with --cursor {cursor}.")


def _local(moment: datetime | None, zone: tzinfo) -> str | None:
    from index.store.moments import local_time

    return local_time(moment, zone) if moment else None
