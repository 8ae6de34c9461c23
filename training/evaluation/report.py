"""One self-contained page about an evaluation: figures, curves, a map of the vectors, and example queries."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from models.support.files import write_whole
from training.data.load import read_picture
from training.data.sample import lot
from training.evaluation.metrics import SCOPE, Ranking
from training.evaluation.protocol import Embedded, captions

EXAMPLES, RESULTS, MAPPED = 8, 8, 400


def write_report(embedded: Embedded, title: str, folder: Path) -> Path:
    rankings = {"Text to image": embedded.text_to_image(), "Image to text": embedded.image_to_text()}
    texts = rankings["Text to image"]
    order = np.lexsort((-texts.average_precision, texts.first_hit))
    groups = {"Best queries": order[:EXAMPLES].tolist(), "Worst queries": order[::-1][:EXAMPLES].tolist()}
    chosen = {query for queries in groups.values() for query in queries}
    shown = {q: _example(embedded, q, row, texts) for q, row in enumerate(embedded.scores()) if q in chosen}
    page = Environment(loader=PackageLoader("training.evaluation", "."), autoescape=True).get_template("report.html")
    content = page.render(
        title=title,
        embedded=embedded,
        figures={name: ranking.figures() for name, ranking in rankings.items()},
        plots={"CMC and precision-scope curves": _curves(rankings), "t-SNE of the two modalities": _map(embedded)},
        examples={name: [shown[query] for query in queries] for name, queries in groups.items()},
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "index.html", content.encode(errors="replace"))
    return folder / "index.html"


def _example(embedded: Embedded, query: int, scores: np.ndarray, ranking: Ranking) -> dict[str, Any]:
    own = [sample for sample in embedded.samples for _ in sample.captions][query]
    results = [embedded.samples[row] for row in np.argsort(-scores)[:RESULTS]]
    return {
        "text": captions(embedded.samples)[query],
        "rank": ranking.first_hit[query],
        "own": _thumbnail(own.path),
        "results": [(_thumbnail(sample.path), sample.person == own.person) for sample in results],
    }


def _curves(rankings: dict[str, Ranking]) -> str:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    cmc, scope = figure.subplots(1, 2)
    for name, ranking in rankings.items():
        ranks = np.arange(1, len(ranking.precision_at) + 1)
        cmc.plot(ranks, 100 * (ranking.first_hit[:, None] <= ranks).mean(axis=0), label=name)
        scope.plot(ranks, 100 * ranking.precision_at, label=name)
    cmc.set(title="CMC", xlabel="Rank", ylabel="Queries with a hit, %", xlim=(1, SCOPE))
    scope.set(title="Precision-scope", xlabel="Results", ylabel="Hits among them, %", xlim=(1, SCOPE))
    cmc.legend()
    return _plot(figure)


def _map(embedded: Embedded) -> str:
    """Some whole people, each picture joined to its first caption."""
    starts = np.cumsum([0, *(len(sample.captions) for sample in embedded.samples)])
    rows = [row for row, sample in enumerate(embedded.samples) if sample.captions]
    rows = sorted(rows, key=lambda row: lot(embedded.samples[row].person))[:MAPPED]
    vectors = np.concatenate([embedded.images[rows], embedded.texts[starts[rows]]])
    tsne = TSNE(perplexity=min(30, len(rows)), metric="cosine", init="random", random_state=0)
    images, texts = np.split(tsne.fit_transform(vectors), 2)
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*np.stack([images, texts]).transpose(2, 0, 1), color="grey", alpha=0.2, linewidth=0.5, zorder=0)
    axes.scatter(images[:, 0], images[:, 1], s=12, label="Pictures")
    axes.scatter(texts[:, 0], texts[:, 1], s=12, marker="^", label="Their captions")
    axes.set(xticks=[], yticks=[])
    axes.legend()
    return _plot(figure)


def _plot(figure: Figure) -> str:
    figure.savefig(content := io.BytesIO(), format="png", dpi=110)
    return _inline("png", content)


def _thumbnail(path: Path) -> str:
    picture = read_picture(path)
    picture.thumbnail((192, 192))
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return _inline("jpeg", content)


def _inline(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
