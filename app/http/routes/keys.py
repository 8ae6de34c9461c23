from typing import Annotated

from fastapi import Query

from app.http.access import Actor, Open, guarded
from app.http.schemas.admin import AuditEntry, AuditPage, AuditRequest, Key, KeyList, KeyRequest, NewKey
from app.http.schemas.fields import Name
from app.roles import Role

router = guarded(Role.admin, "access", prefix="/admin")
routers = [router]


@router.post("/keys", status_code=201, summary="Make a key")
def create_key(body: KeyRequest, service: Open, actor: Actor) -> NewKey:
    row, key = service.keys.create(body.name, body.role, actor)
    return NewKey(**row._asdict(), key=key)


@router.get("/keys", summary="List the keys")
def list_keys(service: Open) -> KeyList:
    return KeyList(keys=[Key.model_validate(row) for row in service.keys.all()])


@router.delete("/keys/{id}", status_code=204, summary="Revoke a key")
def revoke_key(id: Name, service: Open, actor: Actor) -> None:
    service.keys.revoke(id, actor)


@router.get("/audit", summary="Who did what, newest first")
def read_audit(query: Annotated[AuditRequest, Query()], service: Open) -> AuditPage:
    page = service.gallery.audit.entries(query.actor, query.action, query.limit, query.cursor)
    return AuditPage(entries=[AuditEntry.model_validate(row) for row in page.rows], next_cursor=page.next_cursor)
