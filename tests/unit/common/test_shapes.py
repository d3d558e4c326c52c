"""The field types of requests."""

import pytest
from pydantic import TypeAdapter

from rankloop_common.shapes import Instant


@pytest.mark.parametrize(
    ("sent", "read"),
    [
        ("2016-12-31T15:59:60.5-08:00", "2016-12-31T23:59:59.500000+00:00"),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00+00:00"),
        ("9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59.999999+00:00"),
    ],
)
def test_a_time_that_python_cannot_hold_is_read_as_one_close_to_it(sent, read):
    assert TypeAdapter(Instant).validate_python(sent).isoformat() == read
