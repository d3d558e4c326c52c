"""The ranking service in a running stack, on what the contract tests leave out."""

from support.ranking_fixtures import *  # noqa: F403
