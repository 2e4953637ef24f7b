"""What every query shares: its options, the collection table, filter indexes and paging."""
