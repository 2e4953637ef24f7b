"""Writing evidence. Nothing here replaces a file, and nothing appears under its name half written."""
