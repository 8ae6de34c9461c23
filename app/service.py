"""Opens what the settings describe. The server, the worker and the command line all start here."""

from dataclasses import dataclass
from typing import Self

from app.keys import Keys
from app.settings import Settings
from index.door.jobs import Jobs
from index.gallery import Gallery


@dataclass(frozen=True)
class Service:
    settings: Settings
    gallery: Gallery
    keys: Keys
    jobs: Jobs

    @classmethod
    def open(cls, settings: Settings) -> Self:
        gallery = Gallery(settings.data_dir, settings.cache_dir, settings.device, settings.engines, settings.detector)
        return cls(settings, gallery, Keys(gallery.database, settings), gallery.jobs)

    def close(self) -> None:
        self.gallery.close()
