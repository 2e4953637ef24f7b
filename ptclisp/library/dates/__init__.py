"""The everyday part of `java.time`. Importing this package adds its classes to the table of Java's."""

from . import amount_classes, helper_classes, temporal_classes

__all__ = ["amount_classes", "helper_classes", "temporal_classes"]
