"""The manual's pages, and the tables in them that commands answer from."""

import re
from pathlib import Path
from typing import NamedTuple

from .. import docs

PAGES = {page.stem: page for page in sorted(Path(docs.__file__).parent.glob("*.md"))}

_SECTION = re.compile(r"^## (.*)\n((?s:.*?))(?=^## |\Z)", re.MULTILINE)
_ROW = re.compile(r"^\| ([`\[].*?) \| (.*) \|$", re.MULTILINE)  # a header begins with neither mark


class _TableRow(NamedTuple):
    subject: str
    text: str


def page_text(name: str) -> str:
    return PAGES[name].read_text(encoding="utf-8")


def contents() -> dict[str, dict[str, str]]:
    """For each job, its pages by name, with what each one tells."""
    tables = _tables("contents")
    return {job: {_linked_page(row.subject): row.text for row in rows} for job, rows in tables.items()}


def page_in_place_of(topic: str) -> str | None:
    """The page that covers a topic of PtcRunner's manual."""
    text = _beside(topic, "Topics of ptc docs")
    return text and _linked_page(text)


def examples_in_place_of(example: str) -> str | None:
    """What to try for one of PtcRunner's examples."""
    return _beside(example, "Examples")


def _beside(name: str, heading: str) -> str | None:
    for row in _tables("ptcrunner")[heading]:
        if f"`{name}`" in row.subject.split(", "):
            return row.text
    return None


def _tables(page: str) -> dict[str, list[_TableRow]]:
    sections = _SECTION.findall(page_text(page))
    return {heading: [_TableRow(*cells) for cells in _ROW.findall(body)] for heading, body in sections}


def _linked_page(link: str) -> str:
    return link.partition("](")[2].removesuffix(".md)")
