"""The embedders that a project can name, and their use without a collection."""
