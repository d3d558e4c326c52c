"""Keeps review in step with ingest."""
