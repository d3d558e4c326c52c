"""Reading, skipping, promoting and erasing events."""
