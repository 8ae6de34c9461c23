"""Reads the frames of a video file, in memory that does not grow with its length."""

import errno
import hashlib
import math
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from itertools import chain, islice, pairwise
from typing import IO, Any, Self

import av

from index.ingest.decoding import HISTORY, Decoder
from index.ingest.frames import Converters, Frame, VideoError
from index.ingest.growing import GrowingFile
from index.ingest.times import video_time

MAX_FRAME_PIXELS = 8192 * 4320
MAX_TRACKS = 16
# Formats that hold their own pictures. Playlists and the like could name other files or URLs.
_FORMATS = "mov,matroska,avi,gif,asf,flv,mpegts,mpeg,dhav,h264,hevc,m4v,mpegvideo"
_OPENING: dict[str, Any] = {"container_options": {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}}
if int(av.__version__.partition(".")[0]) < 19:
    # Later versions have no such argument, and read tags that are not UTF-8 without it.
    _OPENING["metadata_errors"] = "replace"
# The others state no length, and FFmpeg's estimate says nothing about damage.
_STATING_LENGTH = ("mov", "matroska", "avi", "gif", "asf", "flv")
# A file's stated length may include a last frame's or its sound's.
_SLACK_SECONDS = 1.5
# Timestamps that step further forwards or back than this are not those of a camera that kept running.
_JUMP_SECONDS, _REORDERED_FRAMES = 5.0, 8
_USUAL_RATE = 25


