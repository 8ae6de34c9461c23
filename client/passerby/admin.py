"""Models and keys, which need the role admin."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from passerby import replies
from passerby.connection import Resource, given, segment
from passerby.options import Time


class Models(Resource):
    def all(self) -> list[replies.Model]:
        return self._connection.ask(replies.ModelList, "GET", "/admin/models").models

    def activate(self, name: str) -> replies.Job:
        """Gives the job that embeds the gallery with it, and then switches."""
        return self._connection.ask(replies.Job, "POST", f"/admin/models/{segment(name)}/activate")

    def delete(self, name: str) -> None:
        self._connection.send("DELETE", f"/admin/models/{segment(name)}")

    def recipes(self) -> replies.RetrainChoices:
        return self._connection.ask(replies.RetrainChoices, "GET", "/admin/recipes")

    def retrain(
        self,
        *,
        recipe: str | None = None,
        dataset: str | None = None,
        base: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        promote: Literal["if_better", "never"] = "if_better",
    ) -> replies.RetrainJob:
        body = given(recipe=recipe, dataset=dataset, base=base, overrides=overrides, promote=promote)
        return self._connection.ask(replies.RetrainJob, "POST", "/admin/retrain", body=body)


class Keys(Resource):
    def all(self) -> list[replies.Key]:
        return self._connection.ask(replies.KeyList, "GET", "/admin/keys").keys

    def create(
        self,
        name: str,
        role: Literal["viewer", "editor", "admin"] = "viewer",
        *,
        cameras: Sequence[str] | None = None,
        expires_at: Time | None = None,
    ) -> replies.NewKey:
        """A limit that is left out is that of the key that makes it."""
        body = given(name=name, role=role, cameras=cameras, expires_at=expires_at)
        return self._connection.ask(replies.NewKey, "POST", "/admin/keys", body=body)

    def revoke(self, id: str) -> None:
        self._connection.send("DELETE", f"/admin/keys/{segment(id)}")
