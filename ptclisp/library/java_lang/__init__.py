"""Java's classes for money, text and bytes. Importing this package adds them to the table of Java's."""

from . import (
    big_integers,
    builders,
    collections,
    decimal_format,
    encodings,
    matching,
    money,
    normalizing,
    numbers,
    strings,
)

__all__ = [
    "big_integers",
    "builders",
    "collections",
    "decimal_format",
    "encodings",
    "matching",
    "money",
    "normalizing",
    "numbers",
    "strings",
]
