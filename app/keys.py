"""API keys. Only their hashes are in the database; being long and random, they need no slow hash."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import datetime
from functools import cached_property

import sqlalchemy as sa

from app.settings import Settings
from index.caller import Caller, Role, fold
from index.store import audit
from index.store.cameras import Camera, find
from index.store.database import Database, Row
from index.store.schema import keys, now
from models.support.errors import ForbiddenError, NotFoundError, PasserbyError
from models.support.files import write_whole

_ADMIN = Caller("admin", Role.admin)
_VALID = sa.select(keys).where(
    keys.c.revoked_at.is_(None), keys.c.expires_at.is_(None) | (keys.c.expires_at > sa.bindparam("now"))
)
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
        return next(map(_holder, self._database.rows(_BY_DIGEST, digest=_digest(key), now=now())), None)

    def by_id(self, key_id: str | None) -> Caller | None:
        """Whoever holds this key, unless it is revoked or has expired. The admin key has no id."""
        return next(map(_holder, self._database.rows(_BY_ID, id=key_id, now=now())), None) if key_id else _ADMIN

    def create(
        self,
        caller: Caller,
        name: str,
        role: Role,
        cameras: Collection[str] | None = None,
        expires_at: datetime | None = None,
    ) -> tuple[Row, str]:
        """The record and the key itself, which cannot be had again. A limit that is left out is the caller's own."""
        caller.require(Role.admin)
        cameras, expires_at = self._cameras(caller, cameras), self._expiry(caller, expires_at)
        key, described = _new_key(), {"name": name, "role": role, "cameras": cameras}
        values = {"id": secrets.token_hex(4), "digest": _digest(key), "created_at": now(), "expires_at": expires_at}
        with self._database.write() as (connection, _):
            row = connection.execute(keys.insert().values(values | described).returning(keys)).one()
            expiry = expires_at and expires_at.isoformat()
            audit.record(connection, caller.name, "create_key", key_id=row.id, expires_at=expiry, **described)
        return row, key

    def all(self, caller: Caller) -> list[Row]:
        """Those that the caller could have made. A wider key is as good as not there."""
        caller.require(Role.admin)
        rows = self._database.rows(sa.select(keys).order_by(keys.c.created_at))
        return [key for key in rows if caller.sees_all(key.cameras) and caller.lasts_until(key.expires_at)]

    def revoke(self, caller: Caller, key_id: str) -> None:
        within_reach = any(key.id == key_id for key in self.all(caller))
        with self._database.write() as (connection, _):
            revoking = keys.update().where(keys.c.id == key_id, keys.c.revoked_at.is_(None)).values(revoked_at=now())
            if not (within_reach and connection.execute(revoking).rowcount):
                raise NotFoundError("No valid key has that id.")
            audit.record(connection, caller.name, "revoke_key", key_id=key_id)

    def _cameras(self, caller: Caller, asked: Collection[str] | None) -> list[str] | None:
        """Each once, and as the gallery spells it."""
        if (names := caller.cameras if asked is None else asked) is None:
            return None
        for name in names:
            caller.require_camera(name)
        known = find(self._database, names)
        spelt = {fold(name): known[fold(name)].name if fold(name) in known else name for name in names}
        return [spelt[folded] for folded in sorted(spelt)]

    def _expiry(self, caller: Caller, asked: datetime | None) -> datetime | None:
        if not (expires_at := Camera(None, self._settings.zone).moment(asked)):
            return caller.expires_at
        if expires_at <= now():
            raise PasserbyError("The key's expiry has already passed.")
        if not caller.lasts_until(expires_at):
            raise ForbiddenError("A key cannot make one that expires later than it does itself.")
        return expires_at


def _holder(key: Row) -> Caller:
    cameras = None if key.cameras is None else frozenset(key.cameras)
    return Caller(f"{key.name} ({key.id})", Role(key.role), cameras, key.id, key.expires_at)


def _new_key() -> str:
    return f"pb_{secrets.token_urlsafe(32)}"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
