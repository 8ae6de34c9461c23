"""Registering, listing and switching models."""

from dataclasses import dataclass

from index.caller import Caller
from index.parts import Parts
from index.store.database import Row
from index.store.space import release_if_full
from index.switching.activation import OnSwitch, activate, follow_setting
from index.switching.registry import Model
from models.folder import ModelFolder
from models.support.progress import Report, silent


@dataclass(frozen=True)
class Models:
    _parts: Parts

    def all(self, caller: Caller) -> tuple[list[Model], str | None]:
        """Also the name of the active one."""
        caller.require_site()
        return self._parts.registry.all(), self._parts.database.state().model

    def get(self, caller: Caller, name: str) -> Model:
        caller.require_site()
        return self._parts.registry.get(name)

    def has(self, caller: Caller, name: str) -> bool:
        caller.require_site()
        return self._parts.registry.has(name)

    def active(self, caller: Caller) -> Model:
        caller.require_site()
        state = self._parts.database.state()
        return Model(state.model, self._parts.registry.folder(state.fingerprint))

    def add(self, caller: Caller, folder: ModelFolder, name: str | None, job: str | None = None) -> Model:
        caller.require_site()
        return self._parts.registry.add(folder, name, caller.name, job)

    def remove(self, caller: Caller, name: str) -> None:
        caller.require_site()
        release_if_full(self._parts.root)
        self._parts.registry.remove(name, caller.name)

    def activate(self, caller: Caller, name: str, report: Report = silent, on_switch: OnSwitch | None = None) -> None:
        activate(self._parts, self.get(caller, name), caller.name, report, on_switch)

    def submit_activation(self, caller: Caller, name: str) -> Row:
        return self._parts.queue.submit("activate", {"model": self.get(caller, name).name}, caller.name)

    def follow_setting(self, setting: str | None, report: Report, *, switch: bool) -> None:
        """For the service itself. A gallery's first model comes from the setting; only `switch` changes it later."""
        if switch or not self._parts.database.state().fingerprint:
            follow_setting(self._parts, setting, report)
