"""The changes that review follows, and erasure."""
