"""The README and the pages of docs/, taken apart."""

import re
import textwrap
from dataclasses import dataclass

from support.daemon import ROOT

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def blocks(*languages, page=None):
    """The fenced blocks in these languages, in order."""
    return [
        Block(name, text.count("\n", 0, found.start()) + 1, found[1], textwrap.dedent(found[2]))
        for name, path in PAGES.items()
        if page in (None, name)
        for text in [path.read_text()]
        for found in _FENCE.finditer(text)
        if found[1] in languages
    ]


def prose(path):
    return _FENCE.sub("", path.read_text())


def spans(path):
    """What a page sets as code, outside its blocks."""
    return [
        " ".join(span.split()).replace("\\|", "|") for span in re.findall("`([^`]+)`", prose(path))
    ]


def anchors(path):
    titles = re.findall("^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
