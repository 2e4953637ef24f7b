"""Rows as a pandas data frame."""

from collections.abc import Sequence

from ..extras import needing_extra
from .rows import ROW_TYPES, Row, column_names, flat

with needing_extra("pandas"):
    import pandas

_COUNTS = ("ms", "turn", "programs", "input", "output", "microusd", "known_microusd")


def data_frame(kind: str, rows: Sequence[Row]) -> pandas.DataFrame:
    """With no rows it still has its columns. A count that is not known is NA, and the others stay whole."""
    records = list(map(flat, rows))
    names = column_names(ROW_TYPES[kind])
    labels = sorted({name for row in rows for name in row.run.columns}.difference(names))
    frame = pandas.DataFrame(records, columns=[*names, *labels])
    frame["at"] = pandas.to_datetime(frame["at"], utc=True, format="ISO8601")
    return frame.astype({name: "Int64" for name in _COUNTS if name in names})
