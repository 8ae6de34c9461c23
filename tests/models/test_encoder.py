"""One contract, held by every architecture."""

import subprocess
import sys

import numpy as np
import pytest

from models.encoder import DescriptionError, Encoder
from models.folder import ModelFolder
from models.networks.build import load_heads, load_network
from models.runtime.compiled import compile_model
from models.runtime.eager import EagerRuntime
from models.text import tokenizer_file
from training.data.load import read_picture

pytestmark = pytest.mark.slow

TEXTS = ["a woman in a red coat", "a man in a blue jacket", "green pants", "a man in a mauve poncho and black shoes"]


@pytest.fixture(scope="module", params=["trained", "stock", "headed", "person"])
def folder(request):
    return ModelFolder.open("person" if request.param == "person" else request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def encoder(folder, cache):
    return Encoder.load(folder, cache, "cpu")


def embed(encoder, paths):
    return encoder.image_vectors([encoder.prepare(read_picture(path)) for path in paths])


def test_unit_vectors_that_ignore_their_batch(encoder, pictures):
    for vectors, alone in (
        (embed(encoder, pictures[:5]), [embed(encoder, [path])[0] for path in pictures[:5]]),
        (encoder.encode_texts(TEXTS), [encoder.encode_texts([text])[0] for text in TEXTS]),
    ):
        assert vectors.dtype == np.float32
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
        np.testing.assert_allclose(vectors, alone, atol=1e-5)


def test_the_compiled_model_is_the_network(encoder, folder, pictures):
    network = load_network(folder)
    runtime = EagerRuntime(network, load_heads(folder, network))
    plain = Encoder(folder.config, runtime, tokenizer_file(folder.config.network))
    assert (embed(encoder, pictures[:4]) * embed(plain, pictures[:4])).sum(axis=1).min() > 0.99
    assert (encoder.encode_texts(TEXTS) * plain.encode_texts(TEXTS)).sum(axis=1).min() > 0.995
    if encoder.reranker:
        vectors, regions = encoder.encode_images([encoder.prepare(read_picture(path)) for path in pictures[:4]])
        for reading in map(encoder.reader.read, ["red", *TEXTS]):
            found = encoder.reranker.weigh(reading, regions, vectors)
            np.testing.assert_allclose(found, plain.reranker.weigh(reading, regions, vectors), atol=0.02)
            alone = encoder.reranker.weigh(reading, regions[:1], vectors[:1])
            np.testing.assert_allclose(found.imram[:1], alone.imram, atol=1e-5)


def test_capitals_and_spacing_change_nothing(encoder):
    clean, typed = encoder.encode_texts(["a woman in a red coat", "\ufeff  A WOMAN\tin a\u00a0Red\u200b   coat\r\n"])
    np.testing.assert_array_equal(clean, typed)


def test_a_long_description_is_cut_and_says_so(encoder):
    long = "a man in a red coat " * 30
    assert encoder.read(long).truncated and not encoder.read(TEXTS[0]).truncated
    np.testing.assert_array_equal(*encoder.encode_texts([long, long + "a man"]))


def test_a_description_needs_words(encoder):
    with pytest.raises(DescriptionError, match="no words"):
        encoder.read("?! …")


@pytest.mark.parametrize("text", ["una mujer con abrigo rojo", "穿红色外套的女人", "Frau in rotem Mantel"])
def test_a_model_refuses_a_language_it_never_saw(trained, cache, text):
    with pytest.raises(DescriptionError, match="siglip2"):
        Encoder.load(ModelFolder.open(trained), cache, "cpu").read(text)


def test_a_damaged_compiled_model_is_made_again(stock, cache):
    graph = compile_model(ModelFolder.open(stock), cache) / "text.onnx"
    graph.write_bytes(b"cut")
    assert len(Encoder.load(ModelFolder.open(stock), cache, "cpu").encode_texts(TEXTS)) == len(TEXTS)


def test_onnx_runtime_keeps_no_telemetry(stock, cache, tmp_path):
    graph = compile_model(ModelFolder.open(stock), cache) / "text.onnx"
    probe = f"from models.runtime.session import Session; Session({str(graph)!r})"
    subprocess.run([sys.executable, "-c", probe], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
