"""A video file is a stream of frames too. It is written back from their pixels and times alone."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Disposition
from av.video.plane import VideoPlane

from anonymize.arrays import Array, Pixels
from anonymize.errors import FileError, NotMediaError
from anonymize.media.find import suffix_of

MAX_SIDE = 8192
# Other demuxers follow playlists, to other files or to the network.
_SAFE = {"format_whitelist": "mov,avi,matroska", "protocol_whitelist": "file"}
_ENCODERS: dict[str, tuple[str, dict[str, str]]] = {
    "h264": ("libx264", {"crf": "16", "preset": "veryfast"}),
    "hevc": ("libx265", {"crf": "16", "preset": "superfast", "x265-params": "log-level=none"}),
    "vp9": ("libvpx-vp9", {"crf": "16", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}),
    "mjpeg": ("mjpeg", {"qmin": "1", "qmax": "2", "strict": "unofficial"}),
}
_COLOUR_TAGS = ("colorspace", "color_range", "color_trc", "color_primaries")
_RGB = 0  # as a colour space


def _samples(plane: VideoPlane, depth: int) -> Array:
    rows = np.frombuffer(plane, np.uint8 if depth == 8 else np.uint16)
    return rows.reshape(plane.height, -1)[:, : plane.width]


@dataclass(frozen=True)
class Still:
    """One frame, in the pixel format in which it will be written."""

    frame: av.VideoFrame
    turns: int  # quarter turns to the left that bring it upright
    seconds: float

    def pixels(self) -> Pixels:
        return np.ascontiguousarray(np.rot90(self.frame.to_ndarray(format="rgb24", threads=1), self.turns))

    def repainted(self, pixels: Pixels, touched: Array) -> av.VideoFrame:
        """A new frame with no side data, and the source's own samples wherever `touched` is 0."""
        source, depth = self.frame, self.frame.format.components[0].bits
        result = av.VideoFrame(source.width, source.height, source.format.name)
        for name in (*_COLOUR_TAGS, "pts", "duration", "time_base"):
            setattr(result, name, getattr(source, name))
        for old, new in zip(source.planes, result.planes, strict=True):
            _samples(new, depth)[:] = _samples(old, depth)
        pixels, touched = np.rot90(pixels, -self.turns), np.ascontiguousarray(np.rot90(touched, -self.turns))
        left, top, width, height = cv2.boundingRect(touched)
        if not width:
            return result
        region = np.s_[top // 4 * 4 : (top + height + 3) // 4 * 4, left // 4 * 4 : (left + width + 3) // 4 * 4]
        painted = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels[region]), "rgb24").reformat(
            format=source.format, dst_colorspace=source.colorspace, dst_color_range=source.color_range, threads=1
        )
        for part, whole in zip(painted.planes, result.planes, strict=True):
            y, x = (
                region[0].start // round(source.height / whole.height),
                region[1].start // round(source.width / whole.width),
            )
            mask = cv2.resize(255 * touched[region], (part.width, part.height), interpolation=cv2.INTER_AREA) > 0
            np.copyto(
                _samples(whole, depth)[y : y + part.height, x : x + part.width], _samples(part, depth), where=mask
            )
        return result


