"""How deep JSON data may be. It stands apart so that reading a document loads none of the language."""

import gc
from typing import Any

# A value this deep still fits an inspection record, which may nest 53 containers.
MAX_DEPTH = 50


def is_too_deep(data: Any, depth: int = MAX_DEPTH) -> bool:
    """Whether JSON data has more than `depth` containers inside one another."""
    level = [data]
    for _ in range(depth):
        level = gc.get_referents(*level)  # the items of lists and dicts, at the speed of C
        if not level:
            return False
    return any(type(item) in (dict, list) for item in level)
