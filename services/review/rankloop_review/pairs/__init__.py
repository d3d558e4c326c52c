"""Training pairs and their tags."""
