"""Commands that make and measure models."""

import json
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from app.cli.opening import caller, start
from app.cli.terminal import AsJson, Rerank, complain, print_table, progress

if TYPE_CHECKING:
    from app.settings import Settings
    from models.folder import ModelFolder
    from training.recipe import Recipe

cli = typer.Typer()
Data = Annotated[Path, Option(help="A data set's folder, or its labels file.")]


@cli.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A name from `passerby recipes`, or a recipe file.")],
    data: Data,
    out: Annotated[Path, Option(help="The model folder to write.")],
    changes: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe.")] = None,
    base: Annotated[
        str | None,
        Option(help="A model to continue from. For acmr and imram, whose features to use: person's if left out."),
    ] = None,
    photos: Annotated[
        Path | None,
        Option(
            help="Unlabelled photos of people, on which `person` keeps what its base model knows.", metavar="FOLDER"
        ),
    ] = None,
) -> None:
    """Train a model. After an interruption, the same command resumes."""
    from models.runtime.device import choose_device
    from training.data.load import load_dataset
    from training.recipe import load_recipe, parse_setting

    settings = start()
    device = choose_device(settings.device)
    chosen = load_recipe(recipe, dict(map(parse_setting, changes or ())), variants=() if device == "cpu" else ("gpu",))
    parent, dataset = _find_model(base, settings) if base else None, load_dataset(data)
    if photos:
        dataset = replace(dataset, photos=_photos(photos, chosen))
    from training.train import Run

    with progress() as report:
        folder = Run(chosen, dataset, out, parent, device, report).train()
    if os.environ.get("RANK", "0") != "0":
        return
    print(f"The model is in {out}, with curves.png. Its best epoch on validation:")
    print_table(list(folder.config.validation), [[f"{value:g}" for value in folder.config.validation.values()]])


@cli.command()
def train_detector(
    folders: Annotated[list[Path], typer.Argument(help="In YOLO's layout, with images and labels.")],
    out: Annotated[Path, Option(help="The file of weights to write.", dir_okay=False)],
    steps: Annotated[int, Option(min=1)] = 12_000,
) -> None:
    """Train the light detector for video. After an interruption, the same command resumes."""
    from training.detector.train import train_light_detector

    device = start().device
    with progress() as report:
        train_light_detector(folders, out, steps, device, report)
    print(f"To use it, set PASSERBY_LIGHT_DETECTOR={out.resolve()}")


def _photos(folder: Path, recipe: "Recipe") -> list[Path]:
    from index.ingest.folders import walk
    from training.data.sample import DataError

    if not (found := sorted(entry.path for entry in walk([folder]) if entry.kind == "picture")):
        raise DataError(f"There are no pictures in {folder}.")
    if not any("photos" in stage.losses.active() for stage in recipe.stages().values()):
        raise DataError(f"The recipe '{recipe.name}' has no loss 'photos' on this device, so it would not use them.")
    return found


@cli.command()
def evaluate(
    data: Data,
    model: Annotated[
        str, Option(help="A model's name or folder, or the hub's OWNER/NAME of a CLIP or SigLIP model.")
    ] = "person",
    split: Annotated[
        Literal["train", "val", "test", "all"] | None,
        Option(case_sensitive=False, help="Left out: val, or all of a data set that has no splits."),
    ] = None,
    rerank: Rerank = None,
    page: Annotated[Path | None, Option("--report", help="A folder for a page of curves and examples.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on a data set, through the encoder that serves it."""
    from models.encoder import Encoder
    from training.data.load import default_split, load_split
    from training.evaluation.protocol import embed

    settings = start()
    folder, part = _find_model(model, settings), split or default_split(data)
    samples = load_split(data, part)
    if part == "all" and not split:
        complain("The data set has no splits, so all of it is used. If the model learnt from it, give --split val.")
    encoder = Encoder.load(folder, settings.cache_dir, settings.device)
    with progress() as report:
        embedded = embed(encoder, samples, report, rerank)
    figures = embedded.figures()
    if page:
        from training.evaluation.report import write_report

        complain(f"The report is {write_report(embedded, f'{model} on {data.resolve().name}, {part}', page)}")
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    back = figures.pop("image_to_text")
    print_table(("", *figures), [("text to image", *figures.values()), ("image to text", *back.values())])


def _find_model(name: str, settings: "Settings") -> "ModelFolder":
    from app.service import Service
    from models.folder import shipped_names
    from models.published import open_model

    if name not in shipped_names() and not Path(name).exists() and settings.data_dir.is_dir():
        with closing(Service.open(settings)) as service:
            if service.gallery.models.has(caller(), name):
                return service.gallery.models.get(caller(), name).folder
    return open_model(name, settings.cache_dir / "published")


@cli.command()
def recipes() -> None:
    """List the training recipes."""
    from training.recipe import load_recipe, recipe_names

    found = map(load_recipe, recipe_names())
    print_table(("recipe", "epochs", "what it trains"), ((r.name, r.epochs, r.description) for r in found))


@cli.command()
def draw(
    folder: Path,
    people: Annotated[int, Option(min=1, max=100_000)] = 100,
    pictures: Annotated[int, Option(min=1, max=100, help="Of each person.")] = 3,
    seed: int = 0,
) -> None:
    """Draw cartoon pedestrians with captions, to try search and training on."""
    from training.drawn.dataset import draw_dataset

    draw_dataset(folder, people, pictures, seed)
    print(f"{people * pictures} drawn pictures and their captions are in {folder}.")
