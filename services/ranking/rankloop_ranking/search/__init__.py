"""Searches, fusion and their replies."""
