"""Make and read small videos."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image
from portraits import landscape, portrait

_OPTIONS = {"mjpeg": {"qmax": "3"}, "libx265": {"x265-params": "log-level=none"}, "libx264": {"crf": "14"}}


def scene(*people, size=(448, 256)):
    """Each person is a name and the left edge of their portrait's middle part."""
    frame = landscape().resize(size)
    for name, left in people:
        frame.paste(portrait(name).crop((48, 0, 208, 256)), (round(left), 0))
    return frame


def walk(count, name="astronaut"):
    return [scene((name, 20 + 3 * number)) for number in range(count)]


def write_clip(path, frames, codec="libx264", pix_fmt="yuv420p", times=None, turn=0, tags=None, sound=False):
    """`times` are in milliseconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        container.metadata["title"] = "SECRET"
        options = _OPTIONS.get(codec)
        stream = container.add_stream(codec, 25, options)
        stream.cctx.width, stream.cctx.height = frames[0].size
        stream.cctx.pix_fmt, stream.cctx.time_base = pix_fmt, Fraction(1, 1000 if times else 25)
        for name, value in (tags or {}).items():
            setattr(stream.cctx, name, value)
        if turn:
            stream.set_display_rotation(turn)
        if sound:
            audio = container.add_stream("aac", 8000, layout="mono")
            audio.metadata["handler_name"] = "SECRET"
            tone = av.AudioFrame.from_ndarray(np.sin(np.arange(4000, dtype=np.float32))[None], "fltp", "mono")
            tone.sample_rate, tone.pts = 8000, 0
            container.mux([*audio.encode(tone), *audio.encode()])
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = times[number] if times else number, stream.cctx.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_clip(path):
    """Its frames as a player shows them."""
    with av.open(path) as container:
        return [f.to_image().rotate(f.rotation, Image.Resampling.NEAREST, True) for f in container.decode(video=0)]


def facts_of(path):
    with av.open(path) as container:
        stream, frames = container.streams.video[0], list(container.decode(video=0))
        return {
            "container": container.format.name,
            "codec": stream.cctx.name,
            "shape": (frames[0].width, frames[0].height, frames[0].format.name, frames[0].rotation),
            "colour": (stream.cctx.colorspace, stream.cctx.color_trc, stream.cctx.color_primaries),
            "times": sorted(round(frame.time - frames[0].time, 3) for frame in frames),
            "streams": [each.type for each in container.streams],
        }
