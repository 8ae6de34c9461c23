"""Fits a calibration for a model folder that training did not give one, as was done for `siglip2`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.witness import Searcher
from models.folder import CALIBRATION, CONFIG, ModelFolder
from models.support.files import write_whole
from training.calibration.trials import TYPICAL, calibrate
from training.data.load import load_dataset
from training.drawn.dataset import draw_dataset
from training.evaluation.protocol import captions


def main(
    model: str,
    data: Annotated[Path, typer.Argument(help="A data set. The curves are fitted on its val split.")],
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the pictures' vectors in.")] = None,
    pictures: Annotated[int | None, typer.Option(help="Only the first so many of the val split.")] = None,
    drawn: Annotated[int, typer.Option(help="Use so many drawn people in place of the train split.")] = 0,
) -> None:
    """Writes into the model's folder."""
    folder, searcher, dataset = ModelFolder.open(model), Searcher(model, cache), load_dataset(data)
    val, typical = dataset.val[:pictures], dataset.train[:: len(dataset.train) // TYPICAL + 1]
    with TemporaryDirectory() as scratch:
        if drawn:
            draw_dataset(Path(scratch), people=drawn, pictures=1)
            typical = load_dataset(Path(scratch), make_val=False).train
        others = searcher.features("drawn" if drawn else "train", typical).vectors
    images = searcher.features("val", val).vectors
    calibrate(searcher.encoder, val, images, others, captions(typical)).save(folder.path / CALIBRATION)
    # Edited as text, since settings that the file leaves out must stay out of the fingerprint.
    config = json.loads((folder.path / CONFIG).read_bytes()) | {"calibrated": True}
    write_whole(folder.path / CONFIG, f"{json.dumps(config, indent=2)}\n".encode())


if __name__ == "__main__":
    typer.run(main)
