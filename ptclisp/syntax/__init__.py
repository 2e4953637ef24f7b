"""Source text to forms: the grammar, the reader, its tables and its errors."""
