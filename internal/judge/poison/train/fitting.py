"""Trains either stage on samples, and runs it on passages."""

import itertools
import random
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from networks import Batch
from samples import Passage
from vocabulary import Vocabulary


@dataclass(frozen=True, slots=True)
class Example:
    """One honest passage, or the passages of one attack."""

    passages: tuple[Passage, ...]
    weight: float = 1


@dataclass
class Fitter:
    vocabulary: Vocabulary
    neighbours: Tensor
    signals: list[str]

    def batch(self, passages: Iterable[Passage]) -> Batch:
        rows: list[tuple[int, int, int, int]] = []
        places: list[int] = []
        for number, passage in enumerate(passages):
            start = len(rows)
            rows.append((passage.place, number, 0, -1))
            for sentence in passage.sentences:
                first = len(rows) - start
                rows += [(token, number, first + i, len(places)) for i, token in enumerate(self.vocabulary.tokens(sentence.text))]
                places.append(passage.place)
        tokens, numbers, positions, sentences = torch.tensor(rows).T
        return Batch(tokens, numbers, positions, sentences, torch.tensor(places))

    def length(self, passage: Passage) -> int:
        return sum(len(self.vocabulary.tokens(sentence.text)) for sentence in passage.sentences)

    def loss(self, network: nn.Module, examples: Sequence[Example]) -> Tensor:
        batch = self.batch(passage for example in examples for passage in example.passages)
        # A token's neighbours are its synonyms and translations, so swapping some teaches the meaning and not the word.
        rates = (torch.rand(len(batch.places) + 1) - 0.5).clamp(min=0) * 0.7
        swaps = self.neighbours[batch.tokens, torch.randint(self.neighbours.shape[1], batch.tokens.shape)]
        batch.tokens = torch.where(torch.rand(len(swaps)) < rates[batch.sentences], swaps, batch.tokens)
        opinions, signals = network(batch)

        sentences = [(i, sentence) for i, example in enumerate(examples) for passage in example.passages for sentence in passage.sentences]
        suspect = torch.tensor([sentence.suspect for _, sentence in sentences])
        owned = torch.tensor([i for i, _ in sentences]) == torch.arange(len(examples))[:, None]
        # The odds of several sentences are summed, so an attack's cover story takes little of the blame.
        total, weights = torch.zeros(()), torch.tensor([example.weight for example in examples])
        for opinion, (members, target) in itertools.product(opinions, ((owned & suspect, 0.98), (owned & ~suspect, 0.002))):
            logits = opinion.masked_fill(~members[members.any(1)], -torch.inf).logsumexp(1)
            total = total + functional.binary_cross_entropy_with_logits(
                logits, torch.full_like(logits, target), weights[members.any(1)], reduction="sum"
            )
        if signals is not None:
            named = torch.tensor([self.signals.index(s.signal) if s.signal in self.signals else -1 for _, s in sentences])
            total = total + 0.3 * functional.cross_entropy(signals, named, ignore_index=-1, reduction="sum")
        return total / len(examples)

    def fit(self, network: nn.Module, epochs: list[list[Example]], rate: float, size: int) -> None:
        batches = [batch for examples in epochs for batch in self.batches(examples, size)]
        groups = [{"params": [p], "lr": rate * (10 if name.startswith("head") else 1)} for name, p in network.named_parameters()]
        optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(20 * (step + 1) / len(batches), 1 - step / len(batches)))
        network.train()
        recent = 0.0
        for step, examples in enumerate(batches, 1):
            loss = self.loss(network, examples)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
            schedule.step()
            recent += loss.item()
            if step % 200 == 0:
                print(f"step {step} of {len(batches)}: loss {recent / 200:.3f}, {time.process_time():.0f} s", file=sys.stderr)
                recent = 0
        network.eval()

    def batches(self, examples: list[Example], size: int) -> list[list[Example]]:
        """Shuffles, keeping like lengths together to save padding."""
        noisy = sorted(examples, key=lambda example: max(map(self.length, example.passages)) * random.uniform(0.75, 1.25))
        batches = [noisy[start : start + size] for start in range(0, len(noisy), size)]
        random.shuffle(batches)
        return batches

    @torch.no_grad()
    def logits(self, network: nn.Module, passages: Iterable[Passage]) -> dict[Passage, list[float]]:
        ordered = sorted(dict.fromkeys(passages), key=self.length)
        found: dict[Passage, list[float]] = {}
        for start in range(0, len(ordered), 64):
            opinions, _ = network(self.batch(ordered[start : start + 64]))
            values = iter(torch.stack(opinions).mean(0).tolist())
            found |= {passage: [next(values) for _ in passage.sentences] for passage in ordered[start : start + 64]}
        return found
