"""Exporting pairs and events as files."""
