"""Private inspection artifacts: the sealed container, its records, and their admission."""
