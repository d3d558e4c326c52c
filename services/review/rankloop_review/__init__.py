"""The review service: decisions, training pairs and tags."""
