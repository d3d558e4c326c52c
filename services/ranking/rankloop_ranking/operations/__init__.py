"""The long-running operations that writes to collections and indexes answer."""
