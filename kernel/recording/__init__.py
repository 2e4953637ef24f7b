"""What a run leaves behind: canonical events, private records, and the words allowed in each."""
