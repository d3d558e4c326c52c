"""Ingest and review together, with two replicas of each."""

from contract.feedback.conftest import ds, new_dataset, operator, owner, project  # noqa: F401
