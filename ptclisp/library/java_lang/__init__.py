"""Java's classes for money, text and bytes. Importing this package adds them to the table of Java's."""

from . import builders, collections, decimal_format, encodings, money, numbers, strings

__all__ = ["builders", "collections", "decimal_format", "encodings", "money", "numbers", "strings"]
