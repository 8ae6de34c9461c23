"""Times search and indexing over HTTP and the command line, beside the bare encoder and the stock model."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
import typer
from transformers import AutoModel

from app.cli.terminal import print_table
from app.settings import read_settings
from benchmarks.harness import Site
from index.database import chunks
from models.config import SiglipSettings
from models.encoder import Encoder
from models.folder import ModelFolder
from models.hub import base_folder
from models.networks.siglip import siglip_pixels
from models.pictures import pixels
from models.text import TextReader, pad, tokenizer_file
from training.data.load import load_split, read_picture
from training.drawn.dataset import draw_dataset
from training.evaluate import captions


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def stock(files: Sequence[Path], queries: Sequence[str]) -> tuple[float, float]:
    """SigLIP 2 as a user would run it, in eager float32: the median seconds a query, and seconds a picture."""
    settings = SiglipSettings()
    model, reader = AutoModel.from_pretrained(base_folder(settings.backbone)), TextReader(tokenizer_file(settings), 64)
    texts = [torch.from_numpy(pad([reader.tokens(query)], 64)[0]) for query in queries]
    pictures = siglip_pixels(torch.from_numpy(np.stack([pixels(read_picture(file), 224, 224) for file in files])))
    with torch.inference_mode():
        query = statistics.median(seconds(model.text_model, text) for text in texts)
        return query, statistics.median(seconds(model.vision_model, batch) / len(batch) for batch in pictures.split(8))


def measure(site: Site, model: str, files: list[Path], queries: list[str]) -> dict[str, float]:
    """The bare encoder and the service take turns, so that a busy spell slows both."""
    encoder = Encoder.load(ModelFolder.open(model), read_settings().cache_dir, "cpu")
    prepared = [encoder.prepare(read_picture(file)) for file in files]
    encoder.images(prepared[:8])
    bare = uploading = 0.0
    for batch, arrays in zip(chunks(files, 128), chunks(prepared, 128), strict=True):
        bare += seconds(encoder.images, arrays)
        uploading += seconds(site.upload, batch)
    turns = [(seconds(encoder.texts, [query]), seconds(site.search, query)) for query in queries]
    encoding, searching = np.array(turns).T
    adding = seconds(site.run, "add", *files, "--camera", "second")
    before_and_after = (bare + seconds(encoder.images, prepared)) / 2
    return {
        "bare around add": before_and_after / len(files),
        "bare picture": bare / len(files),
        "http picture": uploading / len(files),
        "add": adding / len(files),
        "add start": seconds(site.run, "add", files[0], "--camera", "third") / len(files),
        "bare query": float(np.median(encoding)),
        "http query": float(np.median(searching)),
        "http mean": float(np.mean(searching)),
        "query cost": float(np.median(searching - encoding)),
        "command": statistics.median(seconds(site.run, "search", query) for query in queries[:3]),
    }


def main(data: Path | None = None, model: str = "person", pictures: int = 384, queries: int = 300) -> None:
    """`data` is a data set whose val split gives the pictures and queries. Left out, they are drawn."""
    with TemporaryDirectory() as folder:
        if data is None:
            draw_dataset(data := Path(folder, "drawn"), people=4 * pictures)
        samples = load_split(data, "val")
        samples = samples[:: max(1, len(samples) // pictures)][:pictures]
        files, texts = [sample.path.resolve() for sample in samples], captions(samples)[:queries]
        with Site(Path(folder), model=model) as site:
            took = measure(site, model, files, texts)
        stock_query, stock_picture = stock(files[:32], texts[:40])

    def query(name: str, value: float) -> tuple[str, str, str]:
        return name, f"{1000 * value:.1f} ms", f"{stock_query / value:.1f} x"

    def picture(name: str, value: float) -> tuple[str, str, str]:
        return name, f"{1 / value:.1f} a second", f"{stock_picture / value:.1f} x"

    adding = took["add"] - took["add start"]
    rows = [
        query("query, stock text tower, median", stock_query),
        query("query, bare encoder, median", took["bare query"]),
        query("query, POST /search, median", took["http query"]),
        query("query, POST /search, mean", took["http mean"]),
        ("  cost of the service, median", f"{1000 * took['query cost']:.1f} ms", ""),
        ("passerby search, with its start", f"{took['command']:.2f} s", ""),
        picture("pictures, stock image tower", stock_picture),
        picture("pictures, bare encoder", took["bare picture"]),
        picture("pictures, POST /gallery", took["http picture"]),
        ("  cost of the service", f"{took['http picture'] / took['bare picture'] - 1:.1%}", ""),
        picture("pictures, passerby add, with its start", took["add"]),
        picture("pictures, passerby add, once started", adding),
        ("  cost of the indexer, once started", f"{adding / took['bare around add'] - 1:.1%}", ""),
    ]
    print_table((f"{model}, {len(files)} pictures", "measured", "against stock"), rows)


if __name__ == "__main__":
    typer.run(main)
