"""Review's tables."""

from rankloop_common.database import new_metadata

metadata = new_metadata()
