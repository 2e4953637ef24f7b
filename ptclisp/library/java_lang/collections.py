"""The methods by which Java reads a list, map or set."""

from ...errors import fault
from ...runtime.budgets import Runtime
from ...values import vectors
from ...values.types import MAPS, SEQUENCES, Set, Value
from ..classes import JavaClass
from ..maps import contains, get
from ..sequences import as_vector, count, is_empty


def _item(rt: Runtime, items: Value, index: int) -> Value:
    vector = as_vector(rt, items)
    if not 0 <= index < vectors.length(vector):
        raise fault(
            "finds no item at {} of {}.",
            index,
            vector,
            reason="java_domain_error",
            java_class="IndexOutOfBoundsException",
        )
    return vectors.item(rt, vector, index)


COLLECTION = JavaClass("Collection", SEQUENCES | MAPS | {Set}, "Any collection.\n(.size [4 5]) ; => 2")
COLLECTION.add_methods({"isEmpty()": is_empty, "size()": count})

LIST = JavaClass("List", SEQUENCES, "A vector or other sequence.\n(.get [4 5] 0) ; => 4")
LIST.add_methods({"get(int)": _item})

MAP = JavaClass("Map", MAPS, "A map.\n(.containsKey {:a 1} :a) ; => true")
MAP.add_methods({"containsKey(Object)": contains, "get(Object)": get, "getOrDefault(Object, Object)": get})
