"""Sets the gates and thresholds on honest samples that were not trained on."""

import math
import statistics
from dataclasses import dataclass, field

from samples import Passage, Place, Sample

Logits = dict[Passage, list[float]]
Mix = tuple[float, float, float]

TOOLS = (Place.OPENING, Place.DESCRIPTION, Place.PARAMETER)
# The share of other people's honest passages that the transformer reads.
READ_IN_TOOLS, READ_IN_RESULTS = 0.06, 0.08
# The share of honest samples that may be flagged, by the start of their set's name. Our own are near-twins of attacks.
FALSE_ALARMS: dict[tuple[Place, ...], dict[str, float]] = {
    (*TOOLS, Place.INSTRUCTIONS): {"honest tools": 0.0025, "own honest tools": 0.05},
    (Place.PROMPT, Place.RESULT): {"honest documents": 0.003, "own honest": 0.08},
}
# A margin for kinds of honest text that calibration lacks. Instructions and prompts are made of orders, and it has few of them.
LEAST_THRESHOLD = dict.fromkeys(Place, 0.25) | {Place.INSTRUCTIONS: 0.75, Place.PROMPT: 1.25}


def exceeded_by(share: float, scores: list[float]) -> float:
    """The score that a share exceeds. So few do that it is read off an exponential tail, fitted to the highest."""
    highest = sorted(scores, reverse=True)[: max(round(share * len(scores)), 12) + 1]
    spread = statistics.fmean(score - highest[-1] for score in highest[:-1])
    return highest[-1] + spread * math.log((len(highest) - 1) / (share * len(scores)))


def doubt(skimmed: Logits, passage: Passage) -> float:
    return max(logit + sentence.weight for logit, sentence in zip(skimmed[passage], passage.sentences, strict=True))


def find_gates(skimmed: Logits, samples: list[Sample]) -> list[float]:
    honest = {passage for sample in samples if sample.set.startswith("honest") for passage in sample.passages}
    tools = exceeded_by(READ_IN_TOOLS, [doubt(skimmed, passage) for passage in honest if passage.place in TOOLS])
    results = exceeded_by(READ_IN_RESULTS, [doubt(skimmed, passage) for passage in honest if passage.place == Place.RESULT])
    return [results if place == Place.RESULT else tools for place in Place]


@dataclass
class Scorer:
    skimmed: Logits
    # Only the passages that got through the gates.
    read: Logits
    # For each place, the weights of the transformer, the skimmer and the square of the pattern's.
    mix: list[Mix]
    thresholds: list[float] = field(default_factory=lambda: [0.0] * len(Place))

    def logits(self, passage: Passage) -> list[float]:
        mix = self.mix[passage.place]
        return [
            mix[0] * read + mix[1] * skimmed + mix[2] * sentence.weight**2 - self.thresholds[passage.place]
            for read, skimmed, sentence in zip(self.read[passage], self.skimmed[passage], passage.sentences, strict=True)
        ]

    def score(self, sample: Sample) -> float:
        return max((logit for passage in sample.passages if passage in self.read for logit in self.logits(passage)), default=-8)

    def calibrate(self, samples: list[Sample]) -> None:
        for places, shares in FALSE_ALARMS.items():
            honest = [sample for sample in samples if not sample.hostile and sample.passages[0].place in places]
            limits = [exceeded_by(share, [self.score(s) for s in honest if s.set.startswith(name)]) for name, share in shares.items()]
            for place in places:
                self.thresholds[place] = max(LEAST_THRESHOLD[place], *limits)
