"""A host's richer objects, each taken one step towards plain data.

numpy, pandas and their kin are known by their protocols, so that none of them is imported here.
"""

import dataclasses
import datetime
import enum
import numbers
import re
import types
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Mapping, MappingView
from functools import lru_cache
from itertools import islice
from operator import attrgetter, methodcaller
from typing import Any

from ..errors import LispError, not_data

_GENERATED = (types.GeneratorType, map, filter, zip, enumerate, reversed)
_MAX_GENERATED_ITEMS = 1_000_000


def simpler(data: Any, may_consume: bool) -> Any:
    """Raises `invalid_data` for what is not data. A generator counts as data if `may_consume`."""
    if may_consume and isinstance(data, _GENERATED):
        return _generated(data)
    return _step_for(type(data))(data)


@lru_cache(maxsize=256)
def _step_for(kind: type) -> Callable[[Any], Any]:
    """Chosen once for each class, since a result may hold thousands of its objects."""
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if issubclass(kind, enum.Enum):
        return attrgetter("value")
    if issubclass(kind, tuple) and hasattr(kind, "_asdict"):
        return methodcaller("_asdict")
    steps: list[tuple[Any, Callable[[Any], Any]]] = [
        (str, str.__str__),
        (int, int),
        (float, float),
        (datetime.date | datetime.time, _iso_text),
        (bytes | bytearray, _text),
        (datetime.timedelta, _duration_text),
        (uuid.UUID, str),
        (Mapping, dict),
        (list | tuple | deque | MappingView, list),
        (range, _generated),
        (type | Iterator, _refuse),  # pydantic would read an open file to its end
    ]
    for bases, step in steps:
        if issubclass(kind, bases):
            return step
    if "numpy" in libraries:
        return _from_numpy
    if "pandas" in libraries:
        return _from_pandas
    if not libraries.isdisjoint(("polars", "pyarrow")):
        for method in ("to_dicts", "to_pylist", "to_list", "as_py"):
            if hasattr(kind, method):
                return methodcaller(method)
    if issubclass(kind, numbers.Real):
        return int if issubclass(kind, numbers.Integral) else float
    if hasattr(kind, "model_dump"):
        return methodcaller("model_dump")
    if dataclasses.is_dataclass(kind):
        return _pydantic_dataclass_fields if hasattr(kind, "__pydantic_fields__") else _dataclass_fields
    return as_pydantic_json


def is_pydantic_record(data: Any) -> bool:
    return hasattr(type(data), "__pydantic_fields__")


def as_pydantic_json(data: Any) -> Any:
    """Paths, URLs, addresses, masked secrets and whatever else pydantic writes."""
    from pydantic import PydanticUserError

    try:
        return _pydantic_adapter(type(data)).dump_python(data, mode="json")
    except (PydanticUserError, ValueError):
        raise _not_data_object(data) from None


@lru_cache(maxsize=64)
def _pydantic_adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _not_data_object(data: Any) -> LispError:
    return not_data(f"a host object of type {type(data).__name__}")


def _refuse(data: Any) -> Any:
    raise _not_data_object(data)


def _iso_text(data: datetime.date | datetime.time) -> str | None:
    return data.isoformat() if data == data else None  # pandas' missing date is unequal to itself


def _duration_text(data: datetime.timedelta) -> str:
    """pydantic writes 365 days as a year, which `Duration/parse` refuses."""
    text = _pydantic_adapter(datetime.timedelta).dump_python(data, mode="json")
    return re.sub(r"\d+Y(\d+D)?", f"{abs(data).days}D", text)


def _pydantic_dataclass_fields(data: Any) -> Any:
    return _pydantic_adapter(type(data)).dump_python(data)


def _text(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise not_data("bytes that are not UTF-8 text") from None


def _dataclass_fields(data: Any) -> dict[str, Any]:
    return {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}


def _generated(data: Any) -> list[Any]:
    items = list(islice(data, _MAX_GENERATED_ITEMS + 1))
    if len(items) > _MAX_GENERATED_ITEMS:
        raise not_data(f"a {type(data).__name__} of more than {_MAX_GENERATED_ITEMS:,} items")
    return items


def _from_numpy(data: Any) -> Any:
    if not hasattr(data, "tolist"):
        raise _not_data_object(data)
    dtype = getattr(data, "dtype", None)
    names = getattr(dtype, "names", None)
    kind = getattr(dtype, "kind", "")
    if names:
        return list(data) if data.ndim else {name: data[name] for name in names}
    if kind in ("M", "m") and data.dtype.name.endswith(("[ns]", "[ps]", "[fs]", "[as]")):
        # Python's times stop at microseconds, and numpy would give finer ones as bare integers.
        data = data.astype(f"{kind}8[us]")
    if kind == "f" and data.dtype.itemsize != 8:
        # By its digits, so that a 32-bit 0.1 does not become 0.10000000149011612.
        data = data.astype(str).astype(float) if data.ndim else float(str(data))
        return data if type(data) is float else data.tolist()
    return data.tolist()


def _from_pandas(data: Any) -> Any:
    name = type(data).__name__
    if name == "NAType":
        return None
    if name in ("Period", "Interval"):
        return str(data)
    if hasattr(data, "columns") and hasattr(data, "reset_index"):
        return _rows(data)
    if not hasattr(data, "isna") or not hasattr(data, "tolist"):
        raise _not_data_object(data)
    if not hasattr(data, "reset_index") or not _has_labels(data.index):
        return _cells(data)
    if not data.index.is_unique:
        return _rows(data.to_frame())
    return dict(zip(data.index, _cells(data)))


def _has_labels(index: Any) -> bool:
    """Whether an index is data, as after `groupby`, and not just the numbers of the rows."""
    return any(name is not None for name in index.names) or (len(index) > 0 and index.dtype.kind not in "iu")


def _rows(frame: Any) -> list[dict[Any, Any]]:
    if _has_labels(frame.index):
        # `set_index(..., drop=False)` leaves a column that repeats the index.
        is_repeated = all(name in frame.columns for name in frame.index.names)
        frame = frame.reset_index(drop=is_repeated and _index_is_in_columns(frame), allow_duplicates=True)
    if not frame.columns.is_unique:
        raise not_data("a data frame in which two columns have one name")
    names = [_column_name(label) for label in frame.columns]
    columns = [_cells(column) for _, column in frame.items()]
    return [dict(zip(names, cells)) for cells in zip(*columns)]


def _index_is_in_columns(frame: Any) -> bool:
    index = frame.index
    return all(list(index.get_level_values(name)) == list(frame[name]) for name in index.names)


def _column_name(label: Any) -> Any:
    """`agg` gives columns of several levels, such as ("amount", "sum")."""
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return label


def _cells(column: Any) -> list[Any]:
    """pandas marks a missing cell with NaN, NaT or NA by the column's type. Each is nil."""
    if getattr(column, "nlevels", 1) > 1:
        return column.tolist()
    is_narrow_float = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8
    cells = _from_numpy(column.to_numpy()) if is_narrow_float else column.tolist()
    return [None if missing else cell for cell, missing in zip(cells, column.isna().tolist())]
