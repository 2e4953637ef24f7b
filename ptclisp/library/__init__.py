"""The builtins. Importing a module declares its functions; its docstring titles them in the reference."""

from . import (
    arithmetic,
    bits,
    combinators,
    describe,
    folding,
    formatting,
    generating,
    introspection,
    java,
    java_time,
    json,
    maps,
    parallel,
    patterns,
    predicates,
    sequences,
    sets,
    sorting,
    text,
    transforming,
    trees,
)
from .declare import BUILTINS, SPECIAL_FORMS, Documented

MODULES = (arithmetic, bits, predicates, sequences, generating, transforming, folding, sorting, maps, sets, trees,
           text, formatting, patterns, json, combinators, parallel, describe, introspection, java, java_time)  # fmt: skip


def catalog() -> dict[str, Documented]:
    """Every special form and builtin, under each of its spellings."""
    return {**BUILTINS, **SPECIAL_FORMS}
