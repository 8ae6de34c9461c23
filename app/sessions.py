"""A browser's sign-in. Its cookie holds a token in place of the key, and the database only that token's hash."""

import hashlib
import secrets
from datetime import timedelta

import sqlalchemy as sa

from app.keys import Keys
from index.caller import Caller
from index.store import audit
from index.store.database import Database
from index.store.schema import now, sessions

LIFETIME = timedelta(hours=12)
_LIVE = sa.select(sessions.c.key_id).where(
    sessions.c.digest.in_(sa.bindparam("digests", expanding=True)), sessions.c.expires_at > sa.bindparam("now")
)


class Sessions:
    """A session ends when it expires, when its holder signs out, and when its key stops working."""

    def __init__(self, database: Database, keys: Keys) -> None:
        self._database, self._keys = database, keys

    def open(self, caller: Caller, replacing: str) -> str:
        """A new token. The browser's earlier one, if it has any, stops working."""
        token = secrets.token_urlsafe(32)
        digest = self._digest(token, admin=caller.key_id is None)
        with self._database.write() as (connection, _):
            ended = sessions.c.digest.in_(self._digests(replacing)) | (sessions.c.expires_at <= now())
            connection.execute(sessions.delete().where(ended))
            connection.execute(
                sessions.insert().values(digest=digest, key_id=caller.key_id, expires_at=now() + LIFETIME)
            )
            audit.record(connection, caller.name, "sign_in")
        return token

    def identify(self, token: str) -> Caller | None:
        rows = self._database.rows(_LIVE, digests=self._digests(token), now=now()) if token else ()
        return self._keys.by_id(rows[0].key_id) if rows else None

    def end(self, caller: Caller, token: str) -> None:
        with self._database.write() as (connection, _):
            if connection.execute(sessions.delete().where(sessions.c.digest.in_(self._digests(token)))).rowcount:
                audit.record(connection, caller.name, "sign_out")

    def _digests(self, token: str) -> list[str]:
        return [self._digest(token, admin=False), self._digest(token, admin=True)]

    def _digest(self, token: str, admin: bool) -> str:
        """The admin key has no record to revoke. Its sessions' hashes include it, so replacing it ends them."""
        secret = f"admin {self._keys.admin_key} {token}" if admin else f"key {token}"
        return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
