"""Measuring a search against judgments, and learning its blend from them."""
