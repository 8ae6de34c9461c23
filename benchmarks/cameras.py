"""Live cameras against a real RTSP server: how soon a passer-by is searchable, and what keeping up costs.

Each camera plays the video in a loop at 720p and 25 frames a second, from a place of its own. With `--kill-every`,
the stream and the server are killed in turn, and every outage must be on record.
"""

import json
import signal
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import numpy as np
import psutil
import typer

from benchmarks import servers
from benchmarks.harness import Site, free_port
from benchmarks.publishing import Publisher, publishing
from benchmarks.street import crowd, film
from benchmarks.tracks import read_tracks, score

SIZE, RATE, BIT_RATE, KEYFRAME_SECONDS = (1280, 720), 25, 2_000_000, 2
PASSWORD = "throwaway-camera-password"
POLL_SECONDS, DOWN_SECONDS = 0.2, 8
# Those who are in view when the cameras start all arrive at once, and are not timed.
START_SECONDS = 8


def as_a_camera_would(video: Path, target: Path) -> tuple[float, float, float]:
    """At its own shape, beside a black bar. Gives its length, its own frame rate, and how much it was enlarged."""
    with av.open(str(video)) as source:
        codec, rate = source.streams.video[0].codec_context, float(source.streams.video[0].average_rate or RATE)
        scale = min(SIZE[0] / codec.width, SIZE[1] / codec.height)
        if not target.exists():
            _encode(source.decode(video=0), rate, scale, target)
    with av.open(str(target)) as played:
        return played.streams.video[0].frames / RATE, rate, scale


def _encode(frames: Iterable[av.VideoFrame], rate: float, scale: float, target: Path) -> None:
    with av.open(str(target), "w") as out:
        options = {"preset": "veryfast", "g": str(RATE * KEYFRAME_SECONDS), "bf": "0", "sc_threshold": "0"}
        stream, number = out.add_stream("libx264", RATE, options, bit_rate=BIT_RATE), 0
        stream.codec_context.width, stream.codec_context.height = SIZE
        for count, frame in enumerate(frames, start=1):
            pixels = frame.reformat(round(frame.width * scale), round(frame.height * scale), "rgb24").to_ndarray()
            canvas = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
            canvas[: pixels.shape[0], : pixels.shape[1]] = pixels
            shown = av.VideoFrame.from_ndarray(canvas, "rgb24").reformat(format="yuv420p")
            while number / RATE < count / rate:
                shown.pts, number = number, number + 1
                out.mux(stream.encode(shown))
        out.mux(stream.encode())


@dataclass
class Rig:
    """An RTSP server with a publisher for each camera."""

    video: Path
    length: float
    names: list[str]
    port: int = field(default_factory=free_port)
    running: ExitStack = field(default_factory=ExitStack)
    publishers: dict[str, Publisher] = field(default_factory=dict)

    def start(self) -> None:
        self.running.enter_context(servers.rtsp(self.port, PASSWORD))
        for number, name in enumerate(self.names):
            url, skip = f"rtsp://127.0.0.1:{self.port}/{name}", number * self.length / len(self.names)
            self.publishers[name] = self.running.enter_context(publishing(self.video, url, skip))

    def second_of(self, camera: str, moment: float) -> float:
        """The place in the video that a camera showed then."""
        return (moment - self.publishers[camera].began) % self.length


def _timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def _states(site: Site) -> list[dict[str, Any]]:
    return site.http.get("/cameras?details=true").raise_for_status().json()["details"]


def _wait_until_live(site: Site) -> float:
    started = time.monotonic()
    while not all(camera["state"] == "live" for camera in _states(site)):
        if time.monotonic() - started > 120:
            raise RuntimeError(f"The cameras did not come back: {_states(site)}")
        time.sleep(POLL_SECONDS)
    return time.monotonic() - started


def _reader(site: Site) -> psutil.Process:
    assert site.process
    return next(child for child in psutil.Process(site.process.pid).children() if "app.jobs.cameras" in child.cmdline())


def _walked_in(rig: Rig, item: dict[str, Any], truth: np.ndarray | None, rate: float) -> float | None:
    """By the true tracks if there are any, and otherwise when Passerby first saw them."""
    source, seen = item["source"], _timestamp(item["captured_at"])
    if truth is None:
        return seen
    place = rig.second_of(item["camera"], seen)
    in_video = {"first_seen": place, "last_seen": place, "seconds": place + source["seconds"] - source["first_seen"]}
    ((person, _),) = score([in_video | {"box": source["box"]}], truth, rate).verdicts
    if person is None:
        return None
    return seen - place + float(truth[truth[:, 1] == person, 0].min()) / rate


def _spread(values: list[float]) -> dict[str, float]:
    shares = {"median": 0.5, "p90": 0.9, "most": 1.0}
    return {name: round(float(np.quantile(values, share)), 1) for name, share in shares.items() if values}


