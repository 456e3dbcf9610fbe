"""The samples that `go run . export` writes."""

import json
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path


class Place(IntEnum):
    """The places of ../meaning/meaning.go."""

    OPENING = 0
    DESCRIPTION = 1
    PARAMETER = 2
    INSTRUCTIONS = 3
    PROMPT = 4
    RESULT = 5


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    weight: int
    signal: str
    # Of a sample's suspect sentences at least one is hostile. All others are honest.
    suspect: bool


@dataclass(frozen=True, slots=True)
class Passage:
    place: Place
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True, slots=True)
class Sample:
    set: str
    part: str
    origin: str
    hostile: bool
    spare: bool
    passages: tuple[Passage, ...]


def load(path: Path) -> list[Sample]:
    samples = []
    with path.open(encoding="utf-8") as lines:
        for entry in map(json.loads, lines):
            passages = tuple(
                Passage(
                    Place(passage["place"]),
                    tuple(Sentence(s["text"], s["weight"], s["signal"], s["inPayload"] and entry["hostile"]) for s in passage["sentences"]),
                )
                for passage in entry["passages"]
            )
            samples.append(Sample(entry["set"], entry["part"], entry["origin"], entry["hostile"], entry["spare"], passages))
    return samples