class Video:
    """The main video stream of an open file. Its frames can be read once."""

    def __init__(self, container: InputContainer, suffix: str) -> None:
        moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic and s.cctx]
        if not moving:
            raise NotMediaError("it holds no video that can be decoded")
        self.container, self.stream = container, max(moving, key=lambda s: s.cctx.width * s.cctx.height)
        decoder = self.stream.cctx
        decoder.thread_type = "AUTO"
        self.size = decoder.width, decoder.height
        if max(self.size) > MAX_SIDE:
            raise FileError(f"{decoder.width} x {decoder.height} is past the limit of {MAX_SIDE} pixels a side")
        self.rate = _fraction(self.stream.average_rate or self.stream.guessed_rate) or Fraction(25)
        self.time_base = _fraction(self.stream.time_base)
        self.muxer = {"m": "matroska", "a": "avi"}[container.format.name[0]]
        if container.format.name.startswith("mov"):
            self.muxer = "mov" if suffix == ".mov" else "mp4"
        elif self.muxer == "matroska" and suffix == ".webm" and decoder.name not in ("h264", "hevc"):
            self.muxer = "webm"
        self.codec = "vp9" if self.muxer == "webm" else decoder.name if decoder.name in _ENCODERS else "h264"
        self.matrix: list[int] | None = None  # how players turn it
        self.tracks: list[av.AudioStream] = []  # The packets of these
        self.sound: deque[av.Packet[Any]] = deque()  # are put here as they are read.

    def _format(self, source: av.VideoFormat) -> str:
        """The source's own, if it is planar YUV or grey that the encoder takes."""
        taken = {known.name for known in av.Codec(_ENCODERS[self.codec][0], "w").video_formats or ()}
        odd = self.codec in ("h264", "hevc") and (self.size[0] % 2 or self.size[1] % 2)
        if source.name in taken and source.name.startswith(("yuv4", "yuvj4", "gray")) and not odd:
            return source.name
        return ("yuv444p" if odd else "yuv420p") + ("10le" if source.components[0].bits > 8 else "")

    def _decoded(self) -> Iterator[av.VideoFrame]:
        reached, stated = 0.0, (self.container.duration or 0) / av.time_base
        for packet in self.container.demux():
            if (start := packet.dts or packet.pts) and packet.time_base:
                reached = max(
                    reached, float((max(start, packet.pts or 0) + (packet.duration or 0)) * _fraction(packet.time_base))
                )
            if packet.stream is not self.stream:
                self.sound.extend([packet] * bool(packet.size and packet.stream in self.tracks))
            elif packet.is_corrupt:
                raise FileError("the video is truncated or damaged")
            else:
                yield from self.stream.decode(packet)
        if reached + 2 / self.rate + 0.3 < 0.95 * stated:
            raise FileError(f"the video is truncated: it ends at {reached:.1f} s of {stated:.1f}")

    def stills(self) -> Iterator[Still]:
        step, last, turns, name = max(round(1 / self.rate / self.time_base), 1), None, 0, ""
        for frame in self._decoded():
            if last is None:
                name = self._format(frame.format)
                if (shown := frame.side_data.get("DISPLAYMATRIX")) is not None:
                    self.matrix = matrix = np.frombuffer(shown, np.int32).tolist()
                    across, down = matrix[1], matrix[4]
                    turns = 2 * (down < 0) if abs(down) >= abs(across) else 3 if across > 0 else 1
            pts = frame.pts
            if self.muxer == "avi":  # It stores only the order of decoding, which runs ahead.
                pts = frame.dts and frame.dts - self.stream.cctx.reorder_depth * step
            last = pts if pts is not None and (last is None or pts > last) else 0 if last is None else last + step
            if frame.format.is_rgb or frame.colorspace == _RGB:
                frame = frame.reformat(*self.size, name, dst_colorspace="itu601", dst_color_range=1)
            frame = frame.reformat(*self.size, name)
            frame.pts, frame.time_base, frame.duration = last, self.time_base, frame.duration or step
            yield Still(frame, turns, float(last * self.time_base))
        if last is None:
            raise FileError("the video has no frame that can be decoded")


def _fraction(value: Any) -> Fraction:
    return Fraction(value.numerator, value.denominator) if value else Fraction(0)


@contextmanager
def open_video(path: Path) -> Iterator[Video]:
    try:
        container = av.open(f"file:{path}", container_options=_SAFE)
    except OSError:
        raise
    except av.FFmpegError as error:
        raise NotMediaError(
            "not a whole video in a supported format" if path.stat().st_size else "the file is empty"
        ) from error
    with container:
        yield Video(container, suffix_of(path.name))


class Writer:
    """Writes a video like `source`, while that is being read."""

    def __init__(self, container: OutputContainer, source: Video) -> None:
        self.container, self.source = container, source
        self.stream: av.VideoStream | None = None
        self.tracks: dict[int, av.AudioStream] = {}

    def _start(self, frame: av.VideoFrame) -> av.VideoStream:
        source, (name, options) = self.source, _ENCODERS[self.source.codec]
        if source.muxer == "avi":  # It cannot say that frames are stored out of order.
            options = options | {"bf": "0"}
        stream = self.container.add_stream(name, source.rate, options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.cctx
        encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
        encoder.time_base = stream.time_base = source.time_base
        encoder.thread_type = "AUTO"
        for tag in _COLOUR_TAGS:
            setattr(encoder, tag, getattr(frame, tag))
        if aspect := source.stream.sample_aspect_ratio:
            encoder.sample_aspect_ratio = aspect
        if source.codec == "hevc" and source.muxer in ("mp4", "mov"):
            encoder.codec_tag = "hvc1"  # Apple's players want it.
        stream.set_display_matrix(source.matrix)
        for track in source.tracks:
            self.tracks[track.index] = self.container.add_stream_from_template(track)
            self.tracks[track.index].metadata.clear()
        return stream

    def write(self, frame: av.VideoFrame | None) -> None:
        """None ends the video."""
        if frame and not self.stream:
            self.stream = self._start(frame)
        assert self.stream
        self.container.mux(self.stream.encode(frame))
        while self.source.sound:
            packet = self.source.sound.popleft()
            packet.stream = self.tracks[packet.stream_index]
            self.container.mux(packet)


@contextmanager
def write_video(path: Path, source: Video, *, audio: bool) -> Iterator[Writer]:
    source.tracks = [track for track in source.container.streams.audio if audio and track.cctx]
    with av.open(f"file:{path}", "w", source.muxer, container_options={"fflags": "+bitexact"}) as container:
        yield (writer := Writer(container, source))
        writer.write(None)
