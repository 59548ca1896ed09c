"""Take a clip through the pipeline: find and track its faces, give each person a pseudonym, and render."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

import av

from anonymize.devices.base import worker_count
from anonymize.faces.face import Face
from anonymize.faces.finds import any_sure
from anonymize.faces.hints import Hint
from anonymize.key import Key
from anonymize.media.videos import Still, Video, open_video, write_video
from anonymize.outcomes import Counts
from anonymize.pipeline import Effort, Frame, Pipeline
from anonymize.replace.synthesise import Persona
from anonymize.video.flow import Glimpse
from anonymize.video.tracker import Tracker
from anonymize.video.tracks import Track

HELPERS = min(worker_count(), 4)  # threads for one clip
FULL_EVERY = 5  # frames. Those between get a quick look.
SAME_PERSON = 0.68  # Two tracks are one person from this cosine between their mean embeddings.

type _Numbered = Sequence[tuple[int, Still]]


@dataclass(frozen=True)
class Clip:
    path: Path
    name: str  # With a person's place in the clip, this names them.
    pipeline: Pipeline
    hints: Sequence[Hint] = ()
    stop: threading.Event = field(default_factory=threading.Event)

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
            frames = [
                Frame(still.pixels(), self.name, (*hints.get(None, ()), *hints.get(n, ()))) for n, still in stills
            ]
            effort = Effort.FULL if any(number % FULL_EVERY == 0 for number, _ in stills) else Effort.QUICK
            seen = zip(frames, self.pipeline.look(frames, effort, moving=True), strict=True)
            return [(frame, faces, Glimpse.of(frame.pixels)) for frame, faces in seen]

        tracker, due = Tracker(), 0
        with open_video(self.path) as video:
            for number, (frame, faces, glimpse) in enumerate(self._each(video, look)):
                if not any_sure(face.find for face in faces) and number >= due:
                    (faces,) = self.pipeline.look([frame], moving=True)
                    due = number + (1 if any_sure(face.find for face in faces) else round(video.rate))
                tracker.add(glimpse, faces)
        for track in tracker.tracks:
            track.finish()
        return tracker.tracks

    def cast(self, tracks: Sequence[Track], key: Key, subject: Persona | None) -> None:
        """Give each person's tracks one persona. The subject is whoever is marked, or most like them, or most seen."""
        people = people_in(tracks)

        def claim(person: Sequence[Track]) -> tuple[bool, float]:
            likeness = max(track.likeness(subject.embedding if subject else None) for track in person)
            return any(t.marked for t in person), sum(t.weight for t in person) * 100**likeness

        main = max(people, key=claim) if people and subject else None
        for number, person in enumerate(people):
            again = subject and main and _apart(person, main) and person[0].likeness(subject.embedding) >= SAME_PERSON
            if subject and (person is main or again):
                persona = subject
            else:
                sitters = [replace(t.portrait, subject=f"{number} {self.name}") for t in person[:3] if t.portrait]
                persona = self.pipeline.synthesiser.settle(sitters, key)
            for track in person:
                track.persona = persona

    def render(self, tracks: Sequence[Track], key: Key, target: Path, *, audio: bool) -> Counts:
        """The second pass. Faces are counted once in each frame."""
        present = defaultdict(list)
        for track in tracks:
            for number in track.seen.keys() | track.gaps.keys():
                present[number].append(track)

        def paint(stills: _Numbered) -> list[tuple[av.VideoFrame, Counts]]:
            photos = [still.pixels() for _, still in stills]
            faces = [
                [t.face(n, photo) for t in present.get(n, ())] for (n, _), photo in zip(stills, photos, strict=True)
            ]
            done = zip(stills, self.pipeline.paint(photos, faces, key), strict=True)
            return [(still.repainted(r.pixels, r.touched), Counts.of(r.faces)) for (_, still), r in done]

        total = Counts()
        with open_video(self.path) as video, write_video(target, video, audio=audio) as writer:
            for frame, counts in self._each(video, paint):
                writer.write(frame)
                total += counts
        return total


def _apart(some: Sequence[Track], others: Sequence[Track]) -> bool:
    return all(track.seen.keys().isdisjoint(other.seen) for track in some for other in others)


def people_in(tracks: Sequence[Track]) -> list[list[Track]]:
    """The tracks that can be replaced, joined where they look alike and are never seen at once."""
    people: list[list[Track]] = []
    for track in (track for track in tracks if track.sure and track.portrait):
        alike = [(max(track.likeness(other.embedding) for other in person), n) for n, person in enumerate(people)]
        for likeness, number in sorted(alike, reverse=True):
            if likeness >= SAME_PERSON and _apart([track], people[number]):
                people[number].append(track)
                break
        else:
            people.append([track])
    return people
