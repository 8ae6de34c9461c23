"""The chores of watches. Servers and workers all do them, so hits are found and sent while any one of them runs."""

from app.background import Chore
from app.service import Service

LOOK_SECONDS, SEND_SECONDS = 1.0, 0.5
# A look ends after this long, so that a watch with days to make up does not keep the others from new arrivals.
LONGEST_LOOK_SECONDS = 2


def watch_chores(service: Service) -> list[Chore]:
    gallery = service.gallery
    watches, addresses = gallery.watches, gallery.addresses
    return [
        (lambda: watches.look(LONGEST_LOOK_SECONDS), LOOK_SECONDS),
        (lambda: addresses.deliver(service.settings.public_url), SEND_SECONDS),
    ]
