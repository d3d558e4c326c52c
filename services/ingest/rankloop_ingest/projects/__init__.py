"""Projects, with their datasets and models."""
