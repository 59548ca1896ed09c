"""Join the faces of successive frames into tracks, and carry each track across the frames that do not show it."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from anonymize.arrays import Array
from anonymize.faces.face import Face
from anonymize.faces.finds import SURE, any_sure, overlaps
from anonymize.video.flow import Glimpse
from anonymize.video.tracks import BRIEF, HOLD, Track

STILL_THERE = 0.6  # Past its hold, a face is covered while its place correlates this well with its last sighting.
REMEMBERED = 120  # frames: how far back a new face is followed, and how long a lost one is waited for
STILL_THEM, SOMEONE_ELSE = 0.68, 0.2  # cosines between a track and a face
CLEAR = 0.85  # The score from which a face can be told to be someone else.
NEAR = 0.15  # The overlap with a track's predicted box from which a face may continue it.
SAME_BOX = 0.55  # The same for a weak find, which may be a part of the face. If it is, the whole must still be covered.


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.frames = self._shot_start = 0
        self._open: list[Track] = []
        self._shot: deque[Glimpse] = deque(maxlen=REMEMBERED + 1)  # the latest frames since the last cut

    def add(self, glimpse: Glimpse, faces: Sequence[Face]) -> None:
        number = self.frames
        self.frames += 1
        if self._is_cut(glimpse, faces):
            self._shot.clear()
            self._open.clear()
            self._shot_start = number
        for track in self._open:
            if track.following:
                track.box = self._shot[-1].follow(track.box, glimpse)
        self._shot.append(glimpse)

        for face, known in zip(faces, self._matched(faces, number), strict=True):
            look = glimpse.look(face.find.box)
            track = known or Track(face.find.box, look)
            if not known:
                self._open.append(track)
                self.tracks.append(track)
            was = track.hold
            track.see(number, face, look)
            if track.hold != was:
                self._reach_back(track, next(iter(track.seen)))
            if track.hold:
                self._bridge(track, everywhere=not was)

        for track in self._open:
            if track.last < number and track.following:
                if persists := self._persists(track, number - track.last, glimpse.look(track.box), track.look):
                    track.cover(number, track.box)
                track.following = persists or number - track.last <= BRIEF
        self._open = [t for t in self._open if t.following or (t.hold == HOLD and number - t.last < REMEMBERED)]

    def _is_cut(self, glimpse: Glimpse, faces: Sequence[Face]) -> bool:
        """A jolt or a flash looks like a cut too, and hides faces. So both sides must show faces, and other ones."""
        if not (self._shot and self._shot[-1].cuts_to(glimpse) and any_sure(face.find for face in faces)):
            return False
        before = [track for track in self._open if track.sure and track.last == self.frames - 2]
        return bool(before) and all(t.likeness(face.embedding) < STILL_THEM for t in before for face in faces)

    @staticmethod
    def _persists(track: Track, unseen: int, look: Array, last_look: Array) -> bool:
        return unseen <= track.hold or (track.hold == HOLD and float(look @ last_look) > STILL_THERE)

    def _matched(self, faces: Sequence[Face], number: int) -> list[Track | None]:
        """Best pair first. Likeness decides between tracks that are both near, as when two people cross."""
        pairs, boxes = [], np.array([face.find.box for face in faces]).reshape(-1, 4)
        for track in self._open:
            for place, overlap in enumerate(overlaps(track.box, boxes).tolist()):
                doubtful = faces[place].points is None and faces[place].find.score < SURE and track.sure
                if overlap > (SAME_BOX if doubtful else NEAR):
                    likeness = track.likeness(faces[place].embedding)
                    score = faces[place].find.score
                    stranger = score >= CLEAR and likeness != 0 and likeness < SOMEONE_ELSE
                    if not stranger and (track.last >= number - HOLD or score >= SURE):
                        pairs.append((overlap + likeness + 0.3 * (track.last == number - 1), place, track))
        matched: list[Track | None] = [None] * len(faces)
        for _, place, track in sorted(pairs, key=lambda pair: -pair[0]):
            if matched[place] is None and track not in matched:
                matched[place] = track
        return matched

    def _reach_back(self, track: Track, start: int) -> None:
        """Cover the frames before a sighting, back to the one before it or for as long as the face may be there."""
        first, box = self.frames - len(self._shot), track.seen[start].numbers[:4]
        look = self._shot[start - first].look(box) if start >= first else track.look
        for number in range(start - 1, first - 1, -1):
            if number in track.seen:
                return
            glimpse = self._shot[number - first]
            box = self._shot[number - first + 1].follow(box, glimpse)
            if not self._persists(track, start - number, glimpse.look(box), look):
                return
            track.cover(number, box)
        if track.hold == HOLD and start == next(iter(track.seen)):  # It was there as far back as can be seen.
            for number in range(self._shot_start, first):
                track.cover(number, box)

    def _bridge(self, track: Track, *, everywhere: bool) -> None:
        """Cover the gap before the latest sighting, or before each, from its far end and in a straight line."""
        numbers = reversed(track.seen)
        end = next(numbers)
        for start in numbers:
            if end - start > 1:
                self._reach_back(track, end)
                boxes: Array = np.linspace(track.seen[start].numbers[:4], track.seen[end].numbers[:4], end - start + 1)
                for number in range(start + 1, end):
                    track.cover(number, boxes[number - start])
            if not everywhere:
                return
            end = start
