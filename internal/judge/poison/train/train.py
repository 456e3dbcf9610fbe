"""Trains the detector's model. docs/detection.md describes the method.

python train.py SAMPLES FOLDER

FOLDER gets measured.safetensors, which never saw the left-out part, and then model.safetensors, which did.
"""

import argparse
import itertools
import random
from collections import Counter
from pathlib import Path

import torch

import base
import calibration
import samples
import weights
from calibration import Mix, Scorer
from examples import Examples
from fitting import Fitter
from networks import Encoder, Skimmer
from samples import Place, Sample
from vocabulary import Vocabulary

LAYERS = 4
# Outside a tool's definition honest text gives orders too, so a pattern says less there.
SHIPPED: list[Mix] = [(0.55, 0.45, 0.07 if place in calibration.TOOLS else 0.015) for place in Place]
ALONE: dict[str, Mix] = {"static": (0, 1, 0), "transformer": (1, 0, 0), "both": (0.55, 0.45, 0)}
COMPARED = {name: [mix] * len(Place) for name, mix in ALONE.items()} | {"with patterns": SHIPPED}


class Training:
    def __init__(self, everything: list[Sample], pretrained: base.Base) -> None:
        self.everything, self.base = everything, pretrained
        named = Counter(s.signal for one in self.part("training") if not one.spare for p in one.passages for s in p.sentences if s.signal)
        self.fitter = Fitter(Vocabulary(pretrained.pieces), pretrained.neighbours, sorted(name for name in named if named[name] >= 15))
        self.skimmer = Skimmer(pretrained.static)
        self.encoder = Encoder(pretrained.layers, pretrained.embeddings(), LAYERS, 1 + len(self.fitter.signals))

    def part(self, *names: str) -> list[Sample]:
        return [sample for sample in self.everything if sample.part in names]

    def fit(self, chosen: list[Sample], epochs: range, rate: float) -> None:
        examples = Examples(chosen)
        self.skimmer = Skimmer(self.base.static)
        self.fitter.fit(self.skimmer, [examples.for_skimmer(epoch) for epoch in range(4)], 3e-3, 128)
        skimmed = self.fitter.logits(self.skimmer, examples.passages)
        # Once the transformer has learnt, its own mistakes say best which honest passages are hard.
        judged = self.fitter.logits(self.encoder, itertools.chain(*examples.published)) if epochs.start else skimmed
        self.fitter.fit(self.encoder, [examples.for_encoder(epoch, skimmed, judged) for epoch in epochs], rate, 32)

    def write(self, path: Path, compared: list[Sample]) -> None:
        """Calibrates and writes the model, and prints how its stages do alone and together."""
        held = [sample for sample in self.part("calibration") if not sample.spare and sample.set.startswith(("honest", "own"))]
        skimmed = self.fitter.logits(self.skimmer, (passage for sample in held + compared for passage in sample.passages))
        gates = calibration.find_gates(skimmed, held)
        read = self.fitter.logits(self.encoder, (p for p in skimmed if calibration.doubt(skimmed, p) > gates[p.place]))
        scorers = {name: Scorer(skimmed, read, mix) for name, mix in COMPARED.items()}
        for scorer in scorers.values():
            scorer.calibrate(held)
        weights.write(path, self.base, self.fitter, self.skimmer, self.encoder, gates, scorers["with patterns"])
        weights.write_probes(path.with_name("probes.json"), self.fitter, self.skimmer, self.encoder, scorers["with patterns"])
        print("set", "samples", "read", *scorers, sep="\t")
        for name in sorted({sample.set for sample in compared}):
            members = [sample for sample in compared if sample.set == name]
            counts = [sum(any(passage in read for passage in sample.passages) for sample in members)]
            counts += [sum(scorer.score(sample) >= 0 for sample in members) for scorer in scorers.values()]
            print(name, len(members), *(f"{count / len(members):.2%}" for count in counts), sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)

    everything = samples.load(args.samples)
    sentences = {s.text for sample in everything if sample.part == "training" for passage in sample.passages for s in passage.sentences}
    training = Training(everything, base.prepare(sentences))
    training.fit(training.part("training"), range(3), 2.5e-4)
    training.write(args.folder / "measured.safetensors", [sample for sample in training.part("left-out", "test") if not sample.spare])
    training.fit(training.part("training", "left-out"), range(3, 5), 1e-4)
    training.write(args.folder / "model.safetensors", [])


if __name__ == "__main__":
    main()
