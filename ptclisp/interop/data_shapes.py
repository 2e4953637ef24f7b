"""The types in a host's data, for a prompt. No value is shown, and no key that may be one."""

import re
from collections import Counter
from typing import Any

from .tool_usage import key_text

_TYPES = {"str": ":string", "int": ":int", "float": ":float", "bool": ":bool", "Decimal": ":decimal"}
_SAMPLE = 32
_MAX_FIELDS = 64
_MAX_DEPTH = 4
# Words, with room for `line2` and `q3_2024` but not for `ada@example.org`, `2024-03` or `cus_9f81c2`.
_WORD = r"(?:[^\W\d_]+\d{0,2})"
_FIELD_NAME = re.compile(rf"_*{_WORD}(?:[ _-]+(?:{_WORD}|\d{{1,2}}|20\d\d))*\??")


def shape(value: Any, is_record: bool = False) -> str:
    """The type of a Lisp value. `is_record` says that a class declared its keys."""
    if is_record and type(value) is dict:
        return _record([value], _MAX_DEPTH)
    return _common_type([value], _MAX_DEPTH)


def _common_type(values: list[Any], depth: int, are_rows: bool = False) -> str:
    """The one type that a sample of values has."""
    present = [value for value in values if value is not None]
    kinds = set(map(_kind, present))
    if len(kinds) != 1:
        return ":any"
    kind = kinds.pop()
    if kind == "list":
        items = [item for value in present for item in value[:_SAMPLE]][:_SAMPLE]
        text = f"[{_common_type(items, depth - 1, are_rows=True) if depth else ':any'}]"
    elif kind == "dict":
        text = _map_type(present, depth, are_rows)
    elif kind == "number":
        names = {type(value).__name__ for value in present}
        text = _TYPES[next(name for name in ("float", "Decimal", "int") if name in names)]
    else:
        text = _TYPES.get(kind, ":any")
    return text + "?" if len(present) < len(values) else text


def _kind(value: Any) -> str:
    name = type(value).__name__
    return "number" if name in ("int", "float", "Decimal") else name


def _map_type(maps: list[dict[Any, Any]], depth: int, are_rows: bool) -> str:
    if not depth or not any(maps):
        return ":map"
    if _are_records(maps, are_rows):
        return _record(maps, depth)
    entries = [entry for each in maps for entry, _ in zip(each.items(), range(_SAMPLE))][:_SAMPLE]
    keys = {type(key) for key, _ in entries}
    if keys not in ({str}, {int}):
        return ":map"
    values = _common_type([value for _, value in entries], depth - 1)
    return f"{{{_TYPES[keys.pop().__name__]} => {values}}}"


def _are_records(maps: list[dict[Any, Any]], are_rows: bool) -> bool:
    """Whether the keys name fields. Nothing but its setting tells {"ada" 3, "bo" 4} from {"x" 3, "y" 4}.

    So keys are shown only on evidence: the maps are the rows of a vector and share their keys, or a
    map's values are of different types.
    """
    if any(len(each) > _MAX_FIELDS for each in maps):
        return False
    counts = Counter(key for each in maps for key in each)
    if len(counts) > _MAX_FIELDS or not all(type(key) is str for key in counts):
        return False
    if 2 * sum(map(_is_name, counts)) <= len(counts):
        return False
    if len(maps) > 1 and max(counts.values()) == 1:
        return False
    if are_rows and 2 * max(counts.values()) > len(maps):
        return True
    return any(len({_kind(value) for value in each.values() if value is not None}) > 1 for each in maps)


def _is_name(key: str) -> bool:
    return len(key) <= 64 and _FIELD_NAME.fullmatch(key) is not None


def _record(maps: list[dict[Any, Any]], depth: int) -> str:
    counts = Counter(key for each in maps for key in each)
    fields = []
    for key, count in counts.items():
        # Among many rows, a key that only one has may be that row's data.
        is_shared = count > 1 or len(maps) < 3
        if type(key) is str and _is_name(key) and is_shared:
            fields.append(f"{key_text(key)} {_common_type([each.get(key) for each in maps], depth - 1)}")
    if len(fields) < len(counts):
        fields.append("...")
    return "{" + ", ".join(fields) + "}"
