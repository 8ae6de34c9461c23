"""What people have said about pictures: captions, who is who, and marks on search results."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from index.store import audit
from index.store.database import Database, Row
from index.store.filters import Filter
from index.store.items import missing
from index.store.schema import feedback, items
from models.text import normalise


@dataclass(frozen=True)
class Labels:
    captions: Sequence[str]
    person: str | None


@dataclass
class Labelled:
    """An item with its captions, to which the descriptions marked as right are added, and those marked as wrong."""

    id: int
    digest: str
    person: str | None
    captions: list[str]
    wrong: list[str] = field(default_factory=list)


def set_labels(database: Database, labels: Mapping[int, Labels], actor: str) -> None:
    """Replace the labels of all these items, or of none."""
    with database.write() as (connection, _):
        for item_id, new in labels.items():
            change = items.update().where(items.c.id == item_id)
            if not connection.execute(change, {"captions": list(new.captions) or None, "person": new.person}).rowcount:
                raise missing(item_id)
        audit.record(connection, actor, "label", ids=list(labels))


def give_feedback(database: Database, item_id: int, description: str, relevant: bool | None, actor: str) -> None:
    """The latest mark for a picture and a description stands, and None is no mark."""
    key = {"item_id": item_id, "description_digest": _digest(description)}
    with database.write() as (connection, _):
        if not connection.scalar(sa.select(items.c.id).where(items.c.id == item_id)):
            raise missing(item_id)
        connection.execute(feedback.delete().filter_by(**key))
        if relevant is not None:
            connection.execute(feedback.insert(), key | {"description": description, "relevant": relevant})
        audit.record(connection, actor, "feedback", ids=[item_id])


def marks_for(database: Database, description: str, where: Filter) -> Sequence[Row]:
    """The `id` of each item that was marked for this description, and whether as `relevant`."""
    marks = sa.select(items.c.id, feedback.c.relevant).join(feedback).order_by(items.c.id)
    return database.rows(marks.where(feedback.c.description_digest == _digest(description), where.condition()))


def _digest(description: str) -> str:
    return hashlib.sha256(normalise(description).encode()).hexdigest()


def labelled_items(connection: sa.Connection) -> list[Labelled]:
    marks = defaultdict(list)
    for mark in connection.execute(sa.select(feedback)):
        marks[mark.item_id, mark.relevant].append(mark.description)
    said = items.c.captions.is_not(None) | items.c.person.is_not(None) | items.c.id.in_(sa.select(feedback.c.item_id))
    return [
        Labelled(item.id, item.digest, item.person, (item.captions or []) + marks[item.id, True], marks[item.id, False])
        for item in connection.execute(sa.select(items).where(said).order_by(items.c.id))
    ]
