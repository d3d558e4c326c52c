"""Importing pairs from files."""
