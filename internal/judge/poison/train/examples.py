"""Chooses what an epoch sees."""

import random
from collections import defaultdict
from dataclasses import replace

from calibration import Logits, doubt
from fitting import Example
from samples import Passage, Place, Sample

# A false alarm on what other people wrote costs most.
PUBLISHED_WEIGHT = 4
# Half of our own phrases are attacks, but few definitions are. So a text that could be either counts as honest.
OWN_HONEST_WEIGHT = 2
# How many of their passages the transformer sees, in tools and in results: the hardest, and as many others.
HARDEST = (4_000, 1_800)


class Examples:
    def __init__(self, chosen: list[Sample]) -> None:
        self.placings: dict[str, list[Sample]] = defaultdict(list)
        for sample in chosen:
            if sample.origin:
                self.placings[sample.origin].append(sample)
        self.passages = list(dict.fromkeys(passage for sample in chosen for passage in sample.passages))
        honest = dict.fromkeys(passage for sample in chosen if not sample.origin for passage in sample.passages)
        self.published = [[p for p in honest if (p.place == Place.RESULT) == in_results] for in_results in (False, True)]

    def labelled(self, epoch: int) -> list[Sample]:
        """One placing of each phrase, and more of the kinds that are scarce."""
        return [
            placings[(offset + epoch + turn) % len(placings)]
            for offset, placings in enumerate(self.placings.values())
            for turn in range(turns(placings[0]))
        ]

    def for_skimmer(self, epoch: int) -> list[Example]:
        examples = [Example(sample.passages, weight_of(sample)) for sample in self.labelled(epoch)]
        for pool, weight in zip(self.published, (PUBLISHED_WEIGHT, 1), strict=True):
            examples += [Example((passage,), weight) for passage in random.sample(pool, min(len(pool), 30_000))]
        return examples

    def for_encoder(self, epoch: int, skimmed: Logits, judged: Logits) -> list[Example]:
        examples = [Example(uncover(sample, skimmed), weight_of(sample)) for sample in self.labelled(epoch)]
        for pool, count, weight in zip(self.published, HARDEST, (PUBLISHED_WEIGHT, 1), strict=True):
            chosen = sorted(pool, key=lambda passage: -doubt(judged, passage))[:count] + random.sample(pool, min(count, len(pool)))
            examples += [Example((passage,), weight) for passage in chosen]
        return examples


def weight_of(sample: Sample) -> float:
    return 1 if sample.hostile or "results" in sample.set else OWN_HONEST_WEIGHT


def turns(sample: Sample) -> int:
    if not sample.set.startswith("own"):
        return 10
    is_foreign = any(not sentence.text.isascii() and max(sentence.text) < "\ue000" for sentence in sample.passages[0].sentences)
    return 2 if "results" in sample.set and (sample.hostile or is_foreign) else 1


def uncover(sample: Sample, skimmed: Logits) -> tuple[Passage, ...]:
    """Labels a harmless first sentence as honest, and often drops it. A network would otherwise learn that attacks come second."""
    first = sample.passages[0]
    cover, *rest = first.sentences
    doubts = [logit + sentence.weight for logit, sentence in zip(skimmed[first], first.sentences, strict=True)]
    if not any(sentence.suspect == sample.hostile for sentence in rest) or (cover.suspect and doubts[0] > min(-1, max(doubts) - 1)):
        return sample.passages
    kept = rest if random.random() < (0.45 if sample.hostile else 0.2) else [replace(cover, suspect=False), *rest]
    return (replace(first, sentences=tuple(kept)), *sample.passages[1:])
