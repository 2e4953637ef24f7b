"""What a prompt says of tools that are too many to list."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from .tool_search import ACTIONS, FILLERS, stem, summary_of, words_of

MOST_LISTED = 40
# A few tools are listed however long they are, since a search would find them all.
_ALWAYS_LISTED = 10
_MOST_LISTED_CHARACTERS = 20_000
# With the language card and an agent's rules, this leaves some of 8,000 characters for data.
_ROOM = 1_500
_LONGEST_ITEM = 60
_GROUP = re.compile(r"[^./]+[./]|[^_-]+[_-]|[a-z]+(?=[A-Z])")

_HOW_TO_FIND = """\
There are {count:,} tools, too many to list. Never guess one: find it first, in a program of its own.
- (find-tools "what you need, in a few words") gives the best matches, with their signatures.
- (doc tool/name) prints all about one. (dir "tool/prefix") gives the names that start so."""


def is_too_many(tools: Collection[object], entries: Iterable[str]) -> bool:
    """`entries` are what a prompt would say of each tool. They are read only where the count leaves doubt."""
    if not _ALWAYS_LISTED < len(tools) <= MOST_LISTED:
        return len(tools) > MOST_LISTED
    return sum(map(len, entries)) > _MOST_LISTED_CHARACTERS


def tool_overview(descriptions: Mapping[str, str]) -> str:
    """How to search, and what there is to find: the names if they fit, and otherwise groups and subjects."""
    lines = [_HOW_TO_FIND.format(count=len(descriptions))]
    names = " ".join(sorted(descriptions))
    if len(names) <= _ROOM:
        return "\n".join([*lines, f"Names: {names}"])
    groups = _fitting([f"{prefix}* ({count})" for prefix, count in _groups(descriptions)], _ROOM // 2)
    subjects = _fitting(_subjects(descriptions), _ROOM - len(groups))
    lines += [f"{title}: {items}" for title, items in [("Groups", groups), ("Subjects", subjects)] if items]
    return "\n".join(lines)


def _groups(names: Iterable[str]) -> list[tuple[str, int]]:
    """The starts that several names share, largest first."""
    starts = Counter(match[0] for match in map(_GROUP.match, sorted(names)) if match)
    return [(start, count) for start, count in starts.most_common() if count > 1]


def _subjects(descriptions: Mapping[str, str]) -> list[str]:
    """The words that most tools are about. One in a name counts for more than one in a description."""
    weights: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    actions = set(map(stem, ACTIONS))
    for name, description in sorted(descriptions.items()):
        for text, weight in [(name, 5), (summary_of(description), 1)]:
            for word in dict.fromkeys(words_of(text)):
                term = stem(word)
                if len(word) > 2 and word.isalpha() and word not in FILLERS and term not in actions:
                    weights[term] += weight
                    spellings[term] = min(spellings.get(term, word), word, key=len)
    return [spellings[term] for term, _ in weights.most_common()]


def _fitting(items: list[str], room: int) -> str:
    kept = []
    for item in items:
        if len(item) > _LONGEST_ITEM:
            continue
        room -= len(item) + 1
        if room < 0:
            return " ".join([*kept, "..."])
        kept.append(item)
    return " ".join(kept)
