"""Say which tracks are one person, and give each person a pseudonym."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from anonymize.arrays import Pixels
from anonymize.faces.face import Face
from anonymize.key import Key
from anonymize.options import Method
from anonymize.pipeline import Pipeline
from anonymize.replace.synthesise import Persona
from anonymize.video.tracks import Track

SAME_PERSON = 0.68  # Two tracks are one person from this cosine between their mean embeddings.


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


class Cast:
    def __init__(
        self, tracks: Sequence[Track], name: str, pipeline: Pipeline, key: Key, subject: Persona | None
    ) -> None:
        """With a person's place in the clip, `name` picks their pseudonym.

        The subject is whoever is marked, or most like them, or most seen.
        """
        self._present = defaultdict(list)
        for track in tracks:
            track.finish()
            for number in track.seen.keys() | track.gaps.keys():
                self._present[number].append(track)

        def claim(person: Sequence[Track]) -> tuple[bool, float]:
            likeness = max(track.likeness(subject.embedding if subject else None) for track in person)
            return any(t.marked for t in person), sum(t.weight for t in person) * 100**likeness

        people = people_in(tracks) if pipeline.method is Method.GAN else []
        main = max(people, key=claim) if people and subject else None
        for number, person in enumerate(people):
            again = subject and main and _apart(person, main) and person[0].likeness(subject.embedding) >= SAME_PERSON
            if subject and (person is main or again):
                persona = subject
            else:
                frames = (sitter for track in person[:3] for sitter in (track.portrait, *track.samples) if sitter)
                sitters = [replace(sitter, subject=f"{number} {name}") for sitter in frames]
                persona = pipeline.synthesiser.settle(sitters, key)
            for track in person:
                track.persona = persona

    def faces(self, number: int, photo: Pixels) -> list[Face]:
        """Those to replace, cover or keep in a frame."""
        return [track.face(number, photo) for track in self._present.get(number, ())]
