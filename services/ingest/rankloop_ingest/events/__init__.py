"""Reporting searches."""