class Video:
    """Once its tracks have been read, `damage` says what could not be."""

    def __init__(self, file: IO[bytes], growing: GrowingFile | None = None) -> None:
        """With `growing`, which is the same file, frames that are still being written are waited for."""
        self._file, self._growing, self._container, self._unread = file, growing, _open(file), True
        streams = [
            stream
            for stream in self._container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise VideoError("The file has no video that can be decoded.")
        if len(streams) > MAX_TRACKS:
            raise VideoError(f"The file has more than {MAX_TRACKS} video tracks.")
        if max(stream.codec_context.width * stream.codec_context.height for stream in streams) > MAX_FRAME_PIXELS:
            raise VideoError("The video's frames are larger than 8K.")
        self._format, self._tags = self._container.format.name.partition(",")[0], dict(self._container.metadata)
        self.tracks = [self._track(stream) for stream in streams]
        self.read_until: float | None = None
        self.damage, self._broken_off = "", False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def recorded_at(self, filename: str, zone: tzinfo | None) -> datetime | None:
        clock = None
        if self._format == "dhav":
            # FFmpeg gives the recorder's wall clock as if it were UTC.
            with suppress(OverflowError, ValueError, OSError):
                clock = datetime.fromtimestamp(self.tracks[0].start, UTC).replace(tzinfo=None)
        return video_time(self._tags, clock, filename, zone)

    def opening(self, most: int) -> tuple[int, str]:
        """A count of first packets, and their hash. Unlike the first bytes, they stay the same as a file grows."""
        track, digest, count = self.tracks[0], hashlib.sha256(), 0
        # The last that there is may be only half written.
        for packet, _ in islice(pairwise(self._packets(self._from_the_start(track), track)), most):
            digest.update(bytes(packet))
            count += 1
        return count, digest.hexdigest()

    def length(self) -> float:
        """In seconds. If the file states none, its packets are counted."""
        track = self.tracks[0]
        return track.seconds or track.interval * sum(1 for _ in self._packets(self._from_the_start(track), track))

    def read(self, track: "VideoTrack", after: float) -> Iterator[Frame]:
        converters, latest, shift = Converters(), -math.inf, -track.start
        back = _REORDERED_FRAMES * track.interval
        skipped = self._packets_before(track, after) if after > 0 else 0
        stream = self._from_the_start(track)
        decoder = Decoder(stream.codec_context, track.tick, self._note_lost_frames, converters)
        packets = islice(self._packets(stream, track, self._growing), skipped, None)
        # Leaving quiet stretches out holds frames back until two more keyframes have been written.
        frames = decoder.every_frame(packets) if self._growing and self._growing.is_live else decoder.frames(packets)
        for decoded, following in pairwise(chain(frames, [None])):
            assert decoded is not None
            seconds = decoded.stamp + shift
            if math.isfinite(latest) and not -back <= seconds - latest <= _JUMP_SECONDS:
                # One wild timestamp must not move all the frames after it.
                if following and -back <= following.stamp + shift - latest <= _JUMP_SECONDS:
                    continue
                if not following and 0 < track.seconds < seconds - _JUMP_SECONDS:
                    continue
            # Recordings that were joined end to end start their clocks again.
            if restarted := seconds < latest - back:
                shift += latest + track.interval - seconds
                seconds = latest + track.interval
            if (seconds := round(max(seconds, 0), 3)) > latest:
                latest, self.read_until = seconds, max(self.read_until or 0, seconds)
                if seconds > after:
                    yield Frame(seconds, decoded.frame, converters, track.pixel_shape, restarted)
        reached = max(latest, 0)
        if self._format in _STATING_LENGTH and reached + track.interval + _SLACK_SECONDS < track.seconds:
            self.damage = f"The video is damaged: reading stopped at {reached:.1f} s of {track.seconds:.1f} s."
        elif self._broken_off:
            self.damage = f"The video is damaged: reading stopped at {reached:.1f} s."

    def _packets_before(self, track: "VideoTrack", after: float) -> int:
        """How many need no decoding to go on from `after`. Seeking is exact in few formats, but counting is in all."""
        keyframes, latest = deque([0], maxlen=HISTORY + 2), -math.inf
        for number, packet in enumerate(self._packets(self._from_the_start(track), track)):
            seconds = (packet.pts or 0) * track.tick - track.start
            if packet.is_keyframe and seconds < latest:
                break  # the clock starts again here, and `read` has to see that happen
            if seconds > after:
                break
            latest = max(latest, seconds)
            if packet.is_keyframe:
                keyframes.append(number)
        # An earlier one than the last, since what is decoded after a keyframe depends on the stretches before it.
        return keyframes[0]

    def _note_lost_frames(self) -> None:
        self.damage = self.damage or f"The video is damaged from {self.read_until or 0:.1f} s, where frames were lost."

    def _from_the_start(self, track: "VideoTrack") -> av.VideoStream:
        if not self._unread:
            self._container.close()
            self._file.seek(0)
            self._container = _open(self._file)
        self._unread, self._broken_off, stream = False, False, self._container.streams[track.index]
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS + 1_000_000)}
        stream.codec_context.thread_type = "AUTO"
        return stream

    def _packets(
        self, stream: av.VideoStream, track: "VideoTrack", growing: GrowingFile | None = None
    ) -> Iterator["av.Packet[av.VideoStream]"]:
        """Each with a timestamp, which is made up if it has none."""
        expected, step = round(track.start / track.tick), max(round(track.interval / track.tick), 1)
        try:
            with growing.followed() if growing else nullcontext():
                for packet in self._container.demux(stream):
                    if packet.size:
                        packet.pts = expected if packet.pts is None else packet.pts
                        expected = packet.pts + step
                        yield packet
        except (av.FFmpegError, IndexError, ValueError, OSError) as error:
            _raise_if_not_the_files_fault(error)
            self._broken_off = True

    def _track(self, stream: av.VideoStream) -> "VideoTrack":
        tick = float(stream.time_base or 1 / _USUAL_RATE)
        start = (stream.start_time or 0) * tick
        # A bare stream has no timestamps, and its average rate is FFmpeg's default rather than the encoder's.
        rate = stream.codec_context.framerate if stream.start_time is None else stream.average_rate
        interval = 1 / float(rate or stream.guessed_rate or _USUAL_RATE)
        shape = min(max(float(stream.sample_aspect_ratio or 1), 0.25), 4)
        return VideoTrack(self, stream.index, tick, start, interval, shape, self._length(stream, tick, start))

    def _length(self, stream: av.VideoStream, tick: float, start: float) -> float:
        """The stated length of the pictures alone, where the format gives it."""
        if self._format == "avi" and stream.frames:
            # For a file that was cut short, FFmpeg scales the duration down, but not this count.
            return stream.frames * tick
        if stream.duration:
            return stream.duration * tick
        with suppress(KeyError, ValueError):
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            return 3600 * hours + 60 * minutes + seconds - start
        return max((self._container.duration or 0) / av.time_base - start, 0)


@dataclass(frozen=True)
class VideoTrack:
    """A `FrameSource`. All its times are in seconds, and `seconds` is 0 if the file gives no length."""

    video: Video
    index: int
    tick: float
    start: float
    interval: float
    pixel_shape: float
    seconds: float

    def frames(self, after: float = -1) -> Iterator[Frame]:
        return self.video.read(self, after)


def _open(file: IO[bytes]) -> av.container.InputContainer:
    try:
        return av.open(file, "r", **_OPENING)
    except (av.FFmpegError, ValueError, OSError) as error:
        _raise_if_not_the_files_fault(error)
        raise VideoError(
            "The file is not a video in a known format (MP4, MOV, 3GP, MKV, AVI, MPEG-TS, MPEG-PS, DAV, ASF, WMV, FLV, "
            "GIF, or bare H.264 or H.265), or its index is missing because it was cut short."
        ) from error


def _raise_if_not_the_files_fault(error: Exception) -> None:
    """A disk or an object store that fails may work again. Damage makes FFmpeg fail, or seek to an invalid place."""
    if isinstance(error, OSError) and not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:
        raise error