def keep_up(site: Site, rig: Rig, seconds: float, truth: np.ndarray | None, rate: float) -> dict[str, Any]:
    reader, began = _reader(site), time.time()
    behind, known, waits = list[float](), set[int](), dict[tuple[str, int], float]()
    used = sum(reader.cpu_times()[:2])
    while time.time() - began < seconds:
        time.sleep(POLL_SECONDS)
        latest, now = site.http.get("/gallery", params={"limit": 20}).raise_for_status().json()["items"], time.time()
        for item in (item for item in latest if item["id"] not in known):
            known.add(item["id"])
            # Only a person's first item counts, and only if they came while the clock ran.
            if (came := _walked_in(rig, item, truth, rate)) and came > began:
                waits.setdefault((item["camera"], round(came * 2)), now - came)
        if len(behind) < time.time() - began:
            behind.append(max(camera["behind_seconds"] or 0 for camera in _states(site)))
    cores, states = (sum(reader.cpu_times()[:2]) - used) / (time.time() - began), _states(site)
    outages = site.http.get("/outages").raise_for_status().json()["outages"]
    return {
        "cores": round(cores, 2),
        "resident_mb": round(reader.memory_info().rss / 1e6),
        "behind_seconds": _spread(behind),
        "passers_by": len(waits),
        "searchable_after_seconds": _spread(list(waits.values())),
        "searchable_within_5_seconds": sum(wait <= 5 for wait in waits.values()),
        "items": sum(camera["items"] for camera in states),
        "kb_an_item": round(sum(c["disk_bytes"] for c in states) / max(sum(c["items"] for c in states), 1) / 1e3),
        "outages": Counter(outage["cause"] for outage in outages),
    }


def soak(site: Site, rig: Rig, seconds: float, kill_every: float) -> dict[str, Any]:
    """It raises if an outage is not on record, a password is in the log, or the gallery has a fault."""
    deadline, kills, memory = time.monotonic() + seconds, list[tuple[str, float]](), []
    back: dict[str, list[float]] = {"stream": [], "server": []}
    while time.monotonic() < deadline:
        time.sleep(kill_every)
        memory.append(round(_reader(site).memory_info().rss / 1e6))
        victim = "server" if len(kills) % 2 else "stream"
        rig.running.close() if victim == "stream" else site.stop(signal.SIGKILL)
        kills.append((victim, time.time()))
        time.sleep(DOWN_SECONDS)
        rig.start() if victim == "stream" else site.start()
        back[victim].append(_wait_until_live(site))
    outages = site.http.get("/outages", params={"limit": 1000}).raise_for_status().json()["outages"]
    for victim, at in kills:
        covering = (
            o for o in outages if _timestamp(o["since"]) <= at + 0.5 and at + DOWN_SECONDS <= _timestamp(o["until"])
        )
        if missing := set(rig.names) - {outage["camera"] for outage in covering}:
            raise RuntimeError(f"The kill of the {victim} at {at} is not on record for {missing}.")
    if PASSWORD in site.log.read_text():
        raise RuntimeError("The password is in the log.")
    site.run("check")
    return {
        "kills": Counter(victim for victim, _ in kills),
        "live_again_after_seconds": {victim: _spread(waits) for victim, waits in back.items()},
        "outages": Counter(outage["cause"] for outage in outages),
        "errors_logged": site.log.read_text().count('"level": "error"'),
        "items": len(site.items()),
        "resident_mb": memory,
    }


def main(
    video: Path | None = None,
    cameras: int = 4,
    seconds: float = 60,
    kill_every: float = 0,
    model: str = "person",
    keep: Path | None = None,
) -> None:
    """Without a video, a drawn person comes every 8 seconds. A `.txt` of true tracks beside it times the arrivals.

    `keep` is a folder in which to keep the gallery, and the video at 720p for the next run.
    """
    with TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(exist_ok=True)
        video = video or film(folder / "drawn.mp4", crowd(48, 8, SIZE), 48, SIZE, rate=8)
        played = folder / f"{video.stem}-720p.mp4"
        length, rate, scale = as_a_camera_would(video, played)
        truth = read_tracks(video.with_suffix(".txt")) if video.with_suffix(".txt").exists() else None
        if truth is not None:
            truth[:, 2:6] *= scale
        rig = Rig(played, length, [f"camera-{number}" for number in range(cameras)])
        with Site(folder / f"site-{time.time():.0f}", model=model) as site, rig.running:
            rig.start()
            for name in rig.names:
                url = f"rtsp://viewer:{PASSWORD}@127.0.0.1:{rig.port}/{name}"
                site.http.put(f"/cameras/{name}", json={"url": url}).raise_for_status()
            _wait_until_live(site)
            time.sleep(START_SECONDS)
            figures = soak(site, rig, seconds, kill_every) if kill_every else keep_up(site, rig, seconds, truth, rate)
            print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    typer.run(main)
