"""Evidence on disk: traces and inspection artifacts, how they are published, and how they are admitted."""
