"""An animated photo is tracked like a clip, but all its frames are in memory."""

from collections.abc import Sequence
from dataclasses import replace

from anonymize.faces.finds import any_sure
from anonymize.key import Key
from anonymize.pipeline import Frame, Pipeline, Rendered
from anonymize.video.casting import Cast
from anonymize.video.flow import Glimpse
from anonymize.video.tracker import Tracker


def render_animation(frames: Sequence[Frame], pipeline: Pipeline, key: Key) -> list[Rendered]:
    tracker, by_frame = Tracker(), pipeline.look(frames, moving=True)
    for frame, faces in zip(frames, by_frame, strict=True):
        tracker.add(Glimpse.of(frame.pixels), faces)
    cast, photos = Cast(tracker.tracks, frames[0].name, pipeline, key, frames[0].subject), [f.pixels for f in frames]
    painted = pipeline.paint(photos, [cast.faces(number, photo) for number, photo in enumerate(photos)], key)
    found = (pipeline.aligned or any_sure(face.find for face in faces) for faces in by_frame)
    return [replace(rendered, has_face=has_face) for rendered, has_face in zip(painted, found, strict=True)]
