"""Java's classes for money, text and bytes. Importing this package adds them to the table of Java's."""

from . import builders, encodings, money, numbers, strings

__all__ = ["builders", "encodings", "money", "numbers", "strings"]
