"""The manual, as package data."""
