"""The embedded stack: PostgreSQL, the three services and the gateway, under one supervisor."""

DEFAULT_PORT = 8080
