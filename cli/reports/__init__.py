"""The screens of `ptc runs`, `show`, `diff` and `test`."""
