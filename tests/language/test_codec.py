import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptclisp.codec import JsonError, decode, encode

SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


@settings(max_examples=300)
@given(VALUES)
def test_values_come_back_exactly_from_any_spelling(value):
    spelled = json.dumps(value, sort_keys=True)  # which tells 1 from 1.0 and true
    assert json.dumps(decode(encode(value))) == spelled
    assert encode(decode(json.dumps(value, indent=1))) == encode(value)
    assert encode([value, "x" * 20_000]) == b'[%b,"%b"]' % (encode(value), b"x" * 20_000)


def test_each_value_has_one_spelling():
    floats = [100.0, 1000.0, 2500.5, 0.0001, 0.00012, -0.0, 2.0**53 - 1, 2.0**53, 1e22]
    assert (
        encode(floats)
        == b"[100.0,1.0e3,2500.5,0.0001,1.2e-4,-0.0,9007199254740991.0,9.007199254740992e15,1.0e22]"
    )
    assert (
        encode({"é": 2**70, "z": "\x1b\\u001b\n/"})
        == '{"z":"\\u001B\\\\u001b\\n/","é":1180591620717411303424}'.encode()
    )


@pytest.mark.parametrize(
    "value",
    [math.nan, [None, math.inf], ["x" * 9000, {"a": math.nan}], {1: 2}, "\ud800", {"a": object()}, {1, 2}],
)
def test_what_json_cannot_hold_is_refused(value):
    with pytest.raises(JsonError):
        encode(value)


@pytest.mark.parametrize(
    "text", [b'{"a":1,"a":1}', b"1E400", b"NaN", b'"\\ud800"', b'"\xff"', b"[1,]", b"", b"[" * 100_000]
)
def test_loose_json_is_refused(text):
    with pytest.raises(JsonError):
        decode(text)


def test_a_refusal_names_the_place():
    with pytest.raises(JsonError, match="line 2, column 6"):
        decode('{\n "a" 1}')
