"""One evaluation, and the time and memory that it may spend."""
