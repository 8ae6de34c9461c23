"""Opens what the settings describe. The server, the worker and the command line all start here."""

from dataclasses import dataclass
from typing import Self

from app.keys import Keys
from app.sessions import Sessions
from app.settings import Settings
from index.gallery import Gallery


@dataclass(frozen=True)
class Service:
    settings: Settings
    gallery: Gallery
    keys: Keys
    sessions: Sessions

    @classmethod
    def open(cls, settings: Settings) -> Self:
        gallery = Gallery(
            settings.data_dir,
            settings.cache_dir,
            settings.device,
            settings.engines,
            settings.detector,
            settings.zone,
            settings.light_detector,
        )
        keys = Keys(gallery.database, settings)
        return cls(settings, gallery, keys, Sessions(gallery.database, keys))

    def close(self) -> None:
        self.gallery.close()
