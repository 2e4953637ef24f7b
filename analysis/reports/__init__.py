"""Whole answers over the read model, shared by the commands and the viewer. All of them are JSON data."""
