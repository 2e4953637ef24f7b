"""The JSON files that describe an application. Loading one runs nothing."""
