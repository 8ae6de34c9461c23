"""The client. Adding and searching are its own methods, and the rest is grouped by what it acts on."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import httpx

from passerby import replies
from passerby.admin import Keys, Models
from passerby.cameras import Cameras
from passerby.connection import Connection, given, log, segment, to_json
from passerby.files import File, batches, read, several, streamed
from passerby.gallery import Items, Labels, Recordings
from passerby.jobs import Jobs
from passerby.options import AuditFilters, Box, Detect, Metadata, SearchOptions, Time
from passerby.watches import Addresses, Watches

DEFAULT_URL = "http://127.0.0.1:8000"
# How many go in one request.
_UPLOADED_AT_ONCE, _EMBEDDED_AT_ONCE = 1000, 64
# A large upload is answered only when it is done.
_TIMEOUT = httpx.Timeout(600, connect=10)


class Client:
    """One client may be shared by threads."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60, **httpx_options: Any
    ) -> None:
        """`url` and `key` default to PASSERBY_URL and PASSERBY_KEY. A 503 is retried for `retry_seconds`."""
        url = url or os.environ.get("PASSERBY_URL") or DEFAULT_URL
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"The URL must start with http:// or https://, as {DEFAULT_URL} does.")
        http = httpx.Client(base_url=url, **{"timeout": _TIMEOUT, **httpx_options})
        # A key that was read from a file may end in a line break.
        if key := (os.environ.get("PASSERBY_KEY", "") if key is None else key).strip():
            http.headers["authorization"] = f"Bearer {key}"
        self._connection = connection = Connection(http, retry_seconds)
        self.items, self.recordings, self.labels = Items(connection), Recordings(connection), Labels(connection)
        self.cameras, self.jobs = Cameras(connection), Jobs(connection)
        self.watches, self.addresses = Watches(connection), Addresses(connection)
        self.models, self.keys = Models(connection), Keys(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def add(
        self,
        files: File | Iterable[File],
        *,
        camera: str | None = None,
        captured_at: Time | None = None,
        metadata: Metadata | Sequence[Metadata | None] | None = None,
        boxes: Sequence[Sequence[Box] | None] | None = None,
        detect: Detect = "auto",
        skip_erased: bool = False,
    ) -> list[replies.Outcome]:
        """Add any number of pictures, and give an outcome for each. It is safe to repeat.

        `metadata` is one object for all the files, or one for each. `boxes` has each file's people, in pixels.
        A rejected file raises nothing, since the others go in, but it is logged.
        """
        files = several(files)
        each = given(metadata=[metadata] * len(files) if isinstance(metadata, Mapping) else metadata, boxes=boxes)
        for name, values in each.items():
            if len(values) != len(files):
                raise ValueError(f"There are {len(files)} files, so {name} needs {len(files)} entries.")
        texts = {name: [*map(to_json, values)] for name, values in each.items()}
        shared = {"camera": camera, "captured_at": captured_at, "detect": detect, "skip_erased": skip_erased}
        outcomes = []
        for batch in batches(zip(files, range(len(files)), strict=True), _UPLOADED_AT_ONCE):
            form = shared | {name: [values[place] for _, place in batch] for name, values in texts.items()}
            parts = [("files", file) for file, _ in batch]
            # If all are rejected the status is 422, and the reply still has their outcomes.
            response = self._connection.send("POST", "/gallery", form=form, files=parts, check=False)
            outcomes += self._connection.read(replies.Uploaded, response).files
        for outcome in outcomes:
            if outcome.error:
                log.warning("%r: %s", outcome.filename, outcome.error)
        return outcomes

    def add_video(
        self,
        file: File,
        *,
        camera: str | None = None,
        captured_at: Time | None = None,
        metadata: Metadata | None = None,
        wait: bool = True,
    ) -> replies.Job:
        """The finished job's `result` is like an `Outcome`. `captured_at` is when the video starts."""
        form = {"camera": camera, "captured_at": captured_at, "metadata": metadata}
        with streamed(file) as part:
            job = self._connection.ask(replies.Job, "POST", "/gallery/footage", form=form, files={"file": part})
        return self.jobs.wait(job) if wait else job

    def add_samples(self) -> list[replies.Outcome]:
        """Drawn people to try the search on, from the camera `drawn samples`."""
        return self._connection.ask(replies.Uploaded, "POST", "/gallery/samples").files

    def search(self, description: str | None = None, **options: Unpack[SearchOptions]) -> replies.SearchReply:
        """By words, by the pictures in `like`, by a `vector`, or by several of them."""
        body = given(description=description, **options)
        return self._connection.ask(replies.SearchReply, "POST", "/search", body=body)

    def search_by_image(
        self,
        file: File,
        description: str | None = None,
        *,
        detect: Detect = "auto",
        box: Box | None = None,
        **options: Unpack[SearchOptions],
    ) -> replies.ImageSearchReply:
        """For the largest person in the picture, or for the one in `box`, whose numbers go from 0 to 1."""
        form = {"description": description, "detect": detect, "box": box, **options}
        if (vector := options.get("vector")) is not None:
            form["vector"] = to_json(vector)
        return self._connection.ask(
            replies.ImageSearchReply, "POST", "/search/image", form=form, files={"file": read(file)}
        )

    def trail(
        self,
        id: int,
        *,
        like: Sequence[int] | None = None,
        unlike: Sequence[int] | None = None,
        cameras: Sequence[str] | None = None,
        min_match: float | None = None,
    ) -> replies.Trail:
        """Who looks like this item within 12 hours. `like` are the sightings confirmed, and `unlike` those rejected."""
        query = {"like": like, "unlike": unlike, "cameras": cameras, "min_match": min_match}
        return self._connection.ask(replies.Trail, "GET", f"/gallery/{segment(id)}/trail", query=query)

    def explain(self, description: str, id: int) -> list[replies.Word]:
        """Which region of a picture each word matches. It needs a model with a re-ranker."""
        body = {"description": description, "id": id}
        return self._connection.ask(replies.Explanation, "POST", "/search/explain", body=body).words

    def embed(
        self,
        texts: str | Iterable[str] | None = None,
        *,
        files: File | Iterable[File] | None = None,
        detect: Detect = "never",
        model: str | None = None,
    ) -> replies.Embeddings:
        """The active model's vectors for any number of texts, or of pictures. Nothing is stored."""
        texts = [texts] if isinstance(texts, str) else [] if texts is None else list(texts)
        files = [] if files is None else several(files)
        if bool(texts) == bool(files):
            raise ValueError("Give either some texts or some files.")
        whole: replies.Embeddings | None = None
        for parts in _embed_requests(texts, files):
            # With the model named, a switch between two requests is an error, and never a mix of vectors.
            same = given(model=whole.model if whole else model)
            parts |= {"form": same | {"detect": detect}} if files else {"body": parts["body"] | same}
            some = self._connection.ask(replies.Embeddings, "POST", "/embed", **parts)
            if whole:
                whole.vectors += some.vectors
                whole.understood += some.understood
            whole = whole or some
        assert whole
        return whole

    def export(
        self,
        results: Iterable[replies.Picture | int],
        to: str | os.PathLike[str],
        *,
        description: str | None = None,
        reference: str | None = None,
        bystanders: Literal["masked", "shown"] | None = None,
    ) -> list[int]:
        """Write a ZIP of these results or ids. Gives the ids that are no longer there."""
        chosen = [
            given(id=one.id, score=getattr(one, "score", None)) if isinstance(one, replies.Picture) else {"id": one}
            for one in results
        ]
        body = given(results=chosen, description=description, reference=reference, bystanders=bystanders)
        # Masking bystanders takes about a second for each result.
        response = self._connection.send("POST", "/export", body=body, patient=True)
        Path(to).write_bytes(response.content)
        return [int(id) for id in response.headers.get("passerby-missing", "").split(",") if id]

    def audit(self, **filters: Unpack[AuditFilters]) -> Iterator[replies.AuditEntry]:
        """Who did what, newest first."""
        for page in self._connection.pages(replies.AuditPage, "/admin/audit", filters):
            yield from page.entries

    def session(self) -> replies.Session:
        """Who is asking, and what the active model can do."""
        return self._connection.ask(replies.Session, "GET", "/session")

    def health(self) -> None:
        """Raises unless searches can be answered."""
        self._connection.send("GET", "/health")

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return self._connection.send("GET", "/metrics").text


def _embed_requests(texts: Sequence[str], files: Sequence[File]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(texts), _EMBEDDED_AT_ONCE):
        yield {"body": {"texts": texts[start : start + _EMBEDDED_AT_ONCE]}}
    for batch in batches(((file, None) for file in files), _EMBEDDED_AT_ONCE):
        yield {"files": [("files", file) for file, _ in batch]}
