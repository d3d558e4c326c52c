"""Which engine searches a collection, and how a collection moves to the other."""
