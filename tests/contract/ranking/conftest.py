"""Black-box tests of the ranking API, through Google's, Cohere's and OpenAI's own clients."""

from support.ranking_fixtures import *  # noqa: F403
