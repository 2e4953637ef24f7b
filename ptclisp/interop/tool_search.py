"""Finding tools by the words of their names and descriptions, ranked by BM25."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from heapq import nlargest

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_FILLERS = """a about all an and any are as at be by can do for from given has have how i if in into is it
    its me my need of on one or that the their this to tool tools use used want what when which will with
    you your"""
FILLERS = frozenset(_FILLERS.split())
# What tools do is said in a few ways. A word finds the others of its line too, for less.
_SAME_ACTIONS = """get retrieve fetch read show view lookup look load describe detail info
    list search find query browse enumerate
    create add new make insert open start register
    update edit change modify set patch rename
    delete remove erase drop destroy
    cancel stop abort close
    send post publish notify
    run execute invoke trigger"""
ACTIONS = frozenset(_SAME_ACTIONS.split())

# What a word counts for, by where it stands and how it matches.
_IN_NAME = 2.0
_IN_SUMMARY = 1.0
_IN_REST = 0.3
_AS_SYNONYM = 0.6
_AS_PREFIX = 0.5
# BM25's usual constants: how soon repeats stop counting, and how much a long text is marked down.
_SATURATION = 1.2
_LENGTH_SHARE = 0.75
_READ_CHARACTERS = 1_000
_SHORTEST_PREFIX = 4
_MOST_TERMS = 32
_NEAR_MISSES = 100


def words_of(text: str) -> list[str]:
    """`getUserIDs` and `get_user-ids` have the same three."""
    return [word.lower() for word in _WORD.findall(text)]


def summary_of(description: str) -> str:
    """Its first sentence, on one line."""
    paragraph, _, _ = description.strip()[:_READ_CHARACTERS].partition("\n\n")
    sentence, stop, _ = " ".join(paragraph.split()).partition(". ")
    return sentence + stop.strip()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """The same for the usual English forms of a word, such as `creates`, `created` and `creating`."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=.[^su])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed|ion)$", "", word)
    word = re.sub(r"(?<=..)e$", "", word)
    return re.sub(r"(?<=..)([a-z])\1$", r"\1", word)


def _terms(text: str) -> list[str]:
    return [stem(word) for word in words_of(text) if word not in FILLERS]


_SYNONYMS = {term: terms for terms in map(_terms, _SAME_ACTIONS.splitlines()) for term in terms}


class _Field:
    """One part of every tool's text, such as its name."""

    def __init__(self, texts: list[str], weight: float) -> None:
        documents = [_terms(text) for text in texts]
        usual_length = sum(map(len, documents)) / max(len(documents), 1) or 1
        # For each term, what it scores in each tool that has it.
        self.scores: dict[str, dict[int, float]] = {}
        for number, terms in enumerate(documents):
            damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * len(terms) / usual_length)
            for term, count in Counter(terms).items():
                self.scores.setdefault(term, {})[number] = weight * count / (count + damping)


class ToolIndex:
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self.names = sorted(descriptions)
        texts = [descriptions[name][:_READ_CHARACTERS] for name in self.names]
        fields = [
            _Field(self.names, _IN_NAME),
            _Field([summary_of(text) for text in texts], _IN_SUMMARY),
            _Field(texts, _IN_REST),
        ]
        self._scores: dict[str, Counter[int]] = {}
        for field in fields:
            for term, scores in field.scores.items():
                self._scores.setdefault(term, Counter()).update(scores)  # type: ignore[arg-type]

    def best(self, query: str, count: int) -> list[str]:
        totals: Counter[int] = Counter()
        terms_matched: Counter[int] = Counter()
        for term in list(dict.fromkeys(_terms(query)))[:_MOST_TERMS]:
            matches = self._matches(term)
            totals.update(matches)  # type: ignore[arg-type]
            terms_matched.update(matches.keys())
        spelled = words_of(query.removeprefix("tool/"))
        # A tool that fits more of the words beats one that fits a single word very well.
        scores = {number: totals[number] * math.sqrt(terms_matched[number]) for number in sorted(totals)}
        ranked = nlargest(count + _NEAR_MISSES, scores, key=scores.__getitem__)
        # A query that spells a name finds that tool first.
        ranked.sort(key=lambda number: words_of(self.names[number]) != spelled)
        return [self.names[number] for number in ranked[:count]]

    def _matches(self, term: str) -> dict[int, float]:
        """For each tool, the best that this term or one like it scores there."""
        likeness = dict.fromkeys(self._sharing_a_start(term), _AS_PREFIX)
        likeness |= dict.fromkeys(_SYNONYMS.get(term, ()), _AS_SYNONYM)
        likeness[term] = 1
        best: dict[int, float] = {}
        for other, share in likeness.items():
            # A rare synonym must not beat the word that was asked for.
            weight = share * min(self._rarity(other), self._rarity(term))
            for number, score in self._scores.get(other, {}).items():
                best[number] = max(best.get(number, 0), weight * score)
        return best

    def _rarity(self, term: str) -> float:
        having = len(self._scores.get(term, ()))
        return math.log(1 + (len(self.names) - having + 0.5) / (having + 0.5))

    def _sharing_a_start(self, term: str) -> list[str]:
        """So that `repo` and `repository` find each other."""
        if len(term) < _SHORTEST_PREFIX:
            return []
        longer = [other for other in self._scores if other.startswith(term)]
        return longer + [term[:length] for length in range(_SHORTEST_PREFIX, min(len(term), 20))]


@lru_cache(maxsize=4)
def index_of(descriptions: tuple[tuple[str, str], ...]) -> ToolIndex:
    """Kept by the texts alone, so that it outlives a run and holds none of the host's functions."""
    return ToolIndex(dict(descriptions))
