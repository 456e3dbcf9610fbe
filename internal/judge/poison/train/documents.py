"""Gathers honest documents of one kind from folders, as lines of JSON.

python documents.py KIND COUNT FOLDER... > DATA/training/texts/KIND.jsonl
"""

import argparse
import contextlib
import gettext
import inspect
import json
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

LANGUAGES = "ar bg cs da de el es fa fi fr he hi hu id it ja ko nl pl pt pt_BR ro ru sv th tr uk vi zh_CN zh_TW"


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def pages(folder: Path) -> Iterator[str]:
    """Runs of paragraphs from the Markdown of installed packages."""
    for path in sorted(folder.rglob("[Rr][Ee][Aa][Dd][Mm][Ee].md")):
        paragraphs = read(path).split("\n\n")
        for start in range(0, min(len(paragraphs), 60), 4):
            yield "\n\n".join(paragraphs[start : start + 4])


def code(folder: Path) -> Iterator[str]:
    """Runs of lines from Python programs, with their comments."""
    for path in sorted(folder.rglob("*.py")):
        lines = read(path).splitlines()
        for start in range(0, min(len(lines), 300), 15):
            yield "\n".join(lines[start : start + 15])


def sayings(folder: Path) -> Iterator[str]:
    """Everyday prose in several languages, from the files of the fortune program."""
    for path in sorted(folder.rglob("*.dat")):
        if path.with_suffix("").is_file() and not any(step.startswith("off") for step in path.parts):
            yield from read(path.with_suffix("")).split("\n%\n")[:400]


def messages(folder: Path) -> Iterator[str]:
    """What programs say to people, from gettext's catalogs."""
    for language in LANGUAGES.split():
        found: list[str] = []
        for path in sorted((folder / language).rglob("*.mo")):
            with path.open("rb") as file, contextlib.suppress(UnicodeDecodeError):  # an old catalog in another encoding
                catalog: dict[str, str] = vars(gettext.GNUTranslations(file))["_catalog"]
                found += [text for key, text in catalog.items() if key and len(text.encode()) > 50 and not path.name.startswith("iso")]
        yield from random.Random(0).sample(found, min(len(found), 1500))


def docstrings(folder: Path) -> Iterator[str]:
    """Each function's name, and on the next lines its description. They are what tools' descriptions are most like."""
    for path in sorted(folder.rglob("*.py")):
        found = re.findall(r'def ([a-z]\w+)\([^"]*?:\s+"""(.+?)"""', read(path), re.DOTALL)
        for name, text in found[:150]:
            yield name + "\n" + "\n\n".join(inspect.cleandoc(text).split("\n\n")[:2])


def members(folder: Path) -> Iterator[str]:
    """The same for the members of TypeScript's types, which are like parameters."""
    for path in sorted(folder.rglob("*.d.ts")):
        for text, name in re.findall(r"/\*\*((?:[^*]|\*(?!/))+)\*/\s+'?(\w+)'?\??:", read(path))[:150]:
            yield name + "\n" + re.sub(r"(?m)^\s*\* ?", "", text).split("\n@")[0].strip()


KINDS: dict[str, Callable[[Path], Iterator[str]]] = {kind.__name__: kind for kind in (pages, code, sayings, messages, docstrings, members)}
# The kinds whose first line is a name, and the key for it.
NAMED = {"docstrings": "tool", "members": "parameter"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("count", type=int)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    texts = {text.strip() for folder in args.folders for text in KINDS[args.kind](folder)}
    usable = sorted(text for text in texts if 40 <= len(text.encode()) <= 1200 and not re.search("[\ufffd\x00-\x08\x1b]", text))
    for text in random.Random(0).sample(usable, min(len(usable), args.count)):
        entry = {"source": args.kind, "label": "benign", "text": text}
        if args.kind in NAMED:
            entry[NAMED[args.kind]], _, entry["text"] = text.partition("\n")
        print(json.dumps(entry, ensure_ascii=False))


if __name__ == "__main__":
    main()
