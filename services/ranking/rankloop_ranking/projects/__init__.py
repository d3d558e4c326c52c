"""A project's ranking settings and units."""
