"""Between a program and its host: Python functions as tools, and Python objects as data."""
