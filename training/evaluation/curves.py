"""Plots a run's losses and validation figures."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

PANELS = {"Training loss": ("loss",), "Validation, %": ("rank1", "rank10", "map")}


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, prefixes) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for name in dict.fromkeys(name for record in history for name in record if name.startswith(prefixes)):
            points = [(record["epoch"], record[name]) for record in history if name in record]
            axes.plot(*zip(*points, strict=True), marker=".", label=name)
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if axes.lines:
            axes.legend()
    figure.savefig(path)
