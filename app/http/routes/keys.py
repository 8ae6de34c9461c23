from typing import Annotated

from fastapi import Query

from app.http.access import Open, guarded
from app.http.dependencies import Asker, Door
from app.http.schemas.admin import AuditEntry, AuditPage, AuditRequest, Key, KeyList, KeyRequest, NewKey
from app.http.schemas.fields import Name
from index.caller import Role
from index.store.filters import Filter

router = guarded(Role.admin, "access", prefix="/admin")
auditing = guarded(Role.admin, "access", whole_site=True, prefix="/admin")
routers = [router, auditing]


@router.post("/keys", status_code=201, summary="Make a key")
def create_key(body: KeyRequest, service: Open, caller: Asker) -> NewKey:
    """It can be no wider than the key that makes it. It may name cameras that are yet to be set up."""
    row, key = service.keys.create(caller, body.name, body.role, body.cameras, body.expires_at)
    unknown = service.gallery.cameras.unknown(caller, Filter(row.cameras))
    return NewKey(**row._asdict(), key=key, unknown_cameras=unknown)


@router.get("/keys", summary="List the keys that are no wider than the caller's")
def list_keys(service: Open, caller: Asker) -> KeyList:
    return KeyList(keys=[Key.model_validate(row) for row in service.keys.all(caller)])


@router.delete("/keys/{id}", status_code=204, summary="Revoke a key")
def revoke_key(id: Name, service: Open, caller: Asker) -> None:
    service.keys.revoke(caller, id)


@auditing.get("/audit", summary="Who did what, newest first")
def read_audit(query: Annotated[AuditRequest, Query()], gallery: Door, caller: Asker) -> AuditPage:
    page = gallery.audit_record(caller, query.wanted(), query.limit, query.cursor)
    return AuditPage(entries=[AuditEntry.model_validate(row) for row in page.rows], next_cursor=page.next_cursor)
