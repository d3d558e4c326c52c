"""Reranking, inside a search or alone."""
