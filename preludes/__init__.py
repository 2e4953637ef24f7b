"""The shipped PTC-Lisp libraries, as package data."""
