"""Collections and their indexes."""
