"""A model's query time as it is served, beside its own network in eager float32."""

import statistics

import typer

from app.settings import read_settings
from benchmarks.stock import seconds
from models.encoder import Encoder
from models.folder import ModelFolder
from models.networks.build import load_heads, load_network
from models.runtime.eager import EagerRuntime
from models.text import tokenizer_file


def main(model: str, query: str = "a woman in a red coat with a black backpack") -> None:
    folder = ModelFolder.open(model)
    network = load_network(folder)
    eager = Encoder(
        folder.config, EagerRuntime(network, load_heads(folder, network)), tokenizer_file(folder.config.network)
    )
    served = Encoder.load(folder, read_settings().cache_dir, "cpu")
    print(f"cosine of the two: {eager.encode_texts([query])[0] @ served.encode_texts([query])[0]:.4f}")
    for name, encoder in (("eager", eager), ("served", served)):
        print(f"{name}: {1000 * statistics.median(seconds(encoder.encode_texts, [query]) for _ in range(25)):.1f} ms")


if __name__ == "__main__":
    typer.run(main)
