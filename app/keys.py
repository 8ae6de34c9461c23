"""API keys. Only their hashes are in the database; being long and random, they need no slow hash."""

import hashlib
import secrets
from collections.abc import Sequence
from functools import cached_property

import sqlalchemy as sa

from app.settings import Settings
from index.caller import Caller, Role
from index.store import audit
from index.store.database import Database, Row
from index.store.schema import keys, now
from models.support.errors import NotFoundError
from models.support.files import write_whole

_ADMIN = Caller("admin", Role.admin)
_VALID = sa.select(keys).where(keys.c.revoked_at.is_(None))
_BY_DIGEST = _VALID.where(keys.c.digest == sa.bindparam("digest"))
_BY_ID = _VALID.where(keys.c.id == sa.bindparam("id"))


class Keys:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self.admin_key_file = settings.data_dir / "admin.key"

    @cached_property
    def admin_key(self) -> str:
        """The setting, or else the key in the data folder, which is made on first use."""
        if self._settings.admin_key:
            return self._settings.admin_key.get_secret_value().strip()
        with self._database.write():
            if not (self.admin_key_file.is_file() and self.admin_key_file.read_text().strip()):
                write_whole(self.admin_key_file, f"{_new_key()}\n".encode(), mode=0o600)
        return self.admin_key_file.read_text().strip()

    def identify(self, key: str) -> Caller | None:
        if not key:
            return None
        if secrets.compare_digest(_digest(key), _digest(self.admin_key)):
            return _ADMIN
        return next(map(_holder, self._database.rows(_BY_DIGEST, digest=_digest(key))), None)

    def by_id(self, key_id: str | None) -> Caller | None:
        """Whoever holds this key, unless it is revoked. The admin key has no id."""
        return next(map(_holder, self._database.rows(_BY_ID, id=key_id)), None) if key_id else _ADMIN

    def create(self, caller: Caller, name: str, role: Role) -> tuple[Row, str]:
        """The record and the key itself, which cannot be had again."""
        caller.require(Role.admin)
        key = _new_key()
        values = {"id": secrets.token_hex(4), "name": name, "role": role, "digest": _digest(key), "created_at": now()}
        with self._database.write() as (connection, _):
            row = connection.execute(keys.insert().values(values).returning(keys)).one()
            audit.record(connection, caller.name, "create_key", key_id=row.id, name=name, role=role)
        return row, key

    def all(self, caller: Caller) -> Sequence[Row]:
        caller.require(Role.admin)
        return self._database.rows(sa.select(keys).order_by(keys.c.created_at))

    def revoke(self, caller: Caller, key_id: str) -> None:
        caller.require(Role.admin)
        with self._database.write() as (connection, _):
            revoking = keys.update().where(keys.c.id == key_id, keys.c.revoked_at.is_(None)).values(revoked_at=now())
            if not connection.execute(revoking).rowcount:
                raise NotFoundError("No valid key has that id.")
            audit.record(connection, caller.name, "revoke_key", key_id=key_id)


def _holder(key: Row) -> Caller:
    return Caller(f"{key.name} ({key.id})", Role(key.role), key_id=key.id)


def _new_key() -> str:
    return f"pb_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
