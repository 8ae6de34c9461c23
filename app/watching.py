"""The chores of watches. Servers and workers all do them, so hits are found and sent while any one of them runs."""

from app.background import Chore
from app.service import Service

LOOK_SECONDS, SEND_SECONDS = 1.0, 0.5


def watch_chores(service: Service) -> list[Chore]:
    gallery = service.gallery
    watches, addresses = gallery.watches, gallery.addresses
    return [(watches.look, LOOK_SECONDS), (lambda: addresses.deliver(service.settings.public_url), SEND_SECONDS)]
