"""The hook's JSON gives what the standard library's does."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentgauge.system import quick_json

TEXTS = st.text(st.characters(), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_value(value, encoding):
    assert quick_json.dumps(value) == json.dumps(value, separators=(",", ":"))
    data = f" {json.dumps(value, indent=1)}\r\n".encode(encoding)
    assert repr(quick_json.loads(data)) == repr(json.loads(data))


@pytest.mark.parametrize("data", [b"", b"{", b"{}{}", b'{"a":}', b'"\n"', b"\x0c{}"])
def test_an_error_is_that_of_the_standard_library(data):
    with pytest.raises(json.JSONDecodeError):
        quick_json.loads(data)
