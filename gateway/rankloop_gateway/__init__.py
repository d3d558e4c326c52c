"""The gateway: Envoy, its configuration and the web pages."""
