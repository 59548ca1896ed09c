"""Take a clip through the pipeline: find and track its faces in one pass, and render them in a second."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

import av

from anonymize.devices.base import worker_count
from anonymize.errors import FileError
from anonymize.faces.face import Face
from anonymize.faces.finds import any_sure
from anonymize.faces.hints import Hint
from anonymize.key import Key
from anonymize.media.videos import Still, Video, open_video, write_video
from anonymize.outcomes import Counts
from anonymize.pipeline import Effort, Frame, Pipeline
from anonymize.video.casting import Cast
from anonymize.video.flow import Glimpse
from anonymize.video.tracker import Tracker
from anonymize.video.tracks import Track

HELPERS = min(worker_count(), 4)  # threads for one clip
FULL_EVERY = 5  # frames. Those between get a quick look.

type _Numbered = Sequence[tuple[int, Still]]


@dataclass
class Clip:
    path: Path
    pipeline: Pipeline
    hints: Sequence[Hint] = ()
    stop: threading.Event = field(default_factory=threading.Event)
    _frames: int = 0
    _tracked: tuple[int, int] = (0, 0)  # the size and time of the file that the first pass read

    def _each[Result](self, video: Video, work: Callable[[_Numbered], Iterable[Result]]) -> Iterator[Result]:
        """Frames are worked on in parallel, a few at a time, and come back in order."""
        size = max(self.pipeline.device.batch_pixels // (video.size[0] * video.size[1]), 1)
        with ThreadPoolExecutor(HELPERS) as pool:
            for results in pool.map(
                work, batched(enumerate(video.stills()), size, strict=False), buffersize=HELPERS + 1
            ):
                if self.stop.is_set():
                    raise CancelledError
                yield from results

    def track(self) -> list[Track]:
        """The first pass. Where no face is sure, the harder look is taken once a second, and while it helps."""
        hints: dict[int | None, list[Hint]] = defaultdict(list)
        for hint in self.hints:
            hints[hint.frame].append(hint)

        def look(stills: _Numbered) -> list[tuple[Frame, list[Face], Glimpse]]:
            frames = [Frame(still.pixels(), "", (*hints.get(None, ()), *hints.get(n, ()))) for n, still in stills]
            effort = Effort.FULL if any(number % FULL_EVERY == 0 for number, _ in stills) else Effort.QUICK
            seen = zip(frames, self.pipeline.look(frames, effort, moving=True), strict=True)
            return [(frame, faces, Glimpse.of(frame.pixels)) for frame, faces in seen]

        tracker, due, status = Tracker(), 0, self.path.stat()
        with open_video(self.path) as video:
            for number, (frame, faces, glimpse) in enumerate(self._each(video, look)):
                if not any_sure(face.find for face in faces) and number >= due:
                    (faces,) = self.pipeline.look([frame], moving=True)
                    due = number + (1 if any_sure(face.find for face in faces) else round(video.rate))
                tracker.add(glimpse, faces)
        self._frames, self._tracked = tracker.frames, (status.st_size, status.st_mtime_ns)
        return tracker.tracks

    def render(self, cast: Cast, key: Key, target: Path, *, audio: bool) -> Counts:
        """The second pass. Faces are counted once in each frame."""

        def paint(stills: _Numbered) -> list[tuple[av.VideoFrame, Counts]]:
            status = self.path.stat()
            if (status.st_size, status.st_mtime_ns) != self._tracked or stills[-1][0] >= self._frames:
                raise FileError("it changed while it was being read")
            photos = [still.pixels() for _, still in stills]
            faces = [cast.faces(number, photo) for (number, _), photo in zip(stills, photos, strict=True)]
            done = zip(stills, self.pipeline.paint(photos, faces, key), strict=True)
            return [(still.repainted(r.pixels, r.touched), Counts.of(r.faces)) for (_, still), r in done]

        total = Counts()
        with open_video(self.path) as video, write_video(target, video, audio=audio) as writer:
            for frame, counts in self._each(video, paint):
                writer.write(frame)
                total += counts
        return total
