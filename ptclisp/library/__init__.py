"""The builtins. Importing a module declares its functions; its docstring titles them in the reference."""

from importlib import import_module

from . import (
    arithmetic,
    atoms,
    bits,
    combinators,
    csv,
    describe,
    exceptions,
    folding,
    formatting,
    generating,
    introspection,
    java,
    java_time,
    json,
    maps,
    matchers,
    output,
    parallel,
    patterns,
    predicates,
    randomness,
    sequences,
    sets,
    sorting,
    statistics,
    text,
    transforming,
    trees,
    updating,
)
from .declare import BUILTINS, SPECIAL_FORMS, Documented

# In the order of the reference.
MODULES = [arithmetic, statistics, randomness, bits, predicates, sequences, generating, transforming, folding]
MODULES += [sorting, maps, updating, sets, trees, text, formatting, output, patterns, matchers, json, csv]
MODULES += [combinators, atoms, exceptions, parallel, describe, introspection, java, java_time]


def catalog() -> dict[str, Documented]:
    """Every special form and builtin, under each of its spellings."""
    import_module("..compiler.forms", __name__)  # declares the special forms, which are built on builtins
    return {**BUILTINS, **SPECIAL_FORMS}
