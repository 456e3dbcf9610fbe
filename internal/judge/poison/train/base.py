"""What is taken from the pretrained model, cut down to a size that can ship."""

from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

import vocabulary
from networks import WIDTH, Batch, Encoder

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
TOKENS, CODE_WIDTH, NEIGHBOURS = 40_000, 4, 8


@dataclass
class Base:
    pieces: list[vocabulary.Piece]
    layers: dict[str, Tensor]
    # The transformer's embeddings, at two bits for each dimension.
    codes: Tensor
    codebook: Tensor
    scales: Tensor
    # What the whole model makes of each token alone, and the tokens that are nearest by that.
    static: Tensor
    neighbours: Tensor

    def embeddings(self) -> Tensor:
        return self.codebook[self.codes.long()].flatten(1) * self.scales[:, None]


def prepare(sentences: set[str]) -> Base:
    folder = Path(snapshot_download(NAME, revision=REVISION, allow_patterns=["model.safetensors", "tokenizer.json"]))
    layers, all_pieces = load_file(folder / "model.safetensors"), vocabulary.base_pieces(folder)
    pieces = vocabulary.choose(all_pieces, sentences, TOKENS).pieces
    table, numbers = layers.pop("embeddings.word_embeddings.weight"), {text: i for i, (text, _) in enumerate(all_pieces)}
    blends = [table[[numbers[text] for text in texts if text in numbers]] for texts in vocabulary.RESERVED]
    rows = torch.cat([torch.stack([blend.sum(0) / len(blend) ** 0.5 for blend in blends]), table[[piece.base for piece in pieces]]])

    static = distil(Encoder(layers, torch.cat([rows, table[[numbers["<s>"], numbers["</s>"]]]]), 12, 1))
    static[: len(blends)] = torch.randn(len(blends), WIDTH)  # a marker must not pass for a word
    unit = functional.normalize(static).bfloat16()
    neighbours = torch.cat([(chunk @ unit.T).topk(NEIGHBOURS + 1).indices[:, 1:] for chunk in unit.split(1000)])
    neighbours[: len(blends)] = torch.arange(len(blends))[:, None]

    # Layer normalisation will follow, so what all rows share can move to the positions.
    layers["embeddings.token_type_embeddings.weight"] = layers["embeddings.token_type_embeddings.weight"] + rows.mean(0)
    return Base(pieces, layers, *quantize(rows - rows.mean(0)), static, neighbours)


@torch.no_grad()
def distil(whole: Encoder) -> Tensor:
    """Static embeddings: each token as a sentence of its own, between the two last rows."""
    count, pooled = len(whole.embeddings) - 2, []
    for chunk in torch.arange(count).split(512):
        tokens = torch.stack([torch.full_like(chunk, count), chunk, torch.full_like(chunk, count + 1)], 1).flatten()
        passages = torch.arange(len(tokens)) // 3
        pooled.append(whole.pool(Batch(tokens, passages, torch.arange(len(tokens)) % 3, passages, chunk)))
    static = torch.cat(pooled)
    return (static - static.mean(0)) / static.std(0)


def quantize(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Product quantisation with one codebook, which k-means finds."""
    groups = (functional.normalize(rows) * WIDTH**0.5).view(-1, CODE_WIDTH)
    some = groups[torch.randperm(len(groups))[:60_000]]
    codebook = some[:256].clone()

    def nearest(points: Tensor) -> Tensor:
        return torch.cat([torch.addmm(codebook.square().sum(1), part, codebook.T, alpha=-2).min(1).indices for part in points.split(2048)])

    for _ in range(30):
        codebook.scatter_reduce_(0, nearest(some)[:, None].expand_as(some), some, "mean", include_self=False)
    codes = nearest(groups).view(len(rows), -1)
    return codes.to(torch.uint8), codebook, rows.norm(dim=1) / codebook[codes].flatten(1).norm(dim=1)
