"""How long work tells a terminal or a job where it stands."""

from collections.abc import Callable

# Called with the stage, the units done and their total. It may raise, to stop the work.
Report = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report to nobody."""
