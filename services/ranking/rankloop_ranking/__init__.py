"""The ranking service: collections, search, models and ranking units."""
