"""The ingest service: who may call, and what was reported."""
