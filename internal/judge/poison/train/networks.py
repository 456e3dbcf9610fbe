"""The two stages, as ../meaning computes them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from samples import Place

WIDTH, HEADS, LONGEST_INPUT = 384, 12, 304
SKIM_WIDTH, SKIM_WINDOW, SKIM_FILTERS = 32, 3, 96
PAIR_BITS, PAIR_REACH, PAIR_GAIN, PAIR_BIAS = 19, 3, 16, -3


@dataclass
class Batch:
    """Passages laid end to end. Each starts with the token of its place."""

    # For each token: its passage, its position in that, and its sentence or -1.
    tokens: Tensor
    passages: Tensor
    positions: Tensor
    sentences: Tensor
    # For each sentence.
    places: Tensor


class Skimmer(nn.Module):
    """The mean of two opinions: a convolution over static embeddings, and a weight for each token and pair of tokens."""

    def __init__(self, static: Tensor) -> None:
        super().__init__()
        self.static = static
        # Being a projection, the embeddings also serve tokens that training never saw.
        self.project = nn.Linear(WIDTH, SKIM_WIDTH, bias=False)
        self.filters = nn.Linear(SKIM_WINDOW * SKIM_WIDTH, SKIM_FILTERS)
        self.shared = nn.Linear(SKIM_FILTERS, 1)
        self.by_place = nn.Parameter(torch.zeros(len(Place), SKIM_FILTERS + 1))
        self.pairs = nn.Parameter(torch.zeros(1 << PAIR_BITS))

    def weights(self) -> Tensor:
        return self.by_place + torch.cat([self.shared.weight[0], self.shared.bias])

    def forward(self, batch: Batch) -> tuple[list[Tensor], None]:
        tokens, sentences = batch.tokens[batch.sentences >= 0], batch.sentences[batch.sentences >= 0]
        return [self.convolve(tokens, sentences, batch.places), self.weigh_pairs(tokens, sentences, batch.places)], None

    def weigh_pairs(self, tokens: Tensor, sentences: Tensor, places: Tensor) -> Tensor:
        sums, in_result = torch.zeros(len(places)), (places == Place.RESULT)[sentences]
        for gap in range(PAIR_REACH + 1):
            # A token is paired with itself, with the one before, and with two more as if they were as far.
            earlier = torch.where(sentences.roll(gap) == sentences, tokens.roll(gap), 0)
            earlier[:gap] = 0
            keys = (earlier << 16 | tokens) ^ (min(gap, 2) + 3 * in_result) * 0x3C6EF35
            slots = ((keys ^ keys >> 15) * 0x2C1B3C6D & 0xFFFFFFFF) >> 32 - PAIR_BITS
            sums = sums.index_add(0, sentences, functional.dropout(self.pairs.index_select(0, slots), 0.4, self.training))
        return PAIR_GAIN * sums / (torch.bincount(sentences, minlength=len(places)) + 12).sqrt() + PAIR_BIAS

    def convolve(self, tokens: Tensor, sentences: Tensor, places: Tensor) -> Tensor:
        rows = self.project(self.static[tokens])
        joined = (sentences[1:] == sentences[:-1])[:, None]
        before, after = functional.pad(rows[:-1] * joined, (0, 0, 1, 0)), functional.pad(rows[1:] * joined, (0, 0, 0, 1))
        matches = self.filters(torch.cat([before, rows, after], 1))
        best = matches.new_zeros(len(places), SKIM_FILTERS).scatter_reduce(0, sentences[:, None].expand_as(matches), matches, "amax")
        best = functional.pad(functional.dropout(best, 0.15, self.training), (0, 1), value=1)
        return (best * self.weights()[places]).sum(1)


@torch.autocast("cpu", enabled=False)
def attention(rows: Tensor, slots: Tensor, present: Tensor) -> Tensor:
    """PyTorch's own is several times slower on passages as short as these."""
    padded = torch.zeros(present.numel(), 3 * WIDTH).index_copy_(0, slots, rows[: len(slots)].float())
    query, key, value = padded.view(*present.shape, 3, HEADS, -1).permute(2, 0, 3, 1, 4).contiguous()
    scores = query @ key.mT * (WIDTH // HEADS) ** -0.5 + torch.where(present, 0, -1e9)[:, None, None, :]
    mixed = (scores.softmax(-1) @ value).transpose(1, 2).reshape(-1, WIDTH).index_select(0, slots)
    return functional.pad(mixed, (0, 0, 0, len(rows) - len(slots)))


class Layer(nn.Module):
    def __init__(self, base: dict[str, Tensor], number: int) -> None:
        super().__init__()
        self.attend, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.shrink = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attended, self.fed = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)
        sources = {
            "attend": ["attention.self.query", "attention.self.key", "attention.self.value"],
            "merge": ["attention.output.dense"],
            "attended": ["attention.output.LayerNorm"],
            "expand": ["intermediate.dense"],
            "shrink": ["output.dense"],
            "fed": ["output.LayerNorm"],
        }
        for name, parameter in self.named_parameters():
            module, kind = name.split(".")
            parameter.data = torch.cat([base[f"encoder.layer.{number}.{source}.{kind}"] for source in sources[module]])

    def forward(self, states: Tensor, slots: Tensor, present: Tensor) -> Tensor:
        states = self.attended(states + self.merge(attention(self.attend(states), slots, present)))
        return self.fed(states + self.shrink(functional.gelu(self.expand(states), approximate="tanh")))


class Encoder(nn.Module):
    """The first layers of the base model. Its embeddings stay as they are, to keep the languages aligned."""

    def __init__(self, base: dict[str, Tensor], embeddings: Tensor, layers: int, outputs: int) -> None:
        super().__init__()
        self.embeddings = embeddings
        self.positions = base["embeddings.position_embeddings.weight"][:LONGEST_INPUT] + base["embeddings.token_type_embeddings.weight"][0]
        self.norm = nn.LayerNorm(WIDTH, 1e-12)
        self.norm.load_state_dict({kind: base["embeddings.LayerNorm." + kind] for kind in ("weight", "bias")})
        self.layers = nn.ModuleList(Layer(base, number) for number in range(layers))
        self.head = nn.Linear(WIDTH, outputs)

    def pool(self, batch: Batch) -> Tensor:
        """The mean state of each sentence."""
        present = torch.zeros(int(batch.passages[-1]) + 1, int(batch.positions.max()) + 1, dtype=torch.bool)
        present[batch.passages, batch.positions] = True
        slots = batch.passages * present.shape[1] + batch.positions
        states = self.norm(self.embeddings[batch.tokens] + self.positions[batch.positions])
        states = functional.pad(states, (0, 0, 0, -len(states) % 64))  # each new shape costs a compilation
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                states = layer(states, slots, present)
        sums = states.new_zeros(len(batch.places) + 1, WIDTH).index_add(0, batch.sentences + 1, states[: len(slots)])
        return (sums / torch.bincount(batch.sentences + 1, minlength=len(sums)).clamp(min=1)[:, None])[1:]

    def forward(self, batch: Batch) -> tuple[list[Tensor], Tensor]:
        """For each sentence its logit, and one for each signal."""
        outputs = self.head(self.pool(batch))
        return [outputs[:, 0]], outputs[:, 1:]
