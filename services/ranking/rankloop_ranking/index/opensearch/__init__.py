"""The engine for a collection that outgrows a replica's memory: an index in OpenSearch.

It gives the answers that `index.memory` gives, whichever copy of a shard is asked.
"""
