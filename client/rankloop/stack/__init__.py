"""The embedded stack: PostgreSQL, the three services and the gateway, under one supervisor."""
