"""Summaries of runs as JSON columns, and back.

A column at a time, the work is done by `zip` and `map` with no Python step for each run, and a value that
many runs share is stored and rebuilt once.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any, TypeVar

from ....kernel.usage import ModelCall
from .events import RunSummary, Tally

Row = TypeVar("Row", bound=tuple[Any, ...])


def rows(kind: type[Row], *columns: Iterable[Any]) -> Iterator[Row]:
    """A named tuple of this kind for each place in the columns."""
    return map(tuple.__new__, repeat(kind), zip(*columns))


def columns(table: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    return [list(map(itemgetter(at), table)) for at in range(width)]


def pack_runs(runs: Sequence[RunSummary]) -> list[Any]:
    table = columns(runs, len(RunSummary._fields))
    cut = RunSummary._fields.index("workflow_calls")
    started, ids, trace_ids, *words, tags, totals, missions = table[:cut]
    names, tallies = columns(list(chain.from_iterable(missions)), 2)
    return [
        started,
        ids,
        [None if trace_id == run_id else trace_id for run_id, trace_id in zip(ids, trace_ids)],
        list(map(_coded, words)),
        _coded(tags),
        _coded(table[-1]),
        _pack_tallies(totals),
        [list(map(len, missions)), _coded(names), _pack_tallies(tallies)],
        table[cut:-1],
    ]


def unpack_runs(packed: list[Any]) -> list[RunSummary]:
    started, ids, trace_ids, words, tags, labels, totals, (sizes, names, tallies), rest = packed
    return list(
        rows(
            RunSummary,
            started,
            ids,
            [trace_id or run_id for run_id, trace_id in zip(ids, trace_ids)],
            *(_decoded(*column) for column in words),
            _decoded_pairs(*tags),
            _unpack_tallies(totals),
            _grouped(zip(_decoded(*names), _unpack_tallies(tallies)), sizes),
            *rest,
            _decoded_pairs(*labels),
        )
    )


def _pack_tallies(tallies: Sequence[Tally]) -> list[Any]:
    *counts, calls = columns(tallies, len(Tally._fields))
    *words, ok, usage, expected = columns(list(chain.from_iterable(calls)), len(ModelCall._fields))
    return [counts, list(map(len, calls)), list(map(_coded, words)), [ok, usage, expected]]


def _unpack_tallies(packed: list[Any]) -> Iterator[Tally]:
    counts, sizes, words, rest = packed
    calls = rows(ModelCall, *(_decoded(*column) for column in words), *rest)
    return rows(Tally, *counts, _grouped(calls, sizes))


def _coded(column: Sequence[Any]) -> list[Any]:
    codes = {value: code for code, value in enumerate(dict.fromkeys(column))}
    return [list(codes), list(map(codes.__getitem__, column))]


def _decoded(values: list[Any], codes: list[int]) -> Iterator[Any]:
    return map(values.__getitem__, codes)


def _decoded_pairs(values: list[Any], codes: list[int]) -> Iterator[Any]:
    return _decoded([tuple(map(tuple, pairs)) for pairs in values], codes)


def _grouped(items: Iterator[Any], sizes: list[int]) -> Iterator[tuple[Any, ...]]:
    return map(tuple, map(islice, repeat(items), sizes))
