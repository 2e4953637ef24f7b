"""For authors of preludes: find their files, compile them, and run their examples."""
