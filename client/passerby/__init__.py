"""The client of a Passerby server. Start with `Client`; the types of its replies are in `passerby.replies`."""

from passerby.client import Client
from passerby.errors import JobError, PasserbyError, UnreachableError
from passerby.notebook import show

__all__ = ["Client", "JobError", "PasserbyError", "UnreachableError", "show"]
