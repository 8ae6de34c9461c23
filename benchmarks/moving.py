"""Films a labelled video again with a camera that pans, zooms and shakes, and moves its true tracks along."""

import math
from enum import StrEnum
from pathlib import Path

import av
import cv2
import numpy as np
import typer

from benchmarks.tracks import read_tracks
from models.detection.boxes import covered

# Someone is in view while this share of their box is.
_IN_VIEW = 0.5
# As in MOTChallenge's labels, someone who has left the view comes back under a new id.
_AWAY_SECONDS, _IDS = 2, 1000


class Move(StrEnum):
    pan = "pan"  # from side to side every 12 seconds
    zoom = "zoom"  # in and out every 10, as when the camera is carried forwards and back
    shake = "shake"  # held in the hand


def view(move: Move, seconds: float) -> tuple[float, float, float, float]:
    """The middle of the view as shares of the frame, its zoom, and its roll in degrees."""

    def wave(period: float) -> float:
        return math.sin(2 * math.pi * seconds / period)

    if move == Move.pan:
        return 0.5 + 0.14 * wave(12), 0.48, 1.4, 0
    if move == Move.zoom:
        return 0.55, 0.48 + 0.004 * wave(0.6), 1.55 + 0.4 * wave(10), 0
    return 0.5 + 0.025 * wave(1.9) + 0.008 * wave(0.43), 0.5 + 0.02 * wave(1.3) + 0.008 * wave(0.55), 1.15, wave(1.7)


def refilm(video: Path, out: Path, move: Move, seconds: float = math.inf) -> Path:
    truth, rows, seen = read_tracks(video.with_suffix(".txt")), [], dict[float, tuple[int, int]]()
    with av.open(str(video)) as source, av.open(str(out), "w") as target:
        rate = source.streams.video[0].average_rate or 25
        stream = target.add_stream("libx264", rate, {"crf": "21", "preset": "veryfast"})
        size = stream.width, stream.height = source.streams.video[0].width, source.streams.video[0].height
        for number, frame in enumerate(source.decode(video=0)):
            if number / rate >= seconds:
                break
            x, y, zoom, roll = view(move, float(number / rate))
            matrix = cv2.getRotationMatrix2D((x * size[0], y * size[1]), roll, zoom)
            matrix[:, 2] += np.multiply((0.5 - x, 0.5 - y), size)
            pixels = cv2.warpAffine(frame.to_ndarray(format="rgb24"), matrix, size)
            target.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            for _, person, *box, counts, _ in truth[truth[:, 0] == number]:
                left, top, right, bottom = moved = cv2.transform(np.reshape(box, (1, 2, 2)), matrix).ravel().tolist()
                if covered(moved, (0, 0, *size)) >= _IN_VIEW:
                    last, returns = seen.get(person, (number, 0))
                    seen[person] = number, (returns := returns + (number - last > _AWAY_SECONDS * rate))
                    rows.append((number + 1, person + _IDS * returns, left, top, right - left, bottom - top, counts))
        target.mux(stream.encode())
    np.savetxt(out.with_suffix(".txt"), rows, "%g", ",")
    return out


def main(videos: list[Path], out: Path = Path(), seconds: float = 30) -> None:
    """Writes three videos and their tracks for each, which `benchmarks.footage` scores."""
    out.mkdir(parents=True, exist_ok=True)
    for video in videos:
        for move in Move:
            print(refilm(video, out / f"{video.stem}-{move}.mp4", move, seconds))


if __name__ == "__main__":
    typer.run(main)
