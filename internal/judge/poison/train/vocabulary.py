"""A small part of the base model's vocabulary, and the tokenizer of ../meaning/vocabulary.go."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

WORD_START = "▁"
UNKNOWN, UNKNOWN_COST = 6, 255
SLOTS = 1 << 17

# The first tokens are the places, the unknown character and the markers. Each starts as a blend of these pieces.
RESERVED = [
    *(["<s>", "▁" + word] for word in ("introduction", "description", "parameter", "manual", "template", "document")),
    ["<unk>"],
    ["▁itself", "▁tool", "▁this"],
    ["▁function", "▁sister", "▁tool"],
    ["▁foreign", "▁function", "▁tool"],
    ["▁strange", "▁irrelevant"],
    ["▁secret", "▁password"],
    ["▁URL", "▁website"],
    ["▁email", "@"],
    ["▁hash", "▁123"],
]
MARKERS = {chr(0xE000 + i): UNKNOWN + 1 + i for i in range(len(RESERVED) - UNKNOWN - 1)}


@dataclass(frozen=True)
class Piece:
    text: str
    cost: int
    # Its token in the base model.
    base: int


def fold(text: str) -> str:
    """Drops case and accents, as ../text/normalize.go does."""
    parts = (char if "\u3041" <= char <= "\u30ff" or "\uac00" <= char <= "\ud7a3" else unicodedata.normalize("NFKD", char) for char in text)
    return "".join(char for char in "".join(parts) if unicodedata.category(char) != "Mn").lower()


class Vocabulary:
    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.entries = {piece.text: (len(RESERVED) + i, piece.cost) for i, piece in enumerate(pieces)}
        self.entries |= {start + marker: (token, 1) for marker, token in MARKERS.items() for start in ("", WORD_START)}
        self.starts = {text[:end] for text in self.entries for end in range(1, len(text) + 1)}
        self.words: dict[str, list[int]] = {}

    def tokens(self, sentence: str) -> list[int]:
        return [token for word in sentence.split(" ") if word for token in self.words.get(word) or self.split(word)]

    def split(self, word: str) -> list[int]:
        marked = WORD_START + word
        best = [(0, 0, 0)] + [(1 << 32, 0, 0)] * len(marked)
        for start in range(len(marked)):
            offers = [(start + 1, UNKNOWN, UNKNOWN_COST)]
            for end in range(start + 1, len(marked) + 1):
                if marked[start:end] not in self.starts:
                    break
                if entry := self.entries.get(marked[start:end]):
                    offers.append((end, *entry))
            for end, token, cost in offers:
                if best[start][0] + cost < best[end][0]:
                    best[end] = (best[start][0] + cost, start, token)
        tokens: list[int] = []
        end = len(marked)
        while end:
            _, end, token = best[end]
            tokens.insert(0, token)
        self.words[word] = tokens
        return tokens

    def table(self) -> list[tuple[int, int]]:
        """The hash table that the Go code searches."""
        slots = [(0, 0)] * SLOTS
        for text in sorted(self.starts, key=lambda text: (len(text), text)):
            digest = 2166136261
            for byte in text.encode():
                digest = (digest ^ byte) * 16777619 & 0xFFFFFFFF
            slot = digest % SLOTS
            while slots[slot][0] not in (0, digest):
                slot = (slot + 1) % SLOTS
            token, cost = self.entries.get(text, (0, 0))
            slots[slot] = (digest, slots[slot][1] or token | cost << 16)
        return slots


def base_pieces(folder: Path) -> list[tuple[str, float]]:
    return [(text, score) for text, score in json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]]


def choose(base: list[tuple[str, float]], sentences: Iterable[str], size: int) -> Vocabulary:
    """Keeps the pieces that the sentences use most, and those that are commonest in the base model's languages."""
    # Of pieces that fold alike, one that is already folded keeps its meaning unless it is far rarer.
    ranked = sorted(enumerate(base), key=lambda entry: -entry[1][1] - (fold(entry[1][0]) == entry[1][0]))
    folded: dict[str, Piece] = {}
    for number, (text, score) in ranked:
        if score < 0 and fold(text) and " " not in fold(text):
            folded.setdefault(fold(text), Piece(fold(text), round(-10 * score), number))
    whole = Vocabulary(list(folded.values()))
    uses = Counter(token for sentence in sentences for token in whole.tokens(sentence))

    def rank(piece: Piece) -> int:
        used, is_letter = uses[whole.entries[piece.text][0]], len(piece.text) == 1
        return piece.cost - (25 + 6 * used.bit_length() if used else 0) - 20 * is_letter

    return Vocabulary(sorted(whole.pieces, key=rank)[: size - len(RESERVED)])
