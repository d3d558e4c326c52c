"""The engine that a replica keeps in memory: append-only rows, and columns made on demand."""
